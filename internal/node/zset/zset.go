package zset

import (
	"iter"
	"runtime"
	"slices"

	"github.com/picket-ha/picket/internal/node/dict"
	"github.com/picket-ha/picket/internal/node/heapsize"
	"github.com/picket-ha/picket/internal/node/store"
)

// Set is a sorted set.
type Set struct {
	length int
	small  packed
	// scores and order are nil while the set is small.
	scores *dict.Map[float64]
	order  *tree
}

// New returns an empty set.
func New() *Set { return &Set{} }

// Type returns store.SortedSet.
func (s *Set) Type() store.Type { return store.SortedSet }

// Len returns the number of members.
func (s *Set) Len() int { return s.length }

// IsSmall reports whether the set has its packed form.
func (s *Set) IsSmall() bool { return s.scores == nil }

// Encoding returns Redis's name for the nearest of its own layouts.
func (s *Set) Encoding() string {
	if s.IsSmall() {
		return "listpack"
	}
	return "skiplist"
}

// Footprint returns the bytes of heap that the set takes.
func (s *Set) Footprint() int64 {
	if s.IsSmall() {
		return heapsize.Of[Set](1) + heapsize.Bytes(cap(s.small))
	}
	return heapsize.Of[Set](1) + s.scores.Footprint() + heapsize.Of[tree](1) + s.order.bytes
}

// Clone returns a copy that shares only the members' bytes, which never change.
func (s *Set) Clone() store.Object {
	if s.IsSmall() {
		return &Set{length: s.length, small: slices.Clone(s.small)}
	}
	return &Set{length: s.length, scores: s.scores.Clone(), order: newTree(s.order.root.clone())}
}

// Relocated implements store.Mobile.
func (s *Set) Relocated() store.Object {
	if s.IsSmall() {
		return s.Clone()
	}
	scores, root := s.scores.Relocated(func(score float64) float64 { return score }), s.order.root.clone()
	root.shareMembers(scores)
	return &Set{length: s.length, scores: scores, order: newTree(root)}
}

// Score returns the score of a member.
func (s *Set) Score(member []byte) (score float64, found bool) {
	if !s.IsSmall() {
		return s.scores.Get(member)
	}
	offset, _, found := s.small.find(member)
	if found {
		_, score = s.small.at(offset)
	}
	return score, found
}

// Rank returns the rank and the score of a member.
func (s *Set) Rank(member []byte) (rank int, score float64, found bool) {
	if s.IsSmall() {
		offset, rank, found := s.small.find(member)
		if found {
			_, score = s.small.at(offset)
		}
		return rank, score, found
	}
	if score, found = s.scores.Get(member); found {
		rank = s.order.rank(item{score, textOf(member)})
	}
	return rank, score, found
}

// At returns the member with this rank.
func (s *Set) At(rank int) (member []byte, score float64) {
	if s.IsSmall() {
		return s.small.at(s.small.skip(0, rank))
	}
	found := s.order.at(rank)
	return dict.View(found.member), found.score
}

// Set adds a member, or changes its score.
func (s *Set) Set(member []byte, score float64) (added bool) {
	if s.IsSmall() {
		offset, _, found := s.small.find(member)
		if added = !found; found { // The room is kept, as the member comes straight back.
			s.small = slices.Delete(s.small, offset, s.small.next(offset))
			s.length--
		}
		if s.length < maxPackedMembers && len(member) <= maxPackedLength {
			s.small = s.small.insert(member, score)
			s.length++
			return added
		}
		s.unpack()
	}
	rank, _, found := s.Rank(member)
	if found {
		s.order.remove(rank, rank+1)
	} else {
		s.length++
	}
	s.index(member, score)
	return !found
}

// Expect skips the packed form if this many members, which are about to be set, would outgrow it.
func (s *Set) Expect(members int) {
	if s.IsSmall() && members > maxPackedMembers {
		s.unpack()
	}
}

func (s *Set) index(member []byte, score float64) {
	stored, _ := s.scores.Put(member, score)
	s.order.insert(item{score, stored})
}

func (s *Set) unpack() {
	s.scores, s.order = dict.New[float64](), newTree(&node{})
	for offset := 0; offset < len(s.small); offset = s.small.next(offset) {
		s.index(s.small.at(offset))
	}
	s.small = nil
}

// Delete removes a member, and reports whether it was there.
func (s *Set) Delete(member []byte) bool {
	if s.IsSmall() {
		offset, _, found := s.small.find(member)
		if found {
			s.small = s.small.remove(offset, s.small.next(offset))
			s.length--
		}
		return found
	}
	score, found := s.scores.Delete(member)
	if found {
		rank := s.order.rank(item{score, textOf(member)})
		s.order.remove(rank, rank+1)
		s.length--
	}
	return found
}

// DeleteSpan removes the members with these ranks.
func (s *Set) DeleteSpan(span Span) {
	if s.IsSmall() {
		offset := s.small.skip(0, span.From)
		s.small = s.small.remove(offset, s.small.skip(offset, span.Len()))
	} else {
		s.lookAhead(span)
		s.order.walk(span.From, span.To, func(member []byte, _ float64) bool {
			s.scores.Delete(member)
			return true
		})
		s.order.remove(span.From, span.To)
	}
	s.length -= span.Len()
}

// lookAhead warms the table, once in a while, for the next few pops from one end of a queue.
func (s *Set) lookAhead(popped Span) {
	const pops = 16
	if popped.Len() != 1 || s.length%pops != 0 || popped.From != 0 && popped.To != s.length {
		return
	}
	members, from := make([][]byte, 0, pops), max(popped.To-pops, 0)
	s.order.walk(from, from+pops, func(member []byte, _ float64) bool {
		members = append(members, member)
		return true
	})
	runtime.KeepAlive(s.scores.PrefetchDeletes(members))
}

// All yields every member and its score, in ascending order.
func (s *Set) All() iter.Seq2[[]byte, float64] { return s.Walk(Span{0, s.length}, false) }

// Walk yields the members with these ranks, and their scores.
func (s *Set) Walk(span Span, descending bool) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) { s.walk(span, descending, yield) }
}

func (s *Set) walk(span Span, descending bool, yield func([]byte, float64) bool) {
	switch {
	case s.IsSmall() && descending:
		s.small.walkBackward(span.From, span.To, yield)
	case s.IsSmall():
		s.small.walk(span.From, span.To, yield)
	case descending:
		s.order.walkBackward(span.From, span.To, yield)
	default:
		s.order.walk(span.From, span.To, yield)
	}
}

// Scan visits about count members, with the guarantee of SCAN. A small set is visited whole.
func (s *Set) Scan(cursor uint64, count int, visit func([]byte, float64)) (next uint64) {
	if !s.IsSmall() {
		return s.scores.Scan(cursor, count, func(member string, score float64) { visit(dict.View(member), score) })
	}
	for member, score := range s.All() {
		visit(member, score)
	}
	return 0
}
