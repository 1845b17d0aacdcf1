package zset

import "sort"

// Span is the ranks from From up to, but without, To. From is never past To.
type Span struct{ From, To int }

// Len returns the number of ranks.
func (s Span) Len() int { return s.To - s.From }

// ScoreCut is a point in the order: just before the members with a score, or just after them.
type ScoreCut struct {
	Score float64
	After bool
}

func (c ScoreCut) follows(other item) bool {
	return other.score < c.Score || c.After && other.score == c.Score
}

// LexCut is a point in the order of bytes: just before a member, or just after
// it. The zero value precedes every member.
type LexCut struct {
	Member []byte
	After  bool
	// End puts the cut after every member.
	End bool
}

func (c LexCut) follows(other item) bool {
	return c.End || other.member < string(c.Member) || c.After && other.member == string(c.Member)
}

// ByScore returns the ranks between two cuts.
func (s *Set) ByScore(low, high ScoreCut) Span { return s.between(low.follows, high.follows) }

// ByLex returns the ranks between two cuts. They have a meaning only if all
// scores are equal. If not, they still do not depend on the shape of the tree,
// which differs between a primary and its replica.
func (s *Set) ByLex(low, high LexCut) Span {
	if s.IsSmall() || s.length == 0 || s.order.at(0).score == s.order.at(s.length-1).score {
		return s.between(low.follows, high.follows)
	}
	from := sort.Search(s.length, func(rank int) bool { return !low.follows(s.order.at(rank)) })
	to := sort.Search(s.length, func(rank int) bool { return !high.follows(s.order.at(rank)) })
	return Span{from, max(from, to)}
}

func (s *Set) between(precedesLow, precedesHigh func(item) bool) (span Span) {
	if !s.IsSmall() {
		from := s.order.root.countPreceding(precedesLow)
		return Span{from, max(from, s.order.root.countPreceding(precedesHigh))}
	}
	for offset := 0; offset < len(s.small); offset = s.small.next(offset) {
		member, score := s.small.at(offset)
		if next := (item{score, textOf(member)}); span.Len() == 0 && precedesLow(next) {
			span.From++
		} else if !precedesHigh(next) {
			break
		}
		span.To++
	}
	return span
}
