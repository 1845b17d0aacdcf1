package differential

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

// generator makes random uses of one command. A command may have several.
type generator struct {
	// name is the command's, in lower case.
	name string
	// args returns the words after the name. The harness sometimes drops the
	// last ones, adds one, or replaces one with junk.
	args func(d *dice) []string
	// compare is exact if left out.
	compare comparison
	// rarity, if set, makes the command that many times less frequent.
	rarity int
}

func families() map[string][]generator {
	return map[string][]generator{
		"strings": stringGenerators(), "keys": keyGenerators(), "dump": dumpGenerators(),
		"hashes": hashGenerators(), "sets": setGenerators(),
		"lists": listGenerators(), "sortedsets": sortedSetGenerators(),
		"bitmaps": bitmapGenerators(), "hyperloglogs": hyperLogLogGenerators(), "geo": geoGenerators(), "sort": sortGenerators(),
		"fieldexpiry": fieldExpiryGenerators(), "streams": streamGenerators(), "scripts": scriptGenerators(),
	}
}

const (
	keysPerType = 3
	databases   = 3
)

// dice is a generator's source of arguments.
type dice struct {
	*rand.Rand
	// queued is true inside MULTI, where no command blocks.
	queued bool
	// entriesAdded is the latest count that XSETID was given.
	entriesAdded int
}

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d *dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// between returns an integer from low to high, both included.
func (d *dice) between(low, high int) string { return strconv.Itoa(low + d.IntN(high-low+1)) }

// maybe returns the words, or half of the time none.
func (d *dice) maybe(words ...string) []string {
	if d.oneIn(2) {
		return nil
	}
	return words
}

// repeat joins from low to high results of some.
func (d *dice) repeat(low, high int, some func() []string) (all []string) {
	for range low + d.IntN(high-low+1) {
		all = append(all, some()...)
	}
	return all
}

// word returns one of the keywords, in any letter case.
func (d *dice) word(keywords ...string) string {
	letters := []byte(strings.ToUpper(d.pick(keywords...)))
	style := d.IntN(3)
	for i, letter := range letters {
		if 'A' <= letter && letter <= 'Z' && (style == 0 || style == 1 && d.oneIn(2)) {
			letters[i] += 'a' - 'A'
		}
	}
	return string(letters)
}

// key returns a key that is likely to be of this type, or missing.
func (d *dice) key(kind store.Type) string {
	if d.oneIn(10) {
		return d.anyKey()
	}
	return kind.String() + d.between(1, keysPerType)
}

// keys returns from low to high results of key.
func (d *dice) keys(kind store.Type, low, high int) []string {
	return d.repeat(low, high, func() []string { return words(d.key(kind)) })
}

func (d *dice) anyKey() string {
	if d.oneIn(10) {
		return d.pick("", "odd \x00\r\n\xff", "7", strings.Repeat("long", 80))
	}
	kinds := []store.Type{store.String, store.List, store.Set, store.SortedSet, store.Hash, store.Stream}
	return kinds[d.IntN(len(kinds))].String() + d.between(1, keysPerType)
}

// member returns an element, field or member, from few enough that they meet.
func (d *dice) member() string {
	if d.oneIn(10) {
		return d.pick("", "A", "ab", "-1", "01", "1.5", "\x00\r\n\xff", strings.Repeat("wide", 40))
	}
	return d.pick("a", "b", "c", "d", "e", "f", "1", "2", "3")
}

// members returns from low to high results of member.
func (d *dice) members(low, high int) []string {
	return d.repeat(low, high, func() []string { return words(d.member()) })
}

// value returns text or a number, to be stored.
func (d *dice) value() string {
	switch d.IntN(5) {
	case 0, 1:
		return d.integer()
	case 2:
		return d.float()
	case 3:
		return d.member()
	default:
		return strings.Join(d.repeat(0, 60, func() []string { return words(d.pick("a", "b", "c")) }), "")
	}
}

// integer is mostly small, and otherwise at a limit or malformed.
func (d *dice) integer() string {
	switch d.IntN(12) {
	case 0:
		return d.notInteger()
	case 1:
		return d.pick("9223372036854775807", "9223372036854775806", "-9223372036854775808", "-9223372036854775807",
			"2147483647", "2147483648", "-2147483648", "-2147483649", "4294967296")
	default:
		return d.between(-6, 8)
	}
}

func (d *dice) notInteger() string {
	return d.pick("", "x", "1.0", "+1", "01", "-0", " 1", "1 ", "1e2", "0x1", "-", "9223372036854775808", "-9223372036854775809")
}

// float is mostly short, and otherwise at a limit or malformed.
func (d *dice) float() string {
	switch d.IntN(10) {
	case 0:
		return d.pick("x", "nan", " 1", "1 ", "1e", ".", "1_0", "1.2.3", "--1", "1e+-2", "0x", "1e99999", "1e-99999")
	case 1:
		return d.pick("inf", "-inf", "+Infinity", "-0", "0.0", ".5", "5.", "+3", "1E3", "1e-7", "0x1.8p1", "0X10", "1e17", "1e308")
	case 2, 3:
		return d.between(-4, 4)
	default:
		return d.between(-20, 20) + "." + d.between(0, 99)
	}
}

func (d *dice) pattern() string {
	return d.pick("*", "*", "", "?", "[a-c]", "[^a]*", "*1", "s*", "*s[eh]*", "\\a", "a*", "[", "*\xff")
}

// scanArgs returns a cursor that starts a scan or is invalid, then MATCH and COUNT.
func (d *dice) scanArgs() []string {
	cursor := "0"
	if d.oneIn(15) {
		cursor = d.pick("x", "1.5", "0 ", "18446744073709551616")
	}
	return join(words(cursor), d.maybe(d.word("match"), d.pattern()), d.maybe(d.word("count"), d.pick("1", "3", "100", d.integer())))
}

// spoil damages a command now and then. It adds no number, which could be a short expiry or a long timeout.
func (d *dice) spoil(args []string) []string {
	switch d.IntN(40) {
	case 0:
		return args[:d.IntN(len(args)+1)]
	case 1:
		return append(args, "junk")
	case 2:
		if len(args) > 0 {
			args[d.IntN(len(args))] = "junk"
		}
	}
	return args
}

func words(each ...string) []string { return each }

func join(parts ...[]string) []string { return slices.Concat(parts...) }
