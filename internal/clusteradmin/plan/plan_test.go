package plan

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

func eachSeed(t *testing.T, seeds uint64, check func(r *rand.Rand) error) {
	t.Helper()
	for seed := range seeds {
		if err := check(rand.New(rand.NewPCG(seed, 0))); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func TestLayoutSpreadsOverHosts(t *testing.T) {
	eachSeed(t, 2000, func(r *rand.Rand) error {
		hosts, onHost, replicas := make([]string, 1+r.IntN(24)), map[string]int{}, r.IntN(4)
		for i, spread := 0, 1+r.IntN(8); i < len(hosts); i++ {
			hosts[i] = fmt.Sprint(r.IntN(1 + r.IntN(spread)))
			onHost[hosts[i]]++
		}
		shards, err := Layout(hosts, replicas)
		if (err != nil) != (len(hosts) <= replicas) {
			return fmt.Errorf("%d nodes and %d replicas gave %w", len(hosts), replicas, err)
		}
		if err != nil {
			return nil //nolint:nilerr // The refusal was due.
		}
		var placed []int
		next, leads := slot.Slot(0), map[string]int{}
		for _, shard := range shards {
			members, here := append([]int{shard.Primary}, shard.Replicas...), map[string]int{}
			for _, node := range members {
				if here[hosts[node]]++; here[hosts[node]] > ceilDiv(onHost[hosts[node]], len(shards)) {
					return fmt.Errorf("%v crowds a host of %v", shard, hosts)
				}
			}
			if len(shard.Replicas) < replicas || shard.Slots.First != next || shard.Slots.Len() > ceilDiv(slot.Count, len(shards)) {
				return fmt.Errorf("%v is misshapen", shard)
			}
			placed, next = append(placed, members...), shard.Slots.Last+1
			leads[hosts[shard.Primary]]++
		}
		if slices.Sort(placed); len(slices.Compact(placed)) != len(hosts) || next != slot.Count {
			return fmt.Errorf("%v leaves out a node or a slot", shards)
		}
		// No choice of primaries at all could put fewer on the busiest host.
		busiest, room := slices.Max(slices.Collect(maps.Values(leads))), 0
		for _, nodes := range onHost {
			room += min(nodes, busiest-1)
		}
		if room >= len(shards) {
			return fmt.Errorf("%v has %d primaries on one host of %v", shards, busiest, hosts)
		}
		return nil
	})
}

func randomHoldings(r *rand.Rand) []Holding {
	holdings := make([]Holding, 2+r.IntN(8))
	for i := range holdings {
		holdings[i] = Holding{ID: nodetable.ID(fmt.Sprint(i)), Weight: r.IntN(4)}
	}
	holdings[0].Weight = 1 + r.IntN(MaxWeight>>r.IntN(20))
	for first := 0; first < slot.Count; {
		last := min(first+r.IntN(4000), slot.Count-1)
		holdings[r.IntN(len(holdings))].Slots.AddRange(slot.Range{First: slot.Slot(first), Last: slot.Slot(last)})
		first = last + 1
	}
	return holdings
}

// apply fails if a primary both gives and takes, which the fewest moves never ask of it.
func apply(before []Holding, moves []Move) ([]Holding, error) {
	after := slices.Clone(before)
	for _, move := range moves {
		for s := range move.Slots.All() {
			for i := range after {
				if after[i].Slots.Remove(s); after[i].ID == move.To {
					after[i].Slots.Add(s)
				}
			}
		}
	}
	for i := range after {
		gained, lost := slices.Collect(after[i].Slots.Without(&before[i].Slots)), slices.Collect(before[i].Slots.Without(&after[i].Slots))
		if len(gained) > 0 && len(lost) > 0 {
			return nil, fmt.Errorf("%s gains %d slots and loses %d", after[i].ID, len(gained), len(lost))
		}
	}
	return after, nil
}

func TestBalanceMeetsTheWeightsAndThenRests(t *testing.T) {
	eachSeed(t, 150, func(r *rand.Rand) error {
		before, weights := randomHoldings(r), 0
		moves, errPlan := Balance(before)
		after, err := apply(before, moves)
		for _, h := range after {
			weights += h.Weight
		}
		for _, h := range after {
			if got := h.Slots.Len(); got < slot.Count*h.Weight/weights || got > ceilDiv(slot.Count*h.Weight, weights) {
				return fmt.Errorf("weight %d of %d has %d slots", h.Weight, weights, got)
			}
		}
		if again, _ := Balance(after); len(again) > 0 {
			return errors.New("a second run moves slots")
		}
		return errors.Join(errPlan, err)
	})
	if _, err := Balance([]Holding{{Slots: *slot.SetOf(slot.Range{})}}); err == nil {
		t.Error("slots were planned to go nowhere")
	}
}

func TestDrainFillsTheSmallest(t *testing.T) {
	eachSeed(t, 150, func(r *rand.Rand) error {
		before := randomHoldings(r)
		moves, errPlan := Drain(before[0], before[1:])
		after, err := apply(before, moves)
		if err = errors.Join(errPlan, err); err != nil || after[0].Slots.Len() > 0 {
			return errors.Join(errors.New("not drained"), err)
		}
		for i := 1; i < len(after); i++ {
			had, has := before[i].Slots.Len(), after[i].Slots.Len()
			if has < had || has > had && slices.ContainsFunc(after[1:], func(h Holding) bool { return h.Slots.Len() < has-1 }) {
				return fmt.Errorf("%s went from %d slots to %d", after[i].ID, had, has)
			}
		}
		return nil
	})
}

func idOf(letter string) nodetable.ID {
	return nodetable.ID(strings.Repeat(letter[:1], model.IDLength))
}

// surveyOf reads one node from each text: "NAME EPOCH WORD...". The words are
// slots as in CLUSTER NODES with one letter for an ID, "stray", "silent", and
// "kin=NAME". Each node lists the others as they describe themselves.
func surveyOf(t *testing.T, texts ...string) *Survey {
	t.Helper()
	var nodes []*Node
	var entries []nodetable.Entry
	for _, text := range texts {
		words := strings.Fields(text)
		line, n := fmt.Sprintf("%s %s:1 master - 0 0 %s connected", idOf(words[0]), words[0], words[1]), &Node{}
		for _, word := range words[2:] {
			switch {
			case word == "stray":
				n.Strays.Add(7)
			case word == "silent":
				n.Silence = errors.New("silent")
			case strings.HasPrefix(word, "kin="):
				n.Kin = append(n.Kin, idOf(word[4:]))
			case strings.HasPrefix(word, "["):
				line += " " + word[:5] + string(idOf(word[5:])) + "]"
			default:
				line += " " + word
			}
		}
		table, err := nodetable.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		n.Entry = table.Entries[0]
		n.Addr, n.Slots = n.Entry.Addr(), *slot.SetOf(n.Entry.Slots...)
		nodes, entries = append(nodes, n), append(entries, n.Entry)
	}
	for _, n := range nodes {
		for _, e := range entries {
			if e.ID != n.ID && slices.Contains(n.Kin, e.ID) {
				e.Slots = nil
			}
			n.Table.Entries = append(n.Table.Entries, e)
		}
	}
	return NewSurvey(nodes)
}

func TestAnOpenSlotGoesForwards(t *testing.T) {
	for name, c := range map[string]struct {
		nodes []string
		want  string
	}{
		"opened on the target":     {[]string{"a 1 7", "b 2 [7-<-a]"}, "transfer a b"},
		"opened on both":           {[]string{"a 1 7 [7->-b]", "b 2 [7-<-a] stray"}, "transfer a b"},
		"the source failed over":   {[]string{"a 1 silent", "b 2 [7-<-a]", "c 3 7 kin=a"}, "transfer c b"},
		"the target failed over":   {[]string{"a 1 7 [7->-b]", "b 2 silent", "c 3 kin=b"}, "transfer a c"},
		"the old target is back":   {[]string{"a 1 7 [7->-b]", "b 2 8 [7-<-a]", "c 3 8 kin=b"}, "transfer a c"},
		"both failed over":         {[]string{"c 3 7", "d 4 stray"}, "transfer c d"},
		"the target is away":       {[]string{"a 1 7 [7->-b]", "b 2 silent"}, "wait"},
		"the source is away":       {[]string{"a 1 7 silent", "b 2 [7-<-a]"}, "wait"},
		"the source has no leader": {[]string{"a 1 7 silent", "b 2 [7-<-a]", "c 3 kin=a"}, "wait"},
		"taken":                    {[]string{"a 1 7 [7->-b]", "b 2 7"}, "release a b"},
		"taken, and heard":         {[]string{"a 1 [7->-b]", "b 2 7"}, "release a b"},
		"taken with a low epoch":   {[]string{"a 2 7 [7->-b]", "b 1 7"}, "release a b"},
		"released too early":       {[]string{"a 1", "b 2 [7-<-a]"}, "adopt a b"},
		"its peer is forgotten":    {[]string{"a 1 7 [7->-z]"}, "close a a"},
		"two targets":              {[]string{"a 1 7 [7->-b]", "b 2", "c 3 stray"}, "conflict"},
	} {
		survey := surveyOf(t, c.nodes...)
		var steps []Step
		moves, err := survey.Unfinished()
		if err == nil {
			steps, err = survey.Steps(moves[0])
		}
		got := "wait"
		if _, lasting := errors.AsType[Conflict](err); lasting {
			got = "conflict"
		} else if err == nil {
			stages := map[Stage]string{Transfer: "transfer", Adopt: "adopt", Release: "release", Close: "close"}
			got = fmt.Sprint(stages[steps[0].Stage], " ", steps[0].Source.IP, " ", steps[0].Target.IP)
		}
		if got != c.want {
			t.Errorf("%s: %s (%v), not %s", name, got, err, c.want)
		}
	}
}

func TestASlotIsTakenOnlyForGood(t *testing.T) {
	for _, c := range []struct {
		source, target string
		heard          model.Epoch
		may            bool
	}{
		{"a 3 7 [7->-b]", "b 2 [7-<-a]", 3, true},
		{"a 3 7 [7->-b]", "b 2 [7-<-a]", 1, false},
		{"a 3 7 [7->-b]", "b 3 [7-<-a]", 3, false},
		{"a 3 7", "b 2 [7-<-a]", 3, false},
		{"a 3 [7->-b]", "b 2 [7-<-a]", 3, false},
		{"a 3 7 [7->-b]", "b 2", 3, false},
	} {
		nodes := surveyOf(t, c.source, c.target).Nodes
		nodes[1].Listed(nodes[0].ID).ConfigEpoch = c.heard
		if err := MayTake(nodes[0], nodes[1], []slot.Slot{7}); (err == nil) != c.may {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
