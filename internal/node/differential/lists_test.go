package differential

import (
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/node/store"
)

func listGenerators() []generator {
	// on puts a list's key before one result of each part.
	on := func(parts ...func(*dice) string) func(*dice) []string { return keyThen(store.List, parts...) }
	other := func(d *dice) string { return d.key(store.List) }
	end := func(d *dice) string { return d.word("left", "right") }
	integer, element := (*dice).integer, listElement
	push := func(d *dice) []string {
		return join(words(other(d)), d.repeat(1, 5, func() []string { return words(element(d)) }))
	}
	pushMany := func(d *dice) []string { return join(words(other(d)), d.members(100, 600)) }
	pop := func(d *dice) []string { return join(words(other(d)), d.maybe(d.integer())) }
	multiPop := multiPopArgs(store.List, "left", "right")
	return []generator{
		{name: "lpush", args: push},
		{name: "rpush", args: push},
		{name: "lpush", args: pushMany, rarity: 8},
		{name: "rpush", args: pushMany, rarity: 8},
		{name: "lpushx", args: push},
		{name: "rpushx", args: push},
		{name: "lpop", args: pop},
		{name: "rpop", args: pop},
		{name: "llen", args: on()},
		{name: "lindex", args: on(farIndex)},
		{name: "lset", args: on(narrowIndex, element)},
		{name: "linsert", args: on(func(d *dice) string { return d.word("before", "after") }, element, element)},
		{name: "lrange", args: on(farIndex, farIndex)},
		{name: "ltrim", args: on(farIndex, farIndex), rarity: 2},
		{name: "lrem", args: on(integer, element)},
		{name: "lpos", args: func(d *dice) []string {
			option := func() []string { return words(d.word("rank", "count", "maxlen"), d.pick(d.integer(), d.between(0, 3))) }
			return join(on(element)(d), d.repeat(0, 3, option))
		}},
		{name: "lmove", args: on(other, end, end)},
		{name: "rpoplpush", args: on(other)},
		{name: "lmpop", args: multiPop},
		{name: "blpop", args: blockingPopArgs(store.List)},
		{name: "brpop", args: blockingPopArgs(store.List)},
		{name: "blmove", args: on(other, end, end, blockTimeout)},
		{name: "brpoplpush", args: on(other, blockTimeout)},
		{name: "blmpop", args: func(d *dice) []string { return join(words(blockTimeout(d)), multiPop(d)) }},
	}
}

// keyThen makes a key of this type, then one word from each part.
func keyThen(kind store.Type, parts ...func(*dice) string) func(*dice) []string {
	return func(d *dice) []string {
		args := words(d.key(kind))
		for _, part := range parts {
			args = append(args, part(d))
		}
		return args
	}
}

// listElement is now and then large enough to fill a chunk.
func listElement(d *dice) string {
	if d.oneIn(15) {
		return strings.Repeat("x", 1500*(1+d.IntN(3)))
	}
	return d.member()
}

// farIndex also reaches the middle of a long collection.
func farIndex(d *dice) string {
	if d.oneIn(6) {
		return d.between(-300, 300)
	}
	return d.integer()
}

// narrowIndex fits 32 bits. Redis's LSET cuts off the others, and overwrites an element where the node refuses.
func narrowIndex(d *dice) string {
	index := farIndex(d)
	if n, err := strconv.ParseInt(index, 10, 64); err == nil && n != int64(int32(n)) {
		return "2147483647"
	}
	return index
}

func blockTimeout(d *dice) string {
	switch {
	case d.oneIn(8):
		return d.pick("x", "", "-1", "nan", " 1", "1e17", "inf", "-inf")
	case d.queued:
		return d.pick("0", "1.5", "100")
	default:
		return d.pick("0.001", "1e-3", "0.0001")
	}
}

func blockingPopArgs(kind store.Type) func(*dice) []string {
	return func(d *dice) []string {
		keys := d.keys(kind, 1, 3)
		for i, key := range keys {
			if _, err := strconv.Atoi(key); err == nil {
				keys[i] += "th" // In a command that is cut short, it would be a long timeout.
			}
		}
		return append(keys, blockTimeout(d))
	}
}

// numberedKeys puts their number, which may be wrong, before keys.
func numberedKeys(d *dice, keys []string) []string {
	if d.oneIn(12) {
		return join(words(d.integer()), keys)
	}
	return join(words(strconv.Itoa(len(keys))), keys)
}

func multiPopArgs(kind store.Type, ends ...string) func(*dice) []string {
	return func(d *dice) []string {
		args := join(numberedKeys(d, d.keys(kind, 1, 3)), words(d.word(ends...)), d.maybe(d.word("count"), d.integer()))
		if d.oneIn(20) {
			args = append(args, "COUNT", "1")
		}
		return args
	}
}
