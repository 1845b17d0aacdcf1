package stream

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/google/btree"
)

// The bytes of heap that each takes with its place in a map or a tree, apart from its name.
const (
	groupOverhead    = 480
	consumerOverhead = 176
	pendingOverhead  = 176
)

const treeDegree = 16

// Never is the active time of a consumer that has been given no entry.
const Never = -1

// Group is a consumer group.
type Group struct {
	stream *Stream
	name   string
	// last is the latest ID that was handed out, and read how many entries the stream had had by then, or Unknown.
	last      ID
	read      int64
	pending   *btree.BTreeG[Pending]
	consumers map[string]*Consumer
}

// Consumer is a member of a group.
type Consumer struct {
	// SeenAt is when it last asked for entries, and ActiveAt when it last got one, in Unix milliseconds.
	SeenAt, ActiveAt int64

	name    string
	pending *btree.BTreeG[ID]
}

// Pending is an entry that a consumer was given and has not acknowledged.
type Pending struct {
	ID       ID
	Consumer string
	// DeliveredAt is in Unix milliseconds.
	DeliveredAt, Deliveries int64
}

// Again returns the entry as it is after one more delivery.
func (p Pending) Again(now int64) Pending {
	p.DeliveredAt, p.Deliveries = now, increment(p.Deliveries)
	return p
}

func newTree[T any](less btree.LessFunc[T]) *btree.BTreeG[T] {
	return btree.NewWithFreeListG(treeDegree, less, btree.NewFreeListG[T](0))
}

// Group returns the group with a name, or nil.
func (s *Stream) Group(name []byte) *Group { return s.groups[string(name)] }

// GroupCount returns the number of groups.
func (s *Stream) GroupCount() int { return len(s.groups) }

// Groups returns the groups in the order of their names.
func (s *Stream) Groups() []*Group {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group) int { return strings.Compare(a.name, b.name) })
}

// AddGroup returns a new group that is at the zero ID, or nil if the name is taken.
func (s *Stream) AddGroup(name []byte) *Group {
	if s.Group(name) != nil {
		return nil
	}
	if s.groups == nil {
		s.groups = map[string]*Group{}
	}
	g := &Group{
		stream: s, name: string(name), read: Unknown, consumers: map[string]*Consumer{},
		pending: newTree(func(a, b Pending) bool { return a.ID.Less(b.ID) }),
	}
	s.groups[g.name] = g
	s.bytes += groupOverhead + int64(len(name))
	return g
}

// RemoveGroup removes a group of this stream.
func (s *Stream) RemoveGroup(g *Group) {
	delete(s.groups, g.name)
	s.bytes -= groupOverhead + int64(len(g.name)) + pendingOverhead*int64(g.pending.Len())
	for name := range g.consumers {
		s.bytes -= consumerOverhead + int64(len(name))
	}
}

// cloneFor shares the trees' nodes until one side changes them.
func (g *Group) cloneFor(s *Stream) *Group {
	clone := *g
	clone.stream, clone.pending, clone.consumers = s, g.pending.Clone(), make(map[string]*Consumer, len(g.consumers))
	for name, c := range g.consumers {
		twin := *c
		twin.pending = c.pending.Clone()
		clone.consumers[name] = &twin
	}
	return &clone
}

// Name returns the group's name.
func (g *Group) Name() string { return g.name }

// Consumer returns the consumer with a name, or nil.
func (g *Group) Consumer(name []byte) *Consumer { return g.consumers[string(name)] }

// ConsumerCount returns the number of consumers.
func (g *Group) ConsumerCount() int { return len(g.consumers) }

// Consumers returns the consumers in the order of their names.
func (g *Group) Consumers() []*Consumer {
	return slices.SortedFunc(maps.Values(g.consumers), func(a, b *Consumer) int { return strings.Compare(a.name, b.name) })
}

// AddConsumer returns a new consumer, or nil if the name is taken.
func (g *Group) AddConsumer(name []byte, now int64) *Consumer {
	if g.Consumer(name) != nil {
		return nil
	}
	c := &Consumer{SeenAt: now, ActiveAt: Never, name: string(name), pending: newTree(ID.Less)}
	g.consumers[c.name] = c
	g.stream.bytes += consumerOverhead + int64(len(name))
	return c
}

// RemoveConsumer removes a consumer of this group, and its pending entries.
func (g *Group) RemoveConsumer(c *Consumer) {
	for id := range c.PendingFrom(ID{}) {
		g.pending.Delete(Pending{ID: id})
	}
	delete(g.consumers, c.name)
	g.stream.bytes -= consumerOverhead + int64(len(c.name)) + pendingOverhead*int64(c.pending.Len())
}

// PendingCount returns the number of pending entries.
func (g *Group) PendingCount() int { return g.pending.Len() }

// Pending returns the pending entry with an ID.
func (g *Group) Pending(id ID) (_ Pending, found bool) { return g.pending.Get(Pending{ID: id}) }

// PendingFrom yields the pending entries at or past an ID, in order.
func (g *Group) PendingFrom(low ID) iter.Seq[Pending] {
	return func(yield func(Pending) bool) { g.pending.AscendGreaterOrEqual(Pending{ID: low}, yield) }
}

// PendingOf is PendingFrom for one consumer of this group.
func (g *Group) PendingOf(c *Consumer, low ID) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		c.pending.AscendGreaterOrEqual(low, func(id ID) bool {
			p, _ := g.Pending(id)
			return yield(p)
		})
	}
}

// PendingSpan returns the lowest and the highest pending ID, which are zero if there is none.
func (g *Group) PendingSpan() (low, high ID) {
	first, _ := g.pending.Min()
	last, _ := g.pending.Max()
	return first.ID, last.ID
}

// Assign makes an entry pending for a consumer of this group, whoever had it before. It ignores p.Consumer.
func (g *Group) Assign(c *Consumer, p Pending) {
	p.Consumer = c.name
	old, wasPending := g.pending.ReplaceOrInsert(p)
	switch {
	case !wasPending:
		g.stream.bytes += pendingOverhead
	case old.Consumer == c.name:
		return
	default:
		g.consumers[old.Consumer].pending.Delete(p.ID)
	}
	c.pending.ReplaceOrInsert(p.ID)
}

// Acknowledge forgets a pending entry, and reports whether there was one.
func (g *Group) Acknowledge(id ID) bool {
	p, found := g.pending.Delete(Pending{ID: id})
	if found {
		g.consumers[p.Consumer].pending.Delete(id)
		g.stream.bytes -= pendingOverhead
	}
	return found
}

// Name returns the consumer's name.
func (c *Consumer) Name() string { return c.name }

// PendingCount returns the number of the consumer's pending entries.
func (c *Consumer) PendingCount() int { return c.pending.Len() }

// PendingFrom yields the consumer's pending IDs at or past one, in order.
func (c *Consumer) PendingFrom(low ID) iter.Seq[ID] {
	return func(yield func(ID) bool) { c.pending.AscendGreaterOrEqual(low, yield) }
}
