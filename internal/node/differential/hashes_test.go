package differential

import (
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

// orderedHash is a key that stays small, so Redis keeps it in the order of insertion.
const orderedHash = "ordered hash"

func hashGenerators() []generator {
	keyAnd := func(rest func(d *dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(words(d.key(store.Hash)), rest(d)) }
	}
	field := keyAnd(func(d *dice) []string { return d.members(1, 1) })
	fields := keyAnd(func(d *dice) []string { return d.members(1, 5) })
	pairs := keyAnd(func(d *dice) []string { return d.hashPairs(1, 4) })
	whole := func(d *dice) []string { return words(d.pick(d.key(store.Hash), orderedHash)) }
	return []generator{
		{name: "hset", args: pairs},
		{name: "hset", args: func(d *dice) []string { return words(orderedHash, d.between(0, 12), d.integer()) }},
		{name: "hset", rarity: 8, args: keyAnd(func(d *dice) (pairs []string) {
			for _, field := range d.crowd("f") {
				pairs = append(pairs, field, d.between(0, 999))
			}
			return pairs
		})},
		{name: "hmset", args: pairs},
		{name: "hsetnx", args: keyAnd(func(d *dice) []string { return d.hashPairs(1, 1) })},
		{name: "hsetex", args: keyAnd(hSetExArgs)},
		{name: "hincrby", args: keyAnd(func(d *dice) []string { return words(d.member(), d.integer()) })},
		{name: "hincrbyfloat", args: keyAnd(func(d *dice) []string { return words(d.member(), d.float()) })},
		{name: "hdel", args: fields},
		{name: "hdel", args: keyAnd(func(d *dice) []string { return d.members(20, 60) }), rarity: 2},
		{name: "hdel", args: keyAnd(func(d *dice) []string { return d.crowd("f") }), rarity: 4},
		{name: "hdel", args: func(d *dice) []string { return words(orderedHash, d.between(0, 12)) }},
		{name: "hgetdel", args: keyAnd(func(d *dice) []string { return d.fieldsClause(d.members(1, 5), 1) })},
		{name: "hget", args: field},
		{name: "hmget", args: fields},
		{name: "hexists", args: field},
		{name: "hstrlen", args: field},
		{name: "hlen", args: whole},
		{name: "hkeys", args: whole, compare: orderedAt(orderedHash, 1)},
		{name: "hvals", args: whole, compare: orderedAt(orderedHash, 1)},
		{name: "hgetall", args: whole, compare: orderedAt(orderedHash, 2)},
		{name: "hscan", args: keyAnd((*dice).scanArgs), compare: scanned(2, 2)},
		{name: "hrandfield", compare: drawnFrom(hashPopulation), args: keyAnd(func(d *dice) []string {
			return d.maybe(join(words(d.sampleCount()), d.maybe(d.word("withvalues")))...)
		})},
	}
}

func (d *dice) hashPairs(low, high int) []string {
	return d.repeat(low, high, func() []string { return words(d.member(), d.value()) })
}

// fieldsClause announces items in groups of width, now and then with a wrong count.
func (d *dice) fieldsClause(items []string, width int) []string {
	count := strconv.Itoa(len(items) / width)
	if d.oneIn(10) {
		count = d.pick(d.between(-1, 6), d.notInteger())
	}
	return join(words(d.word("fields"), count), items)
}

func hSetExArgs(d *dice) []string {
	option := func() []string { return words(d.word("fnx", "fxx", "keepttl")) }
	return join(d.repeat(0, 2, option), d.fieldsClause(d.hashPairs(1, 3), 2), d.maybe(d.repeat(0, 1, option)...))
}

func hashPopulation(args []string) (command []string, width int, distinct bool) {
	distinct = len(args) < 3 || !strings.HasPrefix(args[2], "-")
	if len(args) > 3 {
		return words("HGETALL", args[1]), 2, distinct
	}
	return words("HKEYS", args[1]), 1, distinct
}

// crowd returns enough numbered members to be on either side of the sizes at which a collection changes its form.
func (d *dice) crowd(prefix string) (members []string) {
	sizes := []int{120, 505, 1100}
	for _, n := range d.Perm(sizes[d.IntN(len(sizes))] + d.IntN(12)) {
		members = append(members, prefix+strconv.Itoa(n))
	}
	return members
}

// sampleCount is never a large negative number, which Redis would try to honour.
func (d *dice) sampleCount() string {
	if d.oneIn(4) {
		return d.pick(d.notInteger(), d.between(-600, 1200), "9223372036854775807", "-9223372036854775808")
	}
	return d.between(-6, 8)
}

// orderedAt is exact for one key, and unordered for the others.
func orderedAt(key string, width int) comparison {
	return comparison{agree: func(x exchange) bool {
		if x.args[1] == key {
			return x.got.equal(x.want)
		}
		return unordered(width).agree(x)
	}}
}
