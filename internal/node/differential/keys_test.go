package differential

func keyGenerators() []generator {
	keyOnly := func(d *dice) []string { return words(d.anyKey()) }
	twoKeys := func(d *dice) []string { return words(d.anyKey(), d.anyKey()) }
	someKeys := func(d *dice) []string { return d.repeat(1, 3, func() []string { return keyOnly(d) }) }
	nothing := func(*dice) []string { return nil }
	flushMode := func(d *dice) []string { return d.maybe(d.word("sync", "async")) }
	object := func(subcommand string) func(*dice) []string {
		return func(d *dice) []string { return words(d.word(subcommand), d.anyKey()) }
	}
	seconds, millis := within(clockToleranceMillis/1000), within(clockToleranceMillis)
	return []generator{
		{name: "del", args: someKeys, rarity: 2},
		{name: "unlink", args: someKeys, rarity: 2},
		{name: "exists", args: someKeys},
		{name: "touch", args: someKeys},
		{name: "type", args: keyOnly},
		{name: "keys", args: func(d *dice) []string { return words(d.pattern()) }, compare: unordered(1)},
		{name: "scan", compare: scanned(1, 1), args: func(d *dice) []string {
			return join(d.scanArgs(), d.maybe(d.word("type"), d.word("string", "list", "set", "zset", "hash", "stream")))
		}},
		{name: "randomkey", args: nothing, compare: drawnFrom(func([]string) ([]string, int, bool) { return words("KEYS", "*"), 1, true })},
		{name: "rename", args: twoKeys},
		{name: "renamenx", args: twoKeys},
		{name: "copy", args: func(d *dice) []string {
			return join(twoKeys(d), d.maybe(d.word("db"), databaseIndex(d)), d.maybe(d.word("replace")))
		}},
		{name: "move", args: func(d *dice) []string { return words(d.anyKey(), databaseIndex(d)) }},
		{name: "expire", args: expireArgs("ex")},
		{name: "pexpire", args: expireArgs("px")},
		{name: "expireat", args: expireArgs("exat")},
		{name: "pexpireat", args: expireArgs("pxat")},
		{name: "ttl", args: keyOnly, compare: seconds},
		{name: "pttl", args: keyOnly, compare: millis},
		{name: "expiretime", args: keyOnly, compare: seconds},
		{name: "pexpiretime", args: keyOnly, compare: millis},
		{name: "persist", args: keyOnly},
		// The node has encodings of its own, and shares no values.
		{name: "object", args: object("encoding"), compare: alike(), rarity: 2},
		{name: "object", args: object("refcount"), compare: alike(), rarity: 2},
		{name: "object", args: object("idletime"), compare: seconds, rarity: 2},
		{name: "object", args: object("freq"), rarity: 2},
		{name: "dbsize", args: nothing},
		{name: "flushdb", args: flushMode, rarity: 10},
		{name: "flushall", args: flushMode, rarity: 20},
		{name: "swapdb", args: func(d *dice) []string { return words(databaseIndex(d), databaseIndex(d)) }, rarity: 3},
		{name: "select", args: func(d *dice) []string { return words(databaseIndex(d)) }, rarity: 3},
	}
}

func expireArgs(unit string) func(*dice) []string {
	return func(d *dice) []string {
		condition := func() []string { return words(d.word("nx", "xx", "gt", "lt")) }
		return join(words(d.anyKey(), expiryTime(d, unit)), d.repeat(0, 2, condition))
	}
}

func databaseIndex(d *dice) string {
	if d.oneIn(4) {
		return d.integer()
	}
	return d.between(0, databases-1)
}
