package differential

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/node/store"
)

func streamGenerators() []generator {
	on := func(parts ...func(*dice) string) func(*dice) []string { return keyThen(store.Stream, parts...) }
	withIDs := func(first func(*dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(first(d), streamIDs(d)) }
	}
	between := func(first, second func(*dice) string) func(*dice) []string {
		return func(d *dice) []string { return join(on(first, second)(d), d.maybe(d.word("count"), d.integer())) }
	}
	sub := func(name string, rest func(*dice) []string) func(*dice) []string {
		return func(d *dice) []string { return join(words(d.word(name)), rest(d)) }
	}
	add := func(d *dice) []string { return join(on(newStreamID)(d), streamFields(d)) }
	return []generator{
		{name: "xadd", args: add}, {name: "xadd", args: add}, {name: "xadd", args: add}, {name: "xadd", args: add},
		{name: "xadd", args: func(d *dice) []string {
			return join(on()(d), d.maybe(d.word("nomkstream")), trimArgs(d), words(newStreamID(d)), streamFields(d))
		}},
		{name: "xadd", compare: addedNow(), rarity: 8, args: func(d *dice) []string { return join(on()(d), words("*"), streamFields(d)) }},
		{name: "xtrim", args: func(d *dice) []string { return join(on()(d), trimArgs(d)) }, rarity: 2},
		{name: "xdel", args: withIDs(on())},
		{name: "xlen", args: on(), rarity: 2},
		{name: "xrange", args: between(lowBound, highBound)},
		{name: "xrevrange", args: between(highBound, lowBound)},
		{name: "xsetid", args: setIDArgs, rarity: 2},
		{name: "xread", args: readArgs(false)},
		{name: "xreadgroup", args: readArgs(true)}, {name: "xreadgroup", args: readArgs(true)},
		{name: "xack", args: withIDs(on(groupName))},
		{name: "xclaim", args: claimArgs},
		{name: "xautoclaim", args: func(d *dice) []string {
			return join(on(groupName, consumerName, minIdle, lowBound)(d), d.maybe(d.word("count"), d.integer()), d.maybe(d.word("justid")))
		}},
		{name: "xpending", args: on(groupName), rarity: 2},
		{name: "xpending", compare: sameReport(), args: func(d *dice) []string {
			span := words(lowBound(d), highBound(d), d.integer())
			return join(on(groupName)(d), d.maybe(d.word("idle"), minIdle(d)), span, d.maybe(consumerName(d)))
		}},
		{name: "xgroup", args: sub("create", func(d *dice) []string { return join(groupPlaceArgs(d), d.maybe(d.word("mkstream"))) })},
		{name: "xgroup", args: sub("setid", groupPlaceArgs), rarity: 2},
		{name: "xgroup", args: sub("destroy", on(groupName)), rarity: 5},
		{name: "xgroup", args: sub("createconsumer", on(groupName, consumerName)), rarity: 3},
		{name: "xgroup", args: sub("delconsumer", on(groupName, consumerName)), rarity: 3},
		{name: "xinfo", args: sub("groups", on())},
		{name: "xinfo", args: sub("consumers", on(groupName)), compare: sameReport()},
		{name: "xinfo", compare: sameReport(), args: sub("stream", func(d *dice) []string {
			return join(on()(d), d.maybe(join(words(d.word("full")), d.maybe(d.word("count"), d.integer()))...))
		})},
	}
}

// populateStream leaves a stream with entries, of which a group has read some.
func populateStream(d *dice) (calls []call) {
	key := d.key(store.Stream)
	for range 4 {
		calls = append(calls, exactly(join(words("XADD", key, "2-*"), streamFields(d))...))
	}
	return append(calls, exactly("XGROUP", "CREATE", key, "g", "0"), exactly("XREADGROUP", "GROUP", "g", "ann", "COUNT", "2", "STREAMS", key, ">"))
}

const highest = "18446744073709551615"

// streamID is mostly one that an entry is likely to have.
func streamID(d *dice) string {
	switch d.IntN(16) {
	case 0:
		return d.pick("", "x", "-", "+", "-1", "1-", "1-2-3", "1-x", "1.5", "1-*", "$", ">", "18446744073709551616", "1 ", strings.Repeat("0", 128))
	case 1:
		return d.pick("0", "0-0", "0-1", "02-01", "+2-+1", " 2- 3", "1-"+highest, "2-"+highest, highest, highest+"-"+highest)
	case 2:
		return d.between(0, 3)
	case 3:
		return d.between(1, 3) + "-" + d.between(0, 3)
	default:
		return "2-" + d.between(0, 4+d.IntN(20))
	}
}

func streamIDs(d *dice) []string {
	return d.repeat(1, 4, func() []string { return words(streamID(d)) })
}

func newStreamID(d *dice) string {
	if d.oneIn(10) {
		return d.pick("0-*", "1-*", "*-*", "-*", "2-1-*", "0-0", "1", "x", "2-"+d.between(0, 20))
	}
	if d.oneIn(200) {
		return d.pick("3-*", "2-"+highest, highest+"-"+highest)
	}
	return "2-*"
}

func streamFields(d *dice) []string {
	if d.oneIn(4) {
		return d.repeat(1, 3, func() []string { return words(d.member(), d.value()) })
	}
	return words("f", d.value())
}

func lowBound(d *dice) string { return d.pick("-", "-", streamID(d), "("+streamID(d)) }

func highBound(d *dice) string { return d.pick("+", "+", streamID(d), "("+streamID(d)) }

func groupName(d *dice) string { return d.pick("g", "g", "g", "g", "streams") }

func consumerName(d *dice) string { return d.pick("ann", "ann", "bob", "") }

// minIdle is either nothing or far longer than a test. Only XCLAIM can make an entry that idle.
func minIdle(d *dice) string {
	return d.pick("0", "0", "0", "-1", "1000000", "1000000", d.notInteger())
}

func trimArgs(d *dice) []string {
	strategy := func() []string {
		mode := d.maybe(d.pick("~", "~", "="))
		if d.oneIn(2) {
			return join(words(d.word("minid")), mode, words(streamID(d)))
		}
		return join(words(d.word("maxlen")), mode, words(d.pick(d.integer(), d.between(4, 20))))
	}
	args := strategy()
	if d.oneIn(15) {
		args = d.repeat(0, 2, strategy)
	}
	if d.oneIn(4) {
		args = append(args, d.word("limit"), d.integer())
	}
	return args
}

// setIDArgs never lowers the count of entries, which in Redis would leave a group with a negative lag.
func setIDArgs(d *dice) []string {
	d.entriesAdded += 1000
	id := d.pick("2-"+d.between(0, 20), "2-"+d.between(0, 20), "1", "0", "x", "+")
	return join(words(d.key(store.Stream), id),
		d.maybe(d.word("entriesadded"), d.pick(strconv.Itoa(d.entriesAdded), "-1", "x")), d.maybe(d.word("maxdeletedid"), streamID(d)))
}

// groupPlaceArgs overstates what a group has read only at the stream's end. From elsewhere Redis
// would count on past the entries that were ever added, which its own replicas do not follow.
func groupPlaceArgs(d *dice) []string {
	id, read := d.pick("0", "$", streamID(d)), d.pick("0", "0", "-1", "-2", d.notInteger())
	if id == "$" {
		read = d.integer()
	}
	return join(words(d.key(store.Stream), groupName(d), id), d.maybe(d.word("entriesread"), read))
}

func readArgs(grouped bool) func(*dice) []string {
	return func(d *dice) (args []string) {
		if grouped != d.oneIn(30) {
			args = words(d.word("group"), groupName(d), consumerName(d))
		}
		args = join(args, d.maybe(d.word("count"), d.integer()))
		if d.oneIn(6) {
			args = append(args, d.word("block"), d.pick("1", "1", "-1", "0.5", "x", "9223372036854775807"))
		}
		if d.oneIn(8) {
			args = append(args, d.word("noack"))
		}
		keys := d.keys(store.Stream, 1, 1+d.IntN(3))
		args = join(args, words(d.word("streams")), keys)
		for range keys {
			if grouped {
				args = append(args, d.pick(">", ">", ">", "0", streamID(d)))
			} else {
				args = append(args, d.pick("$", "0", streamID(d), streamID(d)))
			}
		}
		return args
	}
}

func claimArgs(d *dice) []string {
	option := func() []string {
		switch d.IntN(7) {
		case 0:
			return words(d.word("idle"), d.pick("0", "5000000", "-5000000", "9223372036854775807", "x"))
		case 1:
			return words(d.word("time"), d.pick("1000", "-5", "4000000000000", "x"))
		case 2:
			return words(d.word("retrycount"), d.pick(d.between(-1, 9), d.notInteger()))
		case 3:
			return words(d.word("lastid"), streamID(d))
		default:
			return words(d.word("force", "justid"))
		}
	}
	return join(keyThen(store.Stream, groupName, consumerName, minIdle)(d), streamIDs(d), d.repeat(0, 3, option))
}

// addedNow accepts IDs from each server's own clock, and then deletes the stream, which they have made differ.
func addedNow() comparison {
	return comparison{followsUp: true, agree: func(x exchange) bool {
		millis, _, _ := strings.Cut(x.got.text, "-")
		return x.subject.do("DEL", x.args[1]).equal(x.reference.do("DEL", x.args[1])) &&
			(x.got.equal(x.want) || closeTimes(millis, strconv.FormatInt(time.Now().UnixMilli(), 10), clockToleranceMillis))
	}}
}

// sameReport compares replies of XINFO and XPENDING, with some leeway for their times.
func sameReport() comparison {
	return comparison{agree: func(x exchange) bool {
		got, want := reportOf(x.got), reportOf(x.want)
		if strings.EqualFold(x.args[0], "xpending") && len(x.args) > 3 {
			got, want = pendingReport(x.got), pendingReport(x.want)
		}
		return slices.EqualFunc(got, want, func(a, b reportItem) bool {
			return a == b || a.isTime && b.isTime && closeTimes(a.text, b.text, clockToleranceMillis)
		})
	}}
}

type reportItem struct {
	text   string
	isTime bool
}

// reportOf flattens a reply of XINFO. It leaves out the fields that came after Redis 7.2, and the shape of Redis's index.
func reportOf(v value) (items []reportItem) {
	if len(v.items) == 0 || v.items[0].kind != '$' {
		items = append(items, reportItem{text: string(v.kind) + v.line})
		for _, item := range v.items {
			items = append(items, reportOf(item)...)
		}
		return items
	}
	items = append(items, reportItem{text: string(v.kind)})
	for field := range slices.Chunk(v.items, 2) {
		name, content := field[0].text, field[len(field)-1]
		switch name {
		case "radix-tree-keys", "radix-tree-nodes", "nacked-count",
			"idmp-duration", "idmp-maxsize", "pids-tracked", "iids-tracked", "iids-added", "iids-duplicates":
			continue
		}
		switch items = append(items, reportItem{text: name}); {
		case slices.Contains(words("idle", "inactive", "seen-time", "active-time"), name):
			items = append(items, reportItem{content.text, true})
		case name == "pending" && content.isAggregate():
			items = append(items, pendingReport(content)...)
		case name == "groups" || name == "consumers":
			items = append(items, reportOf(content)...)
		default:
			items = append(items, reportItem{text: content.String()})
		}
	}
	return items
}

// pendingReport flattens a list of pending entries, each of which ends with a time and a count.
func pendingReport(list value) []reportItem {
	items := []reportItem{{text: string(list.kind) + list.line}}
	for _, row := range list.items {
		for i, cell := range row.items {
			if i == len(row.items)-2 {
				items = append(items, reportItem{cell.text, true})
			} else {
				items = append(items, reportItem{text: cell.String()})
			}
		}
	}
	return items
}

// streamContent picks from XINFO STREAM FULL what Redis replicates. That leaves
// out times, delivery counts, and consumers that have nothing pending.
func streamContent(v value) string {
	var kept []string
	for field := range slices.Chunk(v.items, 2) {
		switch name, content := field[0].text, field[1]; name {
		case "length", "last-generated-id", "max-deleted-entry-id", "entries-added", "recorded-first-entry-id", "entries",
			"name", "last-delivered-id", "entries-read", "lag":
			kept = append(kept, name+"="+content.String())
		case "groups":
			for _, group := range content.items {
				kept = append(kept, streamContent(group))
			}
		case "pending":
			for _, row := range content.items {
				kept = append(kept, row.items[0].String()+row.items[1].String())
			}
		}
	}
	return strings.Join(kept, " ")
}

func streamBlockingScripts() map[string]string {
	const group = "XGROUP CREATE k g $ MKSTREAM;"
	const waits = group + "a waits XREADGROUP GROUP g ann BLOCK 0 STREAMS k >;"
	return map[string]string{
		"every reader of a stream": "XADD k 1 f 1; a waits XREAD BLOCK 0 STREAMS j k $ $; b waits XREAD COUNT 1 BLOCK 0 STREAMS k 1;" +
			"c waits XREAD BLOCK 0 STREAMS k 5; MULTI; XADD k 2 f 2; XADD k 3 f 3; XADD j 1 f 4; EXEC; a reads 1; b reads 1; XADD k 6 f 6; c reads 1",
		"a reader outlasts its stream": "XADD k 5 f 1; a waits XREAD BLOCK 0 STREAMS k $; DEL k; SET k v; FLUSHALL; XADD k 4 f 2;" +
			"MULTI; XADD k 6 f 3; XDEL k 6; EXEC; XADD k 7 f 4; a reads 1",
		"a stream arrives whole": "a waits XREAD BLOCK 0 STREAMS k $; XADD j 1 f 1; RENAME j k; a reads 1;" +
			"a waits XREAD BLOCK 0 STREAMS k $; SELECT 1; XADD k 2 f 2; SWAPDB 0 1; a reads 1",
		"consumers take turns": waits + "b waits XREADGROUP GROUP g bob NOACK BLOCK 0 STREAMS k >; c waits XREAD BLOCK 0 STREAMS k $;" +
			"XADD k 1 f 1; a reads 1; c reads 1; XADD k 2 f 2; b reads 1; XINFO GROUPS k",
		"a consumer is removed": waits + "XGROUP DELCONSUMER k g ann; XADD k 1 f 1; a reads 1; XPENDING k g",
		"a stream's timeouts": group + "a sends XREAD BLOCK 5 STREAMS k $ | XREADGROUP GROUP g ann BLOCK 5 STREAMS k > |" +
			"XREADGROUP GROUP g ann BLOCK 0 STREAMS k 0; a reads 3",
		"a group is destroyed": waits + "XGROUP CREATE k h $; b waits XREADGROUP GROUP h bob BLOCK 0 STREAMS k >; XGROUP DESTROY k g; a reads 1;" +
			"XADD k 1 f 1; b reads 1",
		"a group's key goes": waits + "DEL k; a reads 1;" + waits + "FLUSHDB; a reads 1;" + waits + "RENAME k j; a reads 1;" +
			waits + "SWAPDB 0 1; a reads 1;" + waits + "SET k v; a reads 1",
	}
}
