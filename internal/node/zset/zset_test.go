package zset

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// model is a sorted set as a sorted slice.
type model []item

func (m model) without(member string) model {
	return slices.DeleteFunc(m, func(other item) bool { return other.member == member })
}

func (m model) count(matches func(item) bool) (n int) {
	for _, each := range m {
		if matches(each) {
			n++
		}
	}
	return n
}

func collect(members iter.Seq2[[]byte, float64]) (all model) {
	for member, score := range members {
		all = append(all, item{score, string(member)})
	}
	return all
}

// checkNode returns the depth of a subtree, if it is a sound one.
func checkNode(n *node, least int) (depth int, err error) {
	if len(n.items) < least || len(n.items) >= maxItems {
		return 0, fmt.Errorf("a node has %d items", len(n.items))
	}
	for i, c := range n.children {
		below, err := checkNode(c.node, minItems)
		if err != nil {
			return 0, err
		}
		if c != c.counted() || n.items[i] != c.items[0] || i > 0 && below != depth {
			return 0, fmt.Errorf("child %d has a wrong count, first item or depth", i)
		}
		depth = below
	}
	return depth + 1, nil
}

func check(s *Set, m model) error {
	scanned, want := map[string]float64{}, map[string]float64{}
	visit := func(member []byte, score float64) { scanned[string(member)] = score }
	for cursor := s.Scan(0, 50, visit); cursor != 0; {
		cursor = s.Scan(cursor, 50, visit)
	}
	for _, each := range m {
		want[each.member] = each.score
	}
	if s.Len() != len(m) || !slices.Equal(collect(s.All()), m) || !maps.Equal(scanned, want) {
		return fmt.Errorf("the set of %d differs from the model of %d", s.Len(), len(m))
	}
	if s.IsSmall() {
		return nil
	}
	if want := s.order.root.totalFootprint(); s.order.bytes != want {
		return fmt.Errorf("the tree counts %d bytes, want %d", s.order.bytes, want)
	}
	_, err := checkNode(s.order.root, 0)
	return err
}

// trial is a set and its model, with the range of its members and scores.
type trial struct {
	*rand.Rand
	set             *Set
	model           model
	members, scores int
}

func (t *trial) member() string { return strconv.Itoa(t.IntN(t.members)) }

func (t *trial) score() float64 {
	if t.scores > 1 && t.IntN(50) == 0 {
		return math.Inf(t.IntN(2) - 1)
	}
	return float64(t.IntN(t.scores))
}

func (t *trial) span(longest int) Span {
	from := t.IntN(len(t.model) + 1)
	return Span{from, min(from+t.IntN(longest), len(t.model))}
}

func (t *trial) change(growing bool) error {
	member, before := t.member(), len(t.model)
	switch operation := t.IntN(10); {
	case growing || operation < 4:
		added := item{t.score(), member}
		t.model = t.model.without(member)
		t.model = slices.Insert(t.model, t.model.count(func(other item) bool { return other.less(added) }), added)
		if t.set.Set([]byte(member), added.score) != (len(t.model) > before) {
			return fmt.Errorf("wrong result of setting %q", member)
		}
	case operation < 9:
		if t.model = t.model.without(member); t.set.Delete([]byte(member)) != (len(t.model) < before) {
			return fmt.Errorf("wrong result of deleting %q", member)
		}
	default:
		span := t.span(t.members / 20)
		t.set.DeleteSpan(span)
		t.model = slices.Delete(t.model, span.From, span.To)
	}
	return nil
}

func (t *trial) query() error {
	member := t.member()
	want := slices.IndexFunc(t.model, func(other item) bool { return other.member == member })
	rank, score, found := t.set.Rank([]byte(member))
	if same, has := t.set.Score([]byte(member)); same != score || has != found || found != (want >= 0) {
		return fmt.Errorf("wrong score of %q", member)
	}
	if found {
		if at, its := t.set.At(rank); rank != want || score != t.model[want].score || string(at) != member || its != score {
			return fmt.Errorf("%q has rank %d, not %d", member, rank, want)
		}
	}
	span := t.span(200)
	backward := collect(t.set.Walk(span, true))
	slices.Reverse(backward)
	if !slices.Equal(backward, t.model[span.From:span.To]) || !slices.Equal(collect(t.set.Walk(span, false)), backward) {
		return fmt.Errorf("wrong members in %v", span)
	}
	low, high := t.score(), t.score()
	got := collect(t.set.Walk(t.set.ByScore(ScoreCut{low, true}, ScoreCut{high, true}), false))
	inRange := func(each item) bool { return low < each.score && each.score <= high }
	if t.scores == 1 {
		last := t.member()
		got = collect(t.set.Walk(t.set.ByLex(LexCut{Member: []byte(member)}, LexCut{Member: []byte(last)}), false))
		inRange = func(each item) bool { return member <= each.member && each.member < last }
	}
	if len(got) != t.model.count(inRange) || len(got) != got.count(inRange) {
		return fmt.Errorf("a range has %d members, not the right %d", len(got), t.model.count(inRange))
	}
	return nil
}

func (t *trial) run() error {
	clone, cloned := New(), model(nil)
	steps := max(2*t.members, 2000)
	for step := range steps {
		err := t.change(step < steps*2/3)
		if err == nil && step%(t.members/200+1) == 0 {
			err = t.query()
		}
		if err == nil && step%(steps/30) == 0 {
			err = errors.Join(check(t.set, t.model), check(clone, cloned))
			clone, cloned = t.set.Clone().(*Set), slices.Clone(t.model)
			t.set = t.set.Relocated().(*Set)
		}
		if err != nil {
			return fmt.Errorf("step %d: %w", step, err)
		}
	}
	return nil
}

func TestSetFollowsASortedSlice(t *testing.T) {
	for _, members := range []int{100, 400, 6000} {
		for seed, scores := range []int{1, 5, 10_000} {
			each := trial{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), set: New(), members: members, scores: scores}
			if err := each.run(); err != nil {
				t.Errorf("%d members, %d scores: %v", members, scores, err)
			}
		}
	}
}

func filled(length int) (*Set, [][]byte) {
	s, members := New(), make([][]byte, length)
	for i := range members {
		members[i] = fmt.Appendf(nil, "player:%08d", i)
		s.Set(members[i], float64(i))
	}
	return s, members
}

func TestCheckSeesAWrongCount(t *testing.T) {
	s, _ := filled(1000)
	s.order.root.children[1].count++
	if _, err := checkNode(s.order.root, 0); err == nil {
		t.Error("a wrong count passed")
	}
}

func TestDeepTreeShrinksToNothing(t *testing.T) {
	s, _ := filled(100_000)
	for m := collect(s.All()); len(m) > 0; {
		span := Span{len(m) / 10, len(m) - len(m)/10}
		s.DeleteSpan(span)
		m = slices.Delete(m, span.From, span.To)
		if err := check(s, m); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLongMemberUnpacksTheSet(t *testing.T) {
	s, _ := filled(3)
	long := item{9, strings.Repeat("x", 300)}
	want := append(collect(s.All()), long)
	s.Set([]byte(long.member), long.score)
	if err := check(s, want); err != nil || s.Encoding() != "skiplist" {
		t.Errorf("encoding %s, error %v", s.Encoding(), err)
	}
}

func TestLexRangeOfMixedScoresIgnoresTheOrderOfInsertion(t *testing.T) {
	r, a, b := rand.New(rand.NewPCG(1, 0)), New(), New()
	for _, i := range r.Perm(5000) {
		a.Set([]byte(strconv.Itoa(i)), float64(i%7))
	}
	for member, score := range a.All() {
		b.Set(member, score)
	}
	for range 100 {
		low, high := LexCut{Member: []byte(strconv.Itoa(r.IntN(5000)))}, LexCut{End: true}
		if a.ByLex(low, high) != b.ByLex(low, high) {
			t.Fatalf("from %s: %v and %v", low.Member, a.ByLex(low, high), b.ByLex(low, high))
		}
	}
}

func BenchmarkSet(b *testing.B) {
	for _, length := range []int{100, 1000, 1_000_000} {
		s, members := filled(length)
		run := func(name string, operation func(member []byte, score float64)) {
			b.Run(fmt.Sprintf("%s/%d", name, length), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					operation(members[rand.IntN(length)], float64(rand.IntN(length)))
				}
			})
		}
		run("score", func(member []byte, _ float64) { s.Score(member) })
		run("rank", func(member []byte, _ float64) { s.Rank(member) })
		run("count", func(_ []byte, score float64) { s.ByScore(ScoreCut{Score: score}, ScoreCut{Score: score + 10}) })
		run("update", func(member []byte, score float64) { s.Set(member, score) })
		run("remove and add", func(member []byte, score float64) { s.Delete(member); s.Set(member, score) })
		run("clone", func([]byte, float64) { s.Clone() })
	}
}
