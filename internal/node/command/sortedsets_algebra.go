package command

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/node/dict"
	"github.com/picket-ha/picket/internal/node/set"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/zset"
)

// zsetSource is an input of ZUNION and its kin: a sorted set, a plain set whose scores are all 1, or neither.
type zsetSource struct {
	sorted *zset.Set
	plain  *set.Set
	length int
	weight float64
}

func (s zsetSource) score(member []byte) (score float64, found bool) {
	if s.sorted != nil {
		return s.sorted.Score(member)
	}
	return 1, s.plain != nil && s.plain.Has(member)
}

func (s zsetSource) all() iter.Seq2[[]byte, float64] {
	if s.sorted != nil {
		return s.sorted.All()
	}
	return func(yield func([]byte, float64) bool) {
		if s.plain != nil {
			s.plain.All()(func(member []byte) bool { return yield(member, 1) })
		}
	}
}

// weigh rounds the product, which some processors would otherwise fuse with a later sum.
func (s zsetSource) weigh(score float64) float64 { return float64(score * s.weight) }

// zsetReadSources reads "numkeys key...", and returns the options that follow.
func zsetReadSources(c *Call, args [][]byte) (sources []zsetSource, options [][]byte, err error) {
	count, err := Int(args[0])
	switch {
	case err != nil:
		return nil, nil, err
	case count < 1:
		return nil, nil, Error("ERR at least 1 input key is needed for '" + strings.ToLower(string(c.Args[0])) + "' command")
	case count >= int64(len(args)):
		return nil, nil, ErrSyntax
	}
	sources = make([]zsetSource, count)
	for i := range sources {
		source := &sources[i]
		source.weight = 1
		entry, found := c.Read(args[1+i])
		if !found {
			continue
		}
		if entry.Type() == store.Set {
			source.plain, err = objectOf[*set.Set](entry)
		} else {
			source.sorted, err = objectOf[*zset.Set](entry)
		}
		if err != nil {
			return nil, nil, err
		}
		source.length = entry.Object().Len()
	}
	return sources, args[1+count:], nil
}

// zsetAggregate is how the scores of one member in several sets become one.
type zsetAggregate uint8

const (
	zsetSum zsetAggregate = iota
	zsetMin
	zsetMax
)

func zsetParseAggregate(arg []byte) (zsetAggregate, error) {
	switch {
	case Is(arg, "sum"):
		return zsetSum, nil
	case Is(arg, "min"):
		return zsetMin, nil
	case Is(arg, "max"):
		return zsetMax, nil
	default:
		return zsetSum, ErrSyntax
	}
}

func (a zsetAggregate) of(total, score float64) float64 {
	switch {
	case a == zsetSum:
		return zsetZeroIfNaN(total + score)
	case a == zsetMin && score < total, a == zsetMax && score > total:
		return score
	default:
		return total
	}
}

// zsetZeroIfNaN gives a score to infinity times zero, and to the sum of opposite infinities.
func zsetZeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

type zsetOperation uint8

const (
	zsetUnion zsetOperation = iota
	zsetIntersection
	zsetDifference
)

// zsetCombination is a parsed command of the ZUNION kind.
type zsetCombination struct {
	operation  zsetOperation
	sources    []zsetSource
	aggregate  zsetAggregate
	withScores bool
}

func (op zsetOperation) parse(c *Call, args [][]byte, stores bool) (zsetCombination, error) {
	sources, options, err := zsetReadSources(c, args)
	q := zsetCombination{operation: op, sources: sources}
	for err == nil && len(options) > 0 {
		switch name, rest := options[0], options[1:]; {
		case op != zsetDifference && len(rest) >= len(sources) && Is(name, "weights"):
			for i := range sources {
				if sources[i].weight, err = Float(rest[i]); err != nil {
					return q, Error("ERR weight value is not a float")
				}
			}
			options = rest[len(sources):]
		case op != zsetDifference && len(rest) >= 1 && Is(name, "aggregate"):
			q.aggregate, err = zsetParseAggregate(rest[0])
			options = rest[1:]
		case !stores && Is(name, "withscores"):
			q.withScores, options = true, rest
		default:
			err = ErrSyntax
		}
	}
	return q, err
}

// members yields the result in no order. It may be used once.
func (q zsetCombination) members() iter.Seq2[[]byte, float64] {
	if q.operation == zsetDifference {
		return q.difference
	}
	// The smallest set bounds an intersection's work. The order also decides how sums round.
	slices.SortStableFunc(q.sources, func(a, b zsetSource) int { return cmp.Compare(a.length, b.length) })
	if q.operation == zsetIntersection {
		return q.intersection
	}
	return q.union
}

func (q zsetCombination) union(yield func([]byte, float64) bool) {
	totals := dict.New[float64]()
	for _, source := range q.sources {
		for member, score := range source.all() {
			score = zsetZeroIfNaN(source.weigh(score))
			if total, found := totals.Get(member); found {
				score = q.aggregate.of(total, score)
			}
			totals.Put(member, score)
		}
	}
	for member, total := range totals.All() {
		if !yield(dict.View(member), total) {
			return
		}
	}
}

func (q zsetCombination) intersection(yield func([]byte, float64) bool) {
	for member, score := range q.sources[0].all() {
		total, found := zsetZeroIfNaN(q.sources[0].weigh(score)), true
		for _, other := range q.sources[1:] {
			if score, found = other.score(member); !found {
				break
			}
			total = q.aggregate.of(total, other.weigh(score))
		}
		if found && !yield(member, total) {
			return
		}
	}
}

func (q zsetCombination) difference(yield func([]byte, float64) bool) {
	first, others := q.sources[0], q.sources[1:]
	// Asking many small sets about each member would cost more than merging them once.
	total := first.length
	for _, other := range others {
		total += other.length
	}
	if first.length*len(others) > 4*total {
		merged := set.New()
		for _, other := range others {
			for member := range other.all() {
				merged.Add(member)
			}
		}
		others = []zsetSource{{plain: merged}}
	}
	for member, score := range first.all() {
		excluded := slices.ContainsFunc(others, func(other zsetSource) bool {
			_, found := other.score(member)
			return found
		})
		if !excluded && !yield(member, score) {
			return
		}
	}
}

func (op zsetOperation) read(c *Call) error {
	q, err := op.parse(c, c.Args[1:], false)
	if err != nil {
		return err
	}
	type scored struct {
		member []byte
		score  float64
	}
	var result []scored
	for member, score := range q.members() {
		result = append(result, scored{slices.Clone(member), score})
	}
	slices.SortFunc(result, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(a.score, b.score)
		}
		return bytes.Compare(a.member, b.member)
	})
	layout := zsetLayoutFor(c, q.withScores)
	layout.begin(c, len(result))
	for _, each := range result {
		layout.write(c, each.member, each.score)
	}
	return nil
}

func (op zsetOperation) store(c *Call) error {
	q, err := op.parse(c, c.Args[2:], true)
	if err != nil {
		return err
	}
	result := zset.New()
	for member, score := range q.members() {
		result.Set(member, score)
	}
	if result.IsSmall() { // Only now is it known what becomes of a negative zero.
		zeros := result.ByScore(zset.ScoreCut{}, zset.ScoreCut{After: true})
		for rank := zeros.From; rank < zeros.To; rank++ {
			if member, score := result.At(rank); math.Signbit(score) {
				result.Set(slices.Clone(member), 0)
			}
		}
	}
	events := [...]string{zsetUnion: "zunionstore", zsetIntersection: "zinterstore", zsetDifference: "zdiffstore"}
	zsetStore(c, c.Args[1], result, events[op])
	return nil
}

func zsetCountCommon(c *Call) error {
	sources, options, err := zsetReadSources(c, c.Args[1:])
	limit := 0
	for ; err == nil && len(options) > 0; options = options[2:] {
		if len(options) < 2 || !Is(options[0], "limit") {
			return ErrSyntax
		}
		limit, err = intAtLeast(options[1], 0, "ERR LIMIT can't be negative")
	}
	if err != nil {
		return err
	}
	count := 0
	for range (zsetCombination{operation: zsetIntersection, sources: sources}).members() {
		if count++; count == limit {
			break
		}
	}
	c.Reply.Int(int64(count))
	return nil
}
