package differential

import (
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

func stringGenerators() []generator {
	key := func(d *dice) string { return d.key(store.String) }
	keyOnly := func(d *dice) []string { return words(key(d)) }
	keyValue := func(d *dice) []string { return words(key(d), d.value()) }
	keyInteger := func(d *dice) []string { return words(key(d), d.integer()) }
	keyRange := func(d *dice) []string { return words(key(d), d.integer(), d.integer()) }
	pairs := func(d *dice) []string { return d.repeat(1, 3, func() []string { return keyValue(d) }) }
	return []generator{
		{name: "get", args: keyOnly},
		{name: "set", args: keyValue},
		{name: "set", args: func(d *dice) []string { return join(keyValue(d), stringOptions(d, 1, "nx", "xx", "get", "keepttl")) }},
		{name: "set", args: func(d *dice) []string {
			return join(keyValue(d), stringOptions(d, 4, "nx", "xx", "get", "keepttl", "persist"))
		}},
		{name: "set", args: func(d *dice) []string {
			return join(words(key(d), d.member(), d.word("ifeq", "ifne"), d.member()), d.maybe(stringOptions(d, 1, "get", "keepttl", "nx")...))
		}},
		{name: "msetex", args: func(d *dice) []string {
			// A time in the past would leave expired keys that the harness does not know of.
			given := pairs(d)
			expiry := d.pick("ex 0", "px x", "ex 10000"+d.between(100_000, 999_999), "pxat 4000000000001", "keepttl", "")
			return join(words(d.pick(strconv.Itoa(len(given)/2), d.pick("1", "0", "4", "x"))), given, d.maybe(d.word("nx", "xx")), strings.Fields(expiry))
		}},
		{name: "setnx", args: keyValue},
		{name: "setex", args: func(d *dice) []string { return words(key(d), expiryTime(d, "ex"), d.value()) }},
		{name: "psetex", args: func(d *dice) []string { return words(key(d), expiryTime(d, "px"), d.value()) }},
		{name: "getset", args: keyValue},
		{name: "getdel", args: keyOnly},
		{name: "getex", args: func(d *dice) []string {
			return join(keyOnly(d), d.maybe(stringOptions(d, 2, "persist", "persist", d.pick("persist", "nx", "get", "keepttl"))...))
		}},
		{name: "mget", args: func(d *dice) []string { return d.keys(store.String, 1, 4) }},
		{name: "mset", args: pairs},
		{name: "msetnx", args: pairs},
		{name: "append", args: keyValue},
		{name: "strlen", args: keyOnly},
		{name: "getrange", args: keyRange},
		{name: "substr", args: keyRange},
		{name: "setrange", args: func(d *dice) []string { return words(key(d), d.pick(d.integer(), d.between(0, 300)), d.value()) }},
		{name: "incr", args: keyOnly},
		{name: "decr", args: keyOnly},
		{name: "incrby", args: keyInteger},
		{name: "decrby", args: keyInteger},
		{name: "incrbyfloat", args: func(d *dice) []string { return words(key(d), d.float()) }},
		{name: "incrbyfloat", args: func(d *dice) []string { return words(key(d), longDouble(d)) }},
		{name: "lcs", args: func(d *dice) []string {
			return join(d.keys(store.String, 2, 2), d.maybe(d.word("idx", "idx", "len")), d.maybe(d.word("minmatchlen"), d.integer()),
				d.maybe(d.word("withmatchlen", "withmatchlen", "withmatchlen", "len")))
		}},
	}
}

// stringOptions mixes flags and expiry times, which may repeat or conflict.
func stringOptions(d *dice, most int, flags ...string) []string {
	return d.repeat(1, most, func() []string {
		if d.oneIn(3) {
			unit := d.pick("ex", "px", "exat", "pxat")
			return words(d.word(unit), expiryTime(d, unit))
		}
		return words(d.word(flags...))
	})
}

// expiryTime is invalid, long past or far ahead. Relative times almost never
// come close to each other, since the clock would then decide GT and LT.
func expiryTime(d *dice, unit string) string {
	absolute, millis := strings.HasSuffix(unit, "at"), strings.HasPrefix(unit, "p")
	var seconds int64
	switch n := d.IntN(12); {
	case n == 0:
		return d.notInteger()
	case n == 1:
		return d.pick("0", "-1", "-100000", "9223372036854775307", "-9223372036854775808", "-9223372036854776")
	case n == 2 && absolute:
		return d.pick("1", "1000000000", "9223372036854775", "9223372036854776")
	case n == 2 && !millis:
		return d.pick("9223372036854775", "9223372036854776")
	case absolute:
		seconds = 4_000_000_000 + d.Int64N(4)
	default:
		seconds = 10_000_000_000 + d.Int64N(1_000_000_000_000)
	}
	if millis {
		return strconv.FormatInt(seconds, 10) + d.pick("000", "499", "500")
	}
	return strconv.FormatInt(seconds, 10)
}

// longDouble needs more digits or range than a float64 has.
func longDouble(d *dice) string {
	if d.oneIn(5) {
		return d.pick("1.1e4932", "-1.1e4932", "1.2e4932", "1e-4950", "1e-4951", "2e-4951", "0e99999999999999999999", "-1e-18",
			"0x1p-16445", "0x1p-16446", "0x1.8p-16446", "0xffffffffffffffff.8", "0x.p1", "1e5p2", "", "+", "+-1", "1\x00", "infx")
	}
	return d.pick("", "-") + strconv.FormatUint(d.Uint64(), 10) + "." + d.between(0, 99999) + "e" + d.between(-40, 5)
}
