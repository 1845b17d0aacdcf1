package codec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/rdb"
)

// streamSource is a file or a payload whose next value is a stream.
type streamSource interface {
	Stream(add func(*rdb.StreamEntry) error, finish func(*rdb.StreamState) error) error
}

// loadStream refuses whatever would break an invariant of package stream.
func loadStream(ctx context.Context, source streamSource) (store.Object, error) {
	s := stream.New()
	add := func(e *rdb.StreamEntry) error {
		id := stream.ID(e.ID)
		if !s.Counters().Last.Less(id) {
			return fmt.Errorf("entry %v of a stream is out of order", id)
		}
		if e.OpensNode {
			s.OpenBlock(id, e.Names)
		}
		if s.Load(id, e.Words, e.SharesNames); s.Len()%stepsPerCheck == 0 {
			return ctx.Err()
		}
		return nil
	}
	err := source.Stream(add, func(state *rdb.StreamState) error { return loadStreamState(s, state) })
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	return s, nil
}

func loadStreamState(s *stream.Stream, state *rdb.StreamState) error {
	if state.Uncounted {
		state.Added = state.Length
	}
	switch {
	case state.Length != uint64(s.Len()):
		return fmt.Errorf("a stream claims %d entries, and has %d", state.Length, s.Len())
	case state.Added < state.Length:
		return errors.New("a stream has more entries than were ever added")
	case s.HasAfter(stream.ID(state.Last)):
		return errors.New("a stream has an entry past its last ID")
	}
	s.SetCounters(stream.Counters{
		Last: stream.ID(state.Last), MaxDeleted: stream.ID(state.MaxDeleted), Added: int64(min(state.Added, math.MaxInt64)),
	})
	for _, stored := range state.Groups {
		g := s.AddGroup(stored.Name)
		if g == nil {
			return fmt.Errorf("duplicate group %.64q", stored.Name)
		}
		if state.Uncounted {
			stored.Read = s.Rank(stream.ID(stored.Last))
		}
		g.Seek(stream.ID(stored.Last), max(stored.Read, stream.Unknown))
		if err := loadConsumers(g, &stored); err != nil {
			return fmt.Errorf("group %.64q: %w", stored.Name, err)
		}
	}
	return nil
}

func loadConsumers(g *stream.Group, stored *rdb.StreamGroup) error {
	unowned := make(map[rdb.StreamID]rdb.StreamPending, len(stored.Pending))
	for _, p := range stored.Pending {
		unowned[p.ID] = p
	}
	for _, consumer := range stored.Consumers {
		c := g.AddConsumer(consumer.Name, consumer.SeenAt)
		if c == nil {
			return fmt.Errorf("duplicate consumer %.64q", consumer.Name)
		}
		c.ActiveAt = consumer.ActiveAt
		for _, id := range consumer.Pending {
			p, found := unowned[id]
			if !found {
				return fmt.Errorf("entry %v of consumer %.64q is not pending, or is listed twice", stream.ID(id), consumer.Name)
			}
			delete(unowned, id)
			g.Assign(c, stream.Pending{ID: stream.ID(id), DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries})
		}
	}
	if g.PendingCount() != len(stored.Pending) {
		return errors.New("a pending entry has no consumer, or is listed twice")
	}
	return nil
}

func writeStream(w *rdb.Writer, s *stream.Stream) {
	var node rdb.StreamNode
	var words [][]byte
	w.Count(s.BlockCount())
	for i := 0; i < s.BlockCount() && w.Err() == nil; i++ {
		block, opened := s.Block(i), false
		for e := range block.All() {
			if !opened {
				node.Open(rdb.StreamID(e.ID), block.Names(), block.Len())
			}
			opened, words = true, words[:0]
			for name, value := range e.All {
				if !e.SharesNames() {
					words = append(words, name)
				}
				words = append(words, value)
			}
			node.Add(rdb.StreamID(e.ID), words, e.SharesNames())
		}
		w.Node(&node)
	}
	counters := s.Counters()
	state := rdb.StreamState{
		Length: uint64(s.Len()), Added: uint64(counters.Added),
		Last: rdb.StreamID(counters.Last), First: rdb.StreamID(s.FirstID()), MaxDeleted: rdb.StreamID(counters.MaxDeleted),
	}
	for _, g := range s.Groups() {
		state.Groups = append(state.Groups, storedGroup(g))
	}
	w.StreamState(&state)
}

func storedGroup(g *stream.Group) rdb.StreamGroup {
	stored := rdb.StreamGroup{Name: []byte(g.Name()), Last: rdb.StreamID(g.Last()), Read: g.Read()}
	stored.Pending = slices.Grow(stored.Pending, g.PendingCount())
	for p := range g.PendingFrom(stream.ID{}) {
		stored.Pending = append(stored.Pending, rdb.StreamPending{ID: rdb.StreamID(p.ID), DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries})
	}
	for _, c := range g.Consumers() {
		consumer := rdb.StreamConsumer{Name: []byte(c.Name()), SeenAt: c.SeenAt, Pending: make([]rdb.StreamID, 0, c.PendingCount())}
		for id := range c.PendingFrom(stream.ID{}) {
			consumer.Pending = append(consumer.Pending, rdb.StreamID(id))
		}
		stored.Consumers = append(stored.Consumers, consumer)
	}
	return stored
}

// addStream covers the entries, and as in Redis neither the counters nor the groups.
func (f *fingerprint) addStream(s *stream.Stream) {
	for e := range s.Range(stream.ID{}, stream.MaxID()) {
		f.chain(fmt.Appendf(nil, "%d.%d", e.ID.Millis, e.ID.Sequence))
		for name, value := range e.All {
			f.chain(name)
			f.chain(value)
		}
	}
}
