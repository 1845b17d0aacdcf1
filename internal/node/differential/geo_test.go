package differential

import (
	"math"
	"slices"
	"strconv"

	"github.com/picket-ha/picket/internal/node/store"
)

func geoGenerators() []generator {
	keyAnd := func(rest func(d *dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(words(d.mapKey()), rest(d)) }
	}
	members := func(d *dice) []string {
		return join(words(d.pick(d.mapKey(), d.key(store.SortedSet))), d.members(0, 3))
	}
	aroundPoint := keyAnd(func(d *dice) []string { return join(d.point(), d.lengths(1), d.geoOptions()) })
	aroundMember := keyAnd(func(d *dice) []string { return join(d.members(1, 1), d.lengths(1), d.geoOptions()) })
	storing := func(search func(*dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(search(d), words(d.word("store"), d.mapKey())) }
	}
	search := keyAnd(func(d *dice) []string {
		from := func() []string {
			if d.oneIn(2) {
				return words(d.word("frommember"), d.member())
			}
			return join(words(d.word("fromlonlat")), d.point())
		}
		by := func() []string {
			if d.oneIn(2) {
				return join(words(d.word("byradius")), d.lengths(1))
			}
			return join(words(d.word("bybox")), d.lengths(2))
		}
		if d.oneIn(10) {
			return join(d.repeat(0, 2, by), d.geoOptions(), d.repeat(0, 2, from))
		}
		return join(from(), by(), d.geoOptions())
	})
	return []generator{
		{name: "geoadd", args: keyAnd(func(d *dice) []string {
			return join(d.repeat(0, 2, func() []string { return d.maybe(d.word("nx", "xx", "ch")) }),
				d.repeat(1, 6, func() []string { return append(d.point(), d.member()) }))
		})},
		{name: "geoadd", rarity: 3, args: keyAnd(func(d *dice) (places []string) {
			for _, member := range d.crowd("p")[:120] {
				places = append(places, d.degrees(10), d.degrees(45), member)
			}
			return places
		})},
		{name: "set", rarity: 4, args: func(*dice) []string { return words("map of another type", "") }},
		{name: "geopos", args: members, compare: sameNumbers()},
		{name: "geohash", args: members},
		{name: "geodist", args: keyAnd(func(d *dice) []string { return join(d.members(2, 2), d.maybe(d.lengths(0)...)) })},
		{name: "georadius", args: aroundPoint, compare: sameNumbers()},
		{name: "georadius", args: storing(aroundPoint), compare: sameNumbers()},
		{name: "georadius_ro", args: aroundPoint, compare: sameNumbers()},
		{name: "georadius_ro", args: storing(aroundPoint), rarity: 10, compare: sameNumbers()},
		{name: "georadiusbymember", args: aroundMember, compare: sameNumbers()},
		{name: "georadiusbymember", args: storing(aroundMember), compare: sameNumbers()},
		{name: "georadiusbymember_ro", args: aroundMember, compare: sameNumbers()},
		{name: "geosearch", args: search, compare: sameNumbers()},
		{name: "geosearchstore", args: keyAnd(search)},
		{name: "geosearchstore", compare: storedDistances(1), args: func(d *dice) []string {
			return join(words("distances"), search(d), words(d.word("storedist")))
		}},
		{name: "georadius", compare: storedDistances(-1), args: func(d *dice) []string {
			return join(aroundPoint(d), words(d.word("storedist"), "distances"))
		}},
	}
}

// mapKey is no ordinary sorted set, whose members would all be at one place, and tie.
func (d *dice) mapKey() string {
	if d.oneIn(20) {
		return d.pick("missing", "map of another type")
	}
	return "map" + d.between(1, 3)
}

// degrees is within two of the middle.
func (d *dice) degrees(middle float64) string {
	return strconv.FormatFloat(middle+4*d.Float64()-2, 'f', 7, 64)
}

func (d *dice) point() []string {
	if d.oneIn(40) {
		return words(d.pick("180.1", "-inf", "x"), d.pick("85.06", "1", ""))
	}
	return words(d.degrees(10), d.degrees(45))
}

// lengths returns some sizes and their unit.
func (d *dice) lengths(count int) []string {
	return append(d.repeat(count, count, func() []string {
		if d.oneIn(30) {
			return words(d.pick("0", "-1", "x"))
		}
		return words(d.between(1, 400) + ".5")
	}), d.word("km", "km", "km", "km", "km", "mi", "mi", d.pick("m", "ft", "yd")))
}

func (d *dice) geoOptions() []string {
	return d.repeat(0, 3, func() []string {
		if d.oneIn(3) {
			return join(words(d.word("count"), d.pick(d.between(1, 9), d.integer())), d.maybe(d.word("any")))
		}
		return words(d.word("asc", "desc", "asc", "desc", "withdist", "withhash", "withcoord"))
	})
}

// sameNumbers lets a number be printed with more digits than it needs.
func sameNumbers() comparison {
	return comparison{agree: func(x exchange) bool {
		return sameShape(x.got, x.want) && closeNumbers(x.got.leaves(), x.want.leaves(), 0)
	}}
}

func closeNumbers(got, want []string, share float64) bool {
	return slices.EqualFunc(got, want, func(got, want string) bool {
		a, errA := strconv.ParseFloat(got, 64)
		b, errB := strconv.ParseFloat(want, 64)
		return got == want || errA == nil && errB == nil && math.Abs(a-b) <= share*math.Abs(b)
	})
}

// storedDistances allows for the last bits of a sine, and then deletes the result.
// keyAt is the place of its key, from the end if it is negative.
func storedDistances(keyAt int) comparison {
	return comparison{followsUp: true, agree: func(x exchange) bool {
		key := x.args[(keyAt+len(x.args))%len(x.args)]
		take := func(c *connection) []string {
			return c.pipeline(words("ZRANGE", key, "0", "-1", "WITHSCORES"), words("DEL", key))[0].leaves()
		}
		return sameNumbers().agree(x) && closeNumbers(take(x.subject), take(x.reference), 1e-12)
	}}
}
