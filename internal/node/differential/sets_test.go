package differential

import (
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

// orderedSet is a key that stays small, so Redis keeps it in ascending order or in that of insertion.
const orderedSet = "ordered set"

func setGenerators() []generator {
	keyAnd := func(rest func(d *dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(words(d.key(store.Set)), rest(d)) }
	}
	members := keyAnd(func(d *dice) []string { return d.members(1, 5) })
	integers := keyAnd(func(d *dice) []string { return d.repeat(1, 5, func() []string { return words(d.integer()) }) })
	crowd := keyAnd(func(d *dice) []string { return d.crowd(d.pick("", "", "m")) })
	count := keyAnd(func(d *dice) []string { return d.maybe(d.sampleCount()) })
	ordered := func(d *dice) []string { return words(orderedSet, d.integer()) }
	whole := func(d *dice) []string { return words(d.pick(d.key(store.Set), orderedSet)) }
	operands := func(d *dice) []string { return d.keys(store.Set, 1, 5) }
	return []generator{
		{name: "sadd", args: members},
		{name: "sadd", args: integers},
		{name: "sadd", args: crowd, rarity: 4},
		{name: "sadd", args: ordered},
		{name: "srem", args: members},
		{name: "srem", args: integers},
		{name: "srem", args: crowd, rarity: 4},
		{name: "srem", args: ordered},
		{name: "smove", args: keyAnd(func(d *dice) []string { return words(d.key(store.Set), d.member()) })},
		{name: "spop", args: count, compare: poppedFromSet()},
		{name: "scard", args: whole},
		{name: "sismember", args: keyAnd(func(d *dice) []string { return words(d.pick(d.member(), d.integer())) })},
		{name: "smismember", args: members},
		{name: "smembers", args: whole, compare: orderedAt(orderedSet, 1)},
		{name: "srandmember", args: count, compare: drawnFrom(setPopulation)},
		{name: "sscan", args: keyAnd((*dice).scanArgs), compare: scanned(2, 1)},
		{name: "sinter", args: operands, compare: unordered(1)},
		{name: "sunion", args: operands, compare: unordered(1)},
		{name: "sdiff", args: operands, compare: unordered(1)},
		{name: "sintercard", args: sInterCardArgs},
		{name: "sinterstore", args: keyAnd(operands)},
		{name: "sunionstore", args: keyAnd(operands)},
		{name: "sdiffstore", args: keyAnd(operands)},
	}
}

func sInterCardArgs(d *dice) []string {
	keys := d.keys(store.Set, 1, 3)
	count := strconv.Itoa(len(keys))
	if d.oneIn(8) {
		count = d.integer()
	}
	return join(words(count), keys, d.repeat(0, 2, func() []string { return words(d.word("limit"), d.integer()) }))
}

func setPopulation(args []string) (command []string, width int, distinct bool) {
	return words("SMEMBERS", args[1]), 1, len(args) < 3 || !strings.HasPrefix(args[2], "-")
}
