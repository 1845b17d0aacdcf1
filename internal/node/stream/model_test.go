package stream

import (
	"cmp"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var seedsFlag = flag.Uint64("seeds", 4, "how many seeds the model test runs")

// model is a stream in its plainest form.
type model struct {
	entries []modelEntry
	// history has every ID that was ever added.
	history    []ID
	maxDeleted ID
	groups     map[string]*modelGroup
}

type modelEntry struct {
	id   ID
	text string
}

type modelGroup struct {
	last      ID
	consumers map[string]bool
	pending   map[ID]Pending
}

func (m model) clone() model {
	groups := map[string]*modelGroup{}
	for name, g := range m.groups {
		groups[name] = &modelGroup{g.last, maps.Clone(g.consumers), maps.Clone(g.pending)}
	}
	return model{slices.Clone(m.entries), slices.Clone(m.history), m.maxDeleted, groups}
}

func (m model) between(low, high ID) []modelEntry {
	return slices.DeleteFunc(slices.Clone(m.entries), func(e modelEntry) bool { return compare(e.id, low) < 0 || compare(e.id, high) > 0 })
}

func (m model) after(id ID) []modelEntry {
	return slices.DeleteFunc(slices.Clone(m.entries), func(e modelEntry) bool { return compare(e.id, id) <= 0 })
}

func compare(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Millis, b.Millis), cmp.Compare(a.Sequence, b.Sequence))
}

func collect(entries iter.Seq[Entry]) (all []modelEntry) {
	for e := range entries {
		text := fmt.Sprint(e.Fields)
		for name, value := range e.All {
			text += "," + string(name) + "," + string(value)
		}
		all = append(all, modelEntry{e.ID, text})
	}
	return all
}

// trial changes a stream and its model alike.
type trial struct {
	*testing.T
	random *rand.Rand
	limits Limits
	stream *Stream
	model  model
}

func same[T comparable](t *trial, what string, got, want T) {
	if got != want {
		t.Helper()
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func sameItems[T comparable](t *trial, what string, got, want []T) {
	if !slices.Equal(got, want) {
		t.Helper()
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (t *trial) pick(texts ...string) string { return texts[t.random.IntN(len(texts))] }

// someID is mostly one that was added lately, or a neighbour of it.
func (t *trial) someID() ID {
	history := t.model.history
	if len(history) == 0 || t.random.IntN(20) == 0 {
		return []ID{{}, MaxID()}[t.random.IntN(2)]
	}
	id := history[len(history)-1-t.random.IntN(min(len(history), len(t.model.entries)+5))]
	switch t.random.IntN(6) {
	case 0:
		id, _ = id.Next()
	case 1:
		id, _ = id.Previous()
	}
	return id
}

func (t *trial) add() {
	id, _ := t.stream.Counters().Last.Next()
	if t.random.IntN(3) == 0 {
		id = ID{id.Millis + 1 + t.random.Uint64N(1<<t.random.IntN(40)), math.MaxUint64 >> t.random.IntN(65)}
	}
	var pairs [][]byte
	names := strings.Split(t.pick("f", "f", "f", "f g", "g f", "", "f f f"), " ")
	text := fmt.Sprint(len(names))
	for _, name := range names {
		value := strings.Repeat(t.pick("x", "\x80"), t.random.IntN(1<<t.random.IntN(9)))
		pairs, text = append(pairs, []byte(name), []byte(value)), text+","+name+","+value
	}
	t.stream.Append(id, pairs, t.limits)
	t.model.entries, t.model.history = append(t.model.entries, modelEntry{id, text}), append(t.model.history, id)
}

func (t *trial) delete() {
	id, m := t.someID(), &t.model
	at := slices.IndexFunc(m.entries, func(e modelEntry) bool { return e.id == id })
	same(t, "Delete", t.stream.Delete(id), at >= 0)
	if at >= 0 {
		m.entries, m.maxDeleted = slices.Delete(m.entries, at, at+1), slices.MaxFunc([]ID{id, m.maxDeleted}, compare)
	}
}

func (t *trial) trim() {
	entries := t.model.entries
	trim := Trim{MaxLen: t.random.IntN(len(entries) + 2), WholeBlocks: t.random.IntN(2) == 0}
	if t.random.IntN(2) == 0 {
		trim.MaxLen, trim.MinID = math.MaxInt, t.someID()
	}
	due := len(entries) - min(trim.MaxLen, len(t.model.between(trim.MinID, MaxID())))
	if trim.WholeBlocks {
		trim.Limit = t.random.IntN(10)
	}
	removed := t.stream.Trim(trim)
	switch {
	case !trim.WholeBlocks:
		same(t, "Trim", removed, due)
	case removed > due || trim.Limit > 0 && removed > trim.Limit:
		t.Fatalf("%+v removed %d entries, of %d that were due", trim, removed, due)
	case trim.Limit == 0 && removed < due && due-removed > t.stream.Block(0).Len():
		t.Fatalf("%+v left more than a block of the %d entries that were due", trim, due)
	}
	t.model.entries = entries[removed:]
}

func (t *trial) useGroup() {
	name, member := t.pick("a", "b"), t.pick("ann", "bob", "")
	want := t.model.groups[name]
	if same(t, "AddGroup", t.stream.AddGroup([]byte(name)) != nil, want == nil); want == nil {
		want = &modelGroup{consumers: map[string]bool{}, pending: map[ID]Pending{}}
		t.model.groups[name] = want
	}
	g := t.stream.Group([]byte(name))
	same(t, "AddConsumer", g.AddConsumer([]byte(member), 0) != nil, !want.consumers[member])
	want.consumers[member] = true
	c, id := g.Consumer([]byte(member)), t.someID()
	assign := func(id ID) {
		want.pending[id] = Pending{id, member, t.random.Int64(), t.random.Int64()}
		g.Assign(c, want.pending[id])
	}
	switch choice := t.random.IntN(60); {
	case choice == 0:
		t.stream.RemoveGroup(g)
		delete(t.model.groups, name)
	case choice == 1:
		g.RemoveConsumer(c)
		delete(want.consumers, member)
		maps.DeleteFunc(want.pending, func(_ ID, p Pending) bool { return p.Consumer == member })
	case choice == 2 && !t.stream.Counters().Last.Less(id):
		g.Seek(id, Unknown)
		want.last = id
	case choice < 15:
		assign(id)
	case choice < 30:
		_, pending := want.pending[id]
		same(t, "Acknowledge", g.Acknowledge(id), pending)
		delete(want.pending, id)
	default:
		unread := t.model.after(want.last)
		for _, e := range unread[:min(len(unread), 3)] {
			g.Advance(e.id)
			want.last = e.id
			assign(e.id)
		}
	}
}

func (t *trial) checkEntries() {
	s, m, low, high := t.stream, t.model, t.someID(), t.someID()
	want := m.between(low, high)
	sameItems(t, "Range", collect(s.Range(low, high)), want)
	slices.Reverse(want)
	sameItems(t, "Backward", collect(s.Backward(low, high)), want)
	_, found := s.Find(low)
	same(t, "Find", found, len(m.between(low, low)) == 1)
	same(t, "HasAfter", s.HasAfter(low), len(m.after(low)) > 0)
	same(t, "Len", s.Len(), len(m.entries))
	counters, first := Counters{MaxDeleted: m.maxDeleted, Added: int64(len(m.history))}, ID{}
	if len(m.history) > 0 {
		counters.Last = m.history[len(m.history)-1]
	}
	if len(m.entries) > 0 {
		first = m.entries[0].id
	}
	same(t, "Counters", s.Counters(), counters)
	same(t, "FirstID", s.FirstID(), first)
	var packed []modelEntry
	for i := range s.BlockCount() {
		entries := collect(s.Block(i).All())
		same(t, "a block's Len", s.Block(i).Len(), max(len(entries), 1))
		packed = append(packed, entries...)
	}
	sameItems(t, "the blocks", packed, m.entries)
}

func (t *trial) checkGroups() {
	same(t, "GroupCount", t.stream.GroupCount(), len(t.model.groups))
	for _, g := range t.stream.Groups() {
		want := t.model.groups[g.Name()]
		pending := slices.SortedFunc(maps.Values(want.pending), func(a, b Pending) int { return compare(a.ID, b.ID) })
		sameItems(t, "PendingFrom", slices.Collect(g.PendingFrom(ID{})), pending)
		same(t, "Last", g.Last(), want.last)
		same(t, "ConsumerCount", g.ConsumerCount(), len(want.consumers))
		for _, c := range g.Consumers() {
			own := slices.DeleteFunc(slices.Clone(pending), func(p Pending) bool { return p.Consumer != c.Name() })
			sameItems(t, "PendingOf", slices.Collect(g.PendingOf(c, ID{})), own)
		}
		if lag, known := g.Lag(); known {
			same(t, "Lag", lag, int64(len(t.model.after(want.last))))
		}
	}
}

// checkFootprint counts afresh what the stream keeps a running total of.
func (t *trial) checkFootprint() {
	var sum int64
	for _, b := range t.stream.blocks {
		sum += b.footprint()
	}
	for name, g := range t.model.groups {
		sum += groupOverhead + int64(len(name)+pendingOverhead*len(g.pending))
		for member := range g.consumers {
			sum += consumerOverhead + int64(len(member))
		}
	}
	same(t, "the footprint", t.stream.bytes, sum)
}

// A clone and its origin both go on changing, so that each would show a write of the other's.
func TestStreamAgreesWithItsModel(t *testing.T) {
	for seed := range *seedsFlag {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			limits := []Limits{{}, {Entries: 1}, {Entries: 5}, {Bytes: 300}}[seed%4]
			var twins [2]*trial
			for i := range twins {
				twins[i] = &trial{t, random, limits, New(), model{}.clone()}
			}
			for range 400 {
				i := random.IntN(2)
				one, other := twins[i], twins[1-i]
				switch choice := random.IntN(100); {
				case choice < 2:
					other.stream, other.model = one.stream.Clone().(*Stream), one.model.clone()
				case choice < 5:
					one.trim()
				case choice < 12:
					one.delete()
				case choice < 50:
					one.useGroup()
				default:
					one.add()
				}
				one.checkEntries()
				one.checkGroups()
				one.checkFootprint()
			}
		})
	}
}
