package backlog

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func TestSinceMatchesTheWholeStream(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		size, kept := 1+random.IntN(64), 0
		b, stream := New("a", size), []byte(nil)
		for range 100 {
			if random.IntN(10) == 0 {
				size = 1 + random.IntN(64)
				b.Resize(size)
			}
			data := make([]byte, random.IntN(80))
			for i := range data {
				data[i] = byte(random.Uint32())
			}
			kept = min(min(kept, size)+len(data), size)
			b.Append(data)
			stream = append(stream, data...)
			held := len(stream) + 2 - random.IntN(80)
			older, newer, err := b.Since("a", model.Offset(held))
			if possible := held <= len(stream) && held >= len(stream)-kept; possible != (err == nil) {
				t.Fatalf("seed %d: offset %d of %d with %d kept: %v", seed, held, len(stream), kept, err)
			}
			if err == nil && !bytes.Equal(slices.Concat(older, newer), stream[held:]) {
				t.Fatalf("seed %d: wrong bytes from offset %d", seed, held)
			}
		}
	}
}

func TestParentResumesOnlyUpToTheFork(t *testing.T) {
	b := New("old", 100)
	b.Append([]byte("shared"))
	b.Branch("new")
	b.Append([]byte("own"))
	for _, test := range []struct {
		id      model.HistoryID
		held    model.Offset
		resumes bool
	}{{"old", 6, true}, {"old", 7, false}, {"new", 7, true}, {"other", 6, false}, {"", 0, false}} {
		if _, _, err := b.Since(test.id, test.held); (err == nil) != test.resumes {
			t.Errorf("%q at %d: %v", test.id, test.held, err)
		}
	}
}
