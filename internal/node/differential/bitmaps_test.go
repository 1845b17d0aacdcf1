package differential

import (
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

func bitmapGenerators() []generator {
	key := func(d *dice) string { return d.key(store.String) }
	part := func(d *dice) []string {
		index := func() string { return d.pick(d.integer(), d.between(-300, 300)) }
		return words(index(), index(), d.word("bit", "byte"))[:d.IntN(4)]
	}
	return []generator{
		{name: "setbit", args: func(d *dice) []string { return words(key(d), d.bitOffset(), d.bit()) }},
		{name: "getbit", args: func(d *dice) []string { return words(key(d), d.pick(d.bitOffset(), d.integer())) }},
		{name: "set", rarity: 2, args: func(d *dice) []string {
			return words(key(d), strings.Repeat(d.pick("\xff", "\x00"), d.IntN(40))+d.pick("", "\xf0", "\x0f"))
		}},
		{name: "bitcount", args: func(d *dice) []string { return join(words(key(d)), part(d)) }},
		{name: "bitpos", args: func(d *dice) []string { return join(words(key(d), d.bit()), part(d)) }},
		{name: "bitop", args: func(d *dice) []string {
			return join(words(d.word("and", "or", "xor", "not", "diff", "diff1", "andor", "one")), d.keys(store.String, 2, 4))
		}},
		{name: "bitfield", args: func(d *dice) []string { return join(words(key(d)), d.bitFieldSteps(4, "wrap", "sat")) }},
		{name: "bitfield", args: func(d *dice) []string {
			// One write must succeed. Otherwise Redis grows the string and does not tell its replicas.
			return join(words(key(d), "incrby", "u1", "0", "0", "overflow", "fail"), d.bitFieldSteps(4, "sat", "fail"))
		}},
		{name: "bitfield_ro", args: func(d *dice) []string {
			return join(words(key(d), d.word("get")), d.bitField(), d.bitFieldSteps(1, "fail"))
		}},
	}
}

func (d *dice) bit() string {
	if d.oneIn(10) {
		return d.integer()
	}
	return d.between(0, 1)
}

func (d *dice) bitOffset() string {
	if d.oneIn(15) {
		return d.pick(d.notInteger(), "-1", "4294967296", "9223372036854775807")
	}
	return d.between(0, 300)
}

func (d *dice) bitField() []string {
	kind := d.pick("i", "u") + d.pick(d.between(1, 8), d.between(1, 63), "63")
	if d.oneIn(8) {
		kind = d.pick("i64", "i64", "i64", "i64", "u64", "i65", "u0", "I8", "8", "iu8", "")
	}
	return words(kind, d.pick(d.bitOffset(), "0", "#"+d.between(0, 4)))
}

func (d *dice) bitFieldSteps(most int, overflows ...string) []string {
	return d.repeat(0, most, func() []string {
		// Redis's own sums overflow for the lowest numbers.
		operand := d.pick(d.between(-300, 300), d.between(-9, 9), d.pick("9223372036854775807", "-4611686018427387904", "4294967296", "x"))
		switch d.IntN(4) {
		case 0:
			return words(d.word("overflow"), d.word(overflows...))
		case 1:
			return join(words(d.word("get")), d.bitField())
		default:
			return join(words(d.word("set", "incrby")), d.bitField(), words(operand))
		}
	})
}
