package fleet

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func nothingRuns(string) Running { return Running{} }

func sampleSet() Set {
	set := Set{Bounds: DefaultBounds()}
	set, _ = set.Say(1000, 7, Command{Group: "caf\xe9", Primary: model.Addr{Host: "::1", Port: 1}, Options: []Option{{"quorum", "2"}}})
	set, _ = set.Say(1000, 9, Command{Group: "old", Remove: true})
	return set
}

func samples() map[string]Message {
	set := sampleSet()
	return map[string]Message{
		"014fac02":             {Kind: Offer, Digest: 300},
		"01410102e80707e90709": {Kind: Ask, Digest: 1, Seen: set.Seen},
		"01540001050702e80707e9070903" + "04636166e9076d6f6e69746f72075b3a3a315d3a31e80707" + "04636166e90671756f72756d0132e80707" +
			"036f6c640772656d6f76656400e90709" + "0104636166e903683a32": {Kind: Tell, Update: Update{
			Base: []model.Stamp{{At: 5, By: 7}}, Shared: set.Shared, Primaries: map[string]model.Addr{"caf\xe9": {Host: "h", Port: 2}},
		}},
	}
}

func TestVersionOneOfTheWire(t *testing.T) {
	for text, want := range samples() {
		data := want.Encode()
		if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, want) || hex.EncodeToString(data) != text {
			t.Errorf("%x gives %+v, %v; want %s and %+v", data, got, err, text, want)
		}
		for length := range data {
			if _, err := Decode(data[:length]); err == nil {
				t.Errorf("%s was taken when cut to %d bytes", text, length)
			}
		}
	}
}

func TestStampsLeaveRoomForLaterOnes(t *testing.T) {
	const today = 1_800_000_000_000
	at := func(at int64) Update { return Update{Shared: model.Shared{Seen: []model.Stamp{{At: at}}}} }
	if !at(today).Plausible(0) || at(1<<61).Plausible(today) {
		t.Error("a clock that was never set must do, and a stamp near the end of time must not")
	}
}

func TestAMessageCarriesOnlyWhatIsNew(t *testing.T) {
	behind := Set{Bounds: DefaultBounds()}
	var changes []model.Change
	for i := range 2000 {
		changes = append(changes, model.Change{Group: fmt.Sprint("g", i), Name: address, Value: "h:1", Stamp: model.Stamp{At: int64(i + 1), By: 7}})
	}
	behind = behind.settle(changes, []model.Stamp{{At: 2000, By: 7}})
	ahead, _ := behind.Say(1, 7, Command{Group: "g5", Options: []Option{{"paused", "yes"}}})
	update, _ := ahead.Answer(behind.Seen, behind.Digest(), nothingRuns)
	merged := behind.Merge(update)
	if len(update.Changes) != 1 || merged.Digest() != ahead.Digest() || !slices.Equal(Differing(behind, merged), []string{"g5"}) {
		t.Errorf("one option took %d changes, and touched %q", len(update.Changes), Differing(behind, merged))
	}
}

// Whatever is taken must leave a set that can be passed on.
func FuzzDecode(f *testing.F) {
	for _, m := range samples() {
		f.Add(m.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data)
		if err != nil {
			return
		}
		if again, err := Decode(m.Encode()); err != nil || !reflect.DeepEqual(again, m) {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
		before := sampleSet()
		before.Answer(m.Seen, m.Digest, nothingRuns)
		after := before.Merge(m.Update)
		Plan(before, after, m.Update.Primaries, nothingRuns)
		if _, err := Decode(Message{Kind: Tell, Update: Update{Shared: after.Shared}}.Encode()); err != nil {
			t.Fatalf("the merged set cannot be sent: %v", err)
		}
	})
}
