package differential

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

func sortGenerators() []generator {
	options := func(d *dice) []string {
		return d.repeat(0, 3, func() []string {
			if d.oneIn(3) {
				return words(d.word("limit"), d.integer(), d.integer())
			}
			return words(d.word("asc", "desc", "alpha"))
		})
	}
	plain := func(d *dice) []string {
		return join(words(d.key([]store.Type{store.List, store.Set, store.SortedSet}[d.IntN(3)]), "alpha"), options(d))
	}
	// Patterns are read in the source's own order, which only a list fixes.
	patterned := func(d *dice) []string {
		pattern := func() string {
			return d.pick("#", "nosort", "weight*", "weight*", "w*s->a", "w*s->b", "list*", "w*s->", "weight*->a")
		}
		source := join(words("sorted list"), d.maybe(d.word("by"), pattern()))
		if d.oneIn(3) {
			source = join(words("sorted zset"), d.maybe(d.word("by"), "nosort"))
		}
		return join(source, options(d),
			d.repeat(0, 2, func() []string { return words(d.word("get"), d.pick(pattern(), "string*", "hash*->a")) }))
	}
	weight := func(d *dice) string { return strings.TrimLeft(d.float(), " ") }
	storing := func(sort func(*dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(sort(d), words(d.word("store"), d.key(store.List))) }
	}
	return []generator{
		{name: "rpush", args: func(d *dice) []string { return words("sorted list", d.between(1, 3), d.between(1, 3)) }},
		{name: "zadd", args: func(d *dice) []string { return words("sorted zset", d.between(1, 9), d.between(1, 3)) }},
		{name: "rpush", args: func(d *dice) []string { return words("sorted weights", weight(d)) }},
		{name: "set", args: func(d *dice) []string { return words("weight"+d.between(1, 2), weight(d)) }},
		{name: "hset", args: func(d *dice) []string { return words("w"+d.between(1, 3)+"s", d.pick("a", "b"), d.between(1, 3)) }},
		{name: "lpop", args: func(d *dice) []string { return words("sorted weights", "2") }, rarity: 2},
		{name: "sort", args: func(d *dice) []string { return words("sorted weights") }},
		{name: "sort", args: plain},
		{name: "sort", args: storing(plain)},
		{name: "sort", args: storing(func(d *dice) []string { return join(plain(d), words("by", "nosort")) })},
		{name: "sort", args: patterned},
		{name: "sort", args: storing(patterned)},
		{name: "sort_ro", args: patterned},
		{name: "sort_ro", args: storing(plain), rarity: 10},
	}
}

func sortExemptions() []exemption {
	return []exemption{
		{
			reason:   "Redis 8.8 no longer takes an empty text for 0, nor spaces before a number. Other keys may hold those.",
			commands: "sort sort_ro",
			covers: func(args []string) bool {
				return len(args) > 1 && !strings.HasPrefix(args[1], "sorted") && (len(args) == 2 || args[2] != "alpha")
			},
		},
		{
			reason:   "Where LIMIT cuts equal texts, Redis's choice and order are arbitrary. The node keeps the source's order.",
			commands: "sort sort_ro",
			covers: func(args []string) bool {
				return hasWord(args, "by") && hasWord(args, "alpha") && hasWord(args, "limit")
			},
		},
		{
			reason:   "An unsorted set has no fixed order.",
			commands: "sort",
			covers: func(args []string) bool {
				stores := slices.ContainsFunc(args[:len(args)-1], func(arg string) bool { return strings.EqualFold(arg, "store") })
				return hasWord(args, "by") && !stores && !strings.HasPrefix(args[1], "sorted")
			},
		},
	}
}
