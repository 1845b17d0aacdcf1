package memberfile

import (
	"path/filepath"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/member"
)

func sample() member.Record {
	return member.Record{
		Node: "00000000000000a1", Group: "00000000000000b2", Promise: model.Promise{Epoch: 7, Attempt: "00000000000000c3"},
		Keeps: member.KeepsByShutdown, Floor: model.Position{Epoch: 6, Offset: 1234},
	}
}

func TestVersionOneLoadsWhole(t *testing.T) {
	if got, err := Load("testdata/version-1.member"); err != nil || got != sample() {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestRecordSurvives(t *testing.T) {
	path := filepath.Join(t.TempDir(), "member")
	if got, err := Load(path); err != nil || got != (member.Record{}) {
		t.Fatalf("with no file: %+v, %v", got, err)
	}
	for _, want := range []member.Record{{Node: "00000000000000a1"}, sample()} {
		if err := Save(path, want); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(path); err != nil || got != want {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
}

func TestEveryTruncationAndFlipIsFound(t *testing.T) {
	text := encode(sample())
	for i := range len(text) - 1 {
		flipped := []byte(text)
		flipped[i] ^= 1
		for _, damaged := range []string{text[:i], string(flipped)} {
			if _, err := decode(damaged); err == nil {
				t.Errorf("%q was accepted", damaged)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(sample()))
	f.Fuzz(func(t *testing.T, text string) {
		if record, err := decode(text); err == nil {
			if again, err := decode(encode(record)); err != nil || again != record {
				t.Fatalf("%+v came back as %+v, %v", record, again, err)
			}
		}
	})
}
