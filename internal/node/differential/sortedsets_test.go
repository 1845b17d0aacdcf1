package differential

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

func sortedSetGenerators() []generator {
	on := func(parts ...func(*dice) string) func(*dice) []string { return keyThen(store.SortedSet, parts...) }
	members := func(d *dice) []string { return join(on()(d), d.members(1, 3)) }
	rank := func(d *dice) []string { return join(on((*dice).member)(d), d.maybe(d.word("withscore"))) }
	pop := func(d *dice) []string { return join(on()(d), d.maybe(d.integer())) }
	multiPop := multiPopArgs(store.SortedSet, "min", "max")
	return slices.Concat(sortedSetRangeGenerators(), sortedSetAlgebraGenerators(), []generator{
		{name: "zadd", args: func(d *dice) []string { return join(on()(d), scoredMembers(d, 6)) }},
		{name: "zadd", args: func(d *dice) []string {
			option := func() []string { return words(d.word("nx", "xx", "gt", "lt", "ch", "incr")) }
			return join(on()(d), d.repeat(1, 3, option), scoredMembers(d, 2))
		}},
		{name: "zadd", rarity: 4, args: func(d *dice) []string {
			return join(on()(d), d.repeat(100, 300, func() []string { return words(d.between(-20, 20), d.between(1, 500)) }))
		}},
		{name: "zincrby", args: on(score, (*dice).member)},
		{name: "zrem", args: members},
		{name: "zcard", args: on()},
		{name: "zscore", args: on((*dice).member)},
		{name: "zmscore", args: members},
		{name: "zrank", args: rank},
		{name: "zrevrank", args: rank},
		{name: "zpopmin", args: pop},
		{name: "zpopmax", args: pop},
		{name: "zmpop", args: multiPop},
		{name: "bzpopmin", args: blockingPopArgs(store.SortedSet)},
		{name: "bzpopmax", args: blockingPopArgs(store.SortedSet)},
		{name: "bzmpop", args: func(d *dice) []string { return join(words(blockTimeout(d)), multiPop(d)) }},
		{name: "zscan", compare: scanned(2, 2), args: func(d *dice) []string { return join(on()(d), d.scanArgs()) }},
		{name: "zrandmember", compare: drawnFrom(sortedSetPopulation), args: func(d *dice) []string {
			count := d.pick(d.between(-8, 8), d.between(-8, 8), d.between(-200, 200), d.notInteger(),
				"9223372036854775807", "-9223372036854775808")
			return join(on()(d), d.maybe(join(words(count), d.maybe(d.word("withscores")))...))
		}},
	})
}

func sortedSetPopulation(args []string) (command []string, width int, distinct bool) {
	distinct = len(args) < 3 || !strings.HasPrefix(args[2], "-")
	return join(words("ZRANGE", args[1], "0", "-1"), args[min(3, len(args)):]), max(1, len(args)-2), distinct
}

// score has sums and products that print alike everywhere: of two shortest forms, Redis may pick another.
func score(d *dice) string {
	switch d.IntN(12) {
	case 0:
		return d.pick("x", "", "nan", " 1", "1 ", "1e", "1_0", "--1", "1e99999", "1e-99999")
	case 1:
		return d.pick("inf", "-inf", "+Infinity", "-0", "0.0", ".5", "5.", "+3", "1E3")
	case 2, 3, 4:
		return d.between(-4, 4) + d.pick(".5", ".25")
	default:
		return d.between(-4, 4)
	}
}

func scoredMembers(d *dice, most int) []string {
	return d.repeat(1, most, func() []string { return words(score(d), d.member()) })
}

func scoreBound(d *dice) string {
	return d.pick("", "", "(") + d.pick(score(d), score(d), "-inf", "+inf")
}

func lexBound(d *dice) string {
	if d.oneIn(15) {
		return d.pick("", "a", "+a", "--")
	}
	return d.pick("-", "+", "["+d.member(), "["+d.member(), "("+d.member())
}

// A range of bytes has a meaning only where all scores are equal, so those commands have keys of their own.
const lexKeyPrefix = "lex"

func lexRange(d *dice) []string {
	return words(lexKeyPrefix+d.pick("1", "1", "1", "2", "2", "list"), lexBound(d), lexBound(d))
}

func sortedSetRangeGenerators() []generator {
	type maker = func(*dice) []string
	ranks, scores := keyThen(store.SortedSet, farIndex, farIndex), keyThen(store.SortedSet, scoreBound, scoreBound)
	// with adds the keywords, and some of the options, in any order.
	with := func(bounds maker, keywords []string, options ...string) maker {
		return func(d *dice) []string {
			chosen := slices.Clone(keywords)
			for _, option := range options {
				chosen = append(chosen, d.maybe(option)...)
			}
			if d.oneIn(12) {
				chosen = append(chosen, d.pick("rev", "limit", "withscores", "byscore"))
			}
			d.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
			args := bounds(d)
			for _, option := range chosen {
				if args = append(args, d.word(option)); option == "limit" {
					args = append(args, d.pick("0", "1", d.integer()), d.integer())
				}
			}
			return args
		}
	}
	stored := func(query maker) maker {
		return func(d *dice) []string { return join(words(d.key(store.SortedSet)), query(d)) }
	}
	equalScores := func(low, high int, member func(*dice) string) maker {
		return func(d *dice) []string {
			return join(words(lexKeyPrefix+d.between(1, 2)), d.repeat(low, high, func() []string { return words("0", member(d)) }))
		}
	}
	return []generator{
		{name: "zadd", args: equalScores(1, 8, (*dice).member)},
		{name: "zadd", rarity: 8, args: equalScores(100, 200, func(d *dice) string { return d.member() + d.between(0, 99) })},
		{name: "rpush", rarity: 8, args: func(*dice) []string { return words(lexKeyPrefix+"list", "a") }},
		{name: "zcount", args: scores},
		{name: "zlexcount", args: lexRange},
		{name: "zrange", args: with(ranks, nil, "rev", "withscores")},
		{name: "zrange", args: with(scores, words("byscore"), "rev", "withscores", "limit")},
		{name: "zrange", args: with(lexRange, words("bylex"), "rev", "limit")},
		{name: "zrangestore", rarity: 3, args: stored(with(ranks, nil, "rev"))},
		{name: "zrangestore", rarity: 3, args: stored(with(scores, words("byscore"), "rev", "limit"))},
		{name: "zrangestore", rarity: 3, args: stored(with(lexRange, words("bylex"), "rev", "limit"))},
		{name: "zrevrange", args: with(ranks, nil, "withscores")},
		{name: "zrangebyscore", args: with(scores, nil, "withscores", "limit")},
		{name: "zrevrangebyscore", args: with(scores, nil, "withscores", "limit")},
		{name: "zrangebylex", args: with(lexRange, nil, "limit")},
		{name: "zrevrangebylex", args: with(lexRange, nil, "limit")},
		{name: "zremrangebyrank", args: ranks, rarity: 2},
		{name: "zremrangebyscore", args: scores, rarity: 2},
		{name: "zremrangebylex", args: lexRange, rarity: 2},
	}
}

func sortedSetAlgebraGenerators() []generator {
	inputs := func(d *dice) []string {
		most := 3
		if d.oneIn(8) {
			most = 12
		}
		return numberedKeys(d, d.repeat(1, most, func() []string {
			return words(d.pick(d.key(store.SortedSet), d.key(store.SortedSet), d.key(store.Set)))
		}))
	}
	weighted := func(d *dice) []string {
		args := inputs(d)
		weights := d.repeat(len(args)-1, len(args)-1, func() []string {
			return words(d.pick("1", "1", "-1", "0", "2", score(d)))
		})
		return join(args, d.maybe(join(words(d.word("weights")), weights)...), d.maybe(d.word("aggregate"), d.word("sum", "min", "max")))
	}
	read := func(query func(*dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(query(d), d.maybe(d.word("withscores"))) }
	}
	stored := func(query func(*dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(words(d.key(store.SortedSet)), query(d)) }
	}
	return []generator{
		{name: "zunion", args: read(weighted)},
		{name: "zinter", args: read(weighted)},
		{name: "zdiff", args: read(inputs)},
		{name: "zdiff", args: read(weighted), rarity: 5},
		{name: "zunionstore", args: stored(weighted)},
		{name: "zinterstore", args: stored(weighted), rarity: 2},
		{name: "zinterstore", args: stored(read(weighted)), rarity: 5},
		{name: "zdiffstore", args: stored(inputs), rarity: 2},
		{name: "zintercard", args: func(d *dice) []string { return join(inputs(d), d.maybe(d.word("limit"), d.integer())) }},
	}
}
