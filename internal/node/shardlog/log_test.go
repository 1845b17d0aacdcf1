package shardlog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

func sameHoldings(a, b cluster.Holdings) bool {
	return reflect.DeepEqual(a.Owned, b.Owned) && maps.Equal(a.Moves, b.Moves)
}

func same(a, b Log) bool {
	return sameHoldings(a.Holdings, b.Holdings) && reflect.DeepEqual(a.Batch, b.Batch) && maps.Equal(a.Receipts, b.Receipts)
}

// replay applies a change as a replica gets it.
func replay(t *testing.T, log *Log, c Change) {
	t.Helper()
	parsed, err := Parse(c.String())
	if err != nil {
		t.Fatalf("%v: %v", c, err)
	}
	log.Apply(parsed)
}

// checkWhole requires that a log's snapshot replaces whatever another log held.
func checkWhole(t *testing.T, log Log) {
	t.Helper()
	var other Log
	other.Apply(Change{
		Durable: true, Own: []slot.Range{{First: 3, Last: 900}}, Open: map[slot.Slot]move{7: {}},
		Freeze: &Batch{}, Receipts: map[model.GroupID]Receipt{"other": {}},
	})
	whole, holds := log.Whole()
	if replay(t, &other, whole); !same(other, log) {
		t.Fatalf("%v gives %+v, want %+v", whole, other, log)
	}
	if holds == same(log, Log{}) {
		t.Fatalf("Whole says %v of %v", holds, whole)
	}
}

func id(digit int) string { return strings.Repeat(fmt.Sprint(digit), model.IDLength) }

func randomHoldings(random *rand.Rand) (h cluster.Holdings) {
	edges := []slot.Slot{0, 1, 63, 64, 65, 8000, slot.Count - 1}
	edge := func() slot.Slot { return edges[random.IntN(len(edges))] }
	if random.IntN(5) > 0 {
		h.Owned = &slot.Set{}
		for range random.IntN(3) {
			a, b := edge(), edge()
			h.Owned.AddRange(slot.Range{First: min(a, b), Last: max(a, b)})
		}
	}
	h.Moves = map[slot.Slot]cluster.Move{}
	for range random.IntN(3) {
		h.Moves[edge()] = cluster.Move{Importing: random.IntN(2) == 0, Peer: nodetable.ID(id(random.IntN(2))), Shard: nodetable.ShardID(id(random.IntN(2)))}
	}
	return h
}

func TestReplicasAndSnapshotsFollowTheLog(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var primary, replica Log
		for step := range 20 {
			wanted, before := randomHoldings(random), primary
			change, differs := primary.ChangeTo(wanted)
			if differs == sameHoldings(primary.Holdings, wanted) {
				t.Fatalf("seed %d: ChangeTo says %v of %v", seed, differs, change)
			}
			primary.Apply(change)
			if _, again := primary.ChangeTo(wanted); again || !sameHoldings(primary.Holdings, wanted) {
				t.Fatalf("seed %d: %v gives %+v, want %+v", seed, change, primary.Holdings, wanted)
			}
			if wanted.Owned != nil && primary.Batch != before.Batch {
				t.Fatalf("seed %d: %v has changed the batch", seed, change)
			}
			replay(t, &replica, change)
			at := model.Position{Epoch: 1, Offset: model.Offset(step)}
			handoff := []Change{
				{Freeze: &Batch{At: at, Shard: nodetable.ShardID(id(1)), Keys: [][]byte{{0, '\r', '\n'}, {0xff, byte(step)}}}},
				{Thaw: true},
				{Receipts: map[model.GroupID]Receipt{model.GroupID(id(step % 3)): {At: at, Refusal: "BUSYKEY"[:step%2*7]}}},
			}[random.IntN(3)]
			if wanted.Owned != nil { // Only groups hand keys off.
				primary.Apply(handoff)
				replay(t, &replica, handoff)
			}
			if !same(primary, replica) {
				t.Fatalf("seed %d: the replica has %+v, and the primary %+v", seed, replica, primary)
			}
			checkWhole(t, primary)
		}
	}
}

func sample(t testing.TB) []string {
	text, err := os.ReadFile("testdata/version-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestVersion1StillOpens(t *testing.T) {
	var log Log
	for _, line := range sample(t) {
		change, err := Parse(line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		log.Apply(change)
	}
	want := Log{
		Holdings: cluster.Holdings{
			Owned: slot.SetOf(slot.Range{First: 1, Last: 5460}, slot.Range{First: 12182, Last: 12182}),
			Moves: map[slot.Slot]cluster.Move{
				5061:  {Peer: nodetable.ID(id(1)), Shard: nodetable.ShardID(id(2))},
				16383: {Importing: true, Peer: nodetable.ID(id(3)), Shard: nodetable.ShardID(id(4))},
			},
		},
		Batch: &Batch{At: model.Position{Epoch: 3, Offset: 900}, Shard: nodetable.ShardID(id(2)), Keys: [][]byte{[]byte("bar"), []byte("{bar}\xff")}},
		Receipts: map[model.GroupID]Receipt{
			model.GroupID(id(5)): {At: model.Position{Epoch: 2, Offset: 70}, Refusal: "BUSYKEY Target key name already exists."},
		},
	}
	if !same(log, want) {
		t.Errorf("got %+v, want %+v", log, want)
	}
	if !log.Batch.Has([]byte("bar")) || log.Batch.Has([]byte("foo")) || !log.Batch.In(5061) || log.Batch.In(0) {
		t.Error("the batch has the wrong keys or slot")
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		Name + "-2,{}": "version",
		prefix + `{`:   "damaged",
		prefix + `{"own":[{"First":2,"Last":1}]}`:              "no range",
		prefix + `{"disown":[{"First":0,"Last":16384}]}`:       "no range",
		prefix + `{"open":{"1":{"peer":"x y"}}}`:               "cannot be open",
		prefix + `{"open":{"16384":{"peer":"` + id(1) + `"}}}`: "cannot be open",
		prefix + `{"freeze":{}}`:                               "sorted keys",
		prefix + `{"freeze":{"keys":["Yg==","YQ=="]}}`:         "sorted keys",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, line := range sample(f) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		change, err := Parse(text)
		if err != nil {
			return
		}
		var log Log
		log.Apply(Change{Durable: true})
		log.Apply(change)
		log.Batch.In(0)
		checkWhole(t, log)
	})
}
