package decide

import (
	"reflect"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func TestRestore(t *testing.T) {
	a, b, c := model.Addr{Host: "a", Port: 1}, model.Addr{Host: "b", Port: 1}, model.Addr{Host: "c", Port: 1}
	peer := model.Voter{ID: "peer", Addr: model.Addr{Host: "p", Port: 2}}
	last := model.GroupState{
		Name: "g", Configured: a, Primary: b, ConfigEpoch: 3, Vote: model.Vote{Epoch: 4, For: "peer"},
		Replicas: []model.KnownReplica{{Addr: a, FormerPrimary: true}}, Voters: []model.Voter{peer},
	}
	edited := last
	edited.Configured = b
	monitor := func(name string, addr model.Addr, epoch model.Epoch, voters ...model.Voter) model.GroupState {
		return model.GroupState{Name: name, Configured: addr, Primary: addr, ConfigEpoch: epoch, Voters: voters}
	}
	voted := func(group model.GroupState, vote model.Vote) model.GroupState {
		group.Vote = vote
		return group
	}
	for name, test := range map[string]struct{ file, want model.GroupState }{
		"the saved primary wins":            {monitor("g", a, 0), last},
		"the file now names a known node":   {monitor("g", b, 0), edited},
		"the file now names another server": {monitor("g", c, 0), voted(monitor("g", c, 0), last.Vote)},
		"the file has a later config":       {monitor("g", a, 5), voted(monitor("g", a, 5), last.Vote)},
		"a new group cannot reuse an epoch": {monitor("h", c, 0), voted(monitor("h", c, 0), model.Vote{Epoch: 6})},
		"no voter counts twice": {
			monitor("g", c, 0, peer, peer, model.Voter{ID: "self"}), voted(monitor("g", c, 0, peer), last.Vote),
		},
	} {
		saved := model.State{ID: "self", CurrentEpoch: 6, Groups: []model.GroupState{last}}
		got := Restore(model.State{Groups: []model.GroupState{test.file}}, saved, "new")
		got.Groups[0].Listing = 0
		if want := (model.State{ID: "self", CurrentEpoch: 6, Groups: []model.GroupState{test.want}}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestRestoreTakesAListingOnce(t *testing.T) {
	at := func(port uint16) model.Addr { return model.Addr{Host: "h", Port: port} }
	file := model.State{Groups: []model.GroupState{{Name: "g", Configured: at(1), Primary: at(1), Voters: []model.Voter{{ID: "old", Addr: at(10)}}}}}
	saved := Restore(file, model.State{}, "self")

	rewritten := &file.Groups[0]
	rewritten.Replicas, rewritten.Voters = []model.KnownReplica{{Addr: at(2)}}, []model.Voter{{ID: "new", Addr: at(11)}}
	saved = Restore(file, saved, "")
	if group := saved.Groups[0]; len(group.Replicas) != 1 || len(group.Voters) != 2 {
		t.Fatalf("after Sentinel has rewritten the file: %+v", group)
	}

	saved.Groups[0].Replicas = nil
	if group := Restore(file, saved, "").Groups[0]; len(group.Replicas) != 0 {
		t.Fatalf("a replica that was dropped is back: %+v", group)
	}
}
