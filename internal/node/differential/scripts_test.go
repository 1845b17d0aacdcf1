package differential

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/lua"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// relays run their arguments as a command, in the ways that a script can.
func relays() []string {
	return words(
		"return redis.call(unpack(ARGV))",
		"return {redis.pcall(unpack(ARGV))}",
		"redis.setresp(3) return redis.call(unpack(ARGV))",
		"#!lua\nredis.call('incr', 'runs') local reply = redis.call(unpack(ARGV)) redis.call('incr', 'ends') return reply",
		"#!lua flags=no-writes,allow-stale\nreturn redis.call(unpack(ARGV))",
	)
}

func (d *dice) library() string {
	flags := d.pick("", "'no-writes'", "'allow-oom', 'allow-cross-slot-keys'")
	return "#!lua name=" + d.pick("a", "b") + "\nredis.register_function{function_name = '" + d.pick("f", "g", "F") +
		"', flags = {" + flags + "}, callback = function(keys, args) return {keys, redis.call(unpack(args))} end}"
}

// relayed returns a number of keys, the keys, and a command whose reply is exact.
func (d *dice) relayed() []string {
	keys := d.keys(store.String, 0, 2)
	command := [][]string{
		{"set", d.key(store.String), d.value()}, {"get", d.key(store.String)}, {"incrbyfloat", d.key(store.String), d.float()},
		{"del", d.anyKey()}, {"rpush", d.key(store.List), d.member()}, {"lrange", d.key(store.List), "0", "-1"},
		{"blpop", d.key(store.List), "0"}, {"hmget", d.key(store.Hash), d.member(), d.member()},
		{"zpopmin", d.key(store.SortedSet), "2"}, {"rename", d.anyKey(), d.anyKey()}, {"select", "1"}, {"nothing"},
	}
	return join(words(strconv.Itoa(len(keys))), keys, command[d.IntN(len(command))])
}

func scriptGenerators() (all []generator) {
	for _, suffix := range []string{"", "_ro"} {
		all = append(all,
			generator{name: "eval" + suffix, args: func(d *dice) []string { return join(words(d.pick(relays()...)), d.relayed()) }},
			generator{name: "evalsha" + suffix, args: func(d *dice) []string {
				return join(words(d.word(lua.Digest([]byte(d.pick(relays()...))))), d.relayed())
			}},
			generator{name: "fcall" + suffix, args: func(d *dice) []string { return join(words(d.pick("f", "g", "G")), d.relayed()) }},
		)
	}
	one := func(name string, rarity int, args func(d *dice) []string) generator {
		return generator{name: name, rarity: rarity, args: args}
	}
	return append(all,
		one("script", 2, func(d *dice) []string { return words(d.word("load"), d.pick(relays()...)) }),
		one("script", 2, func(d *dice) []string { return words(d.word("exists"), lua.Digest([]byte(d.pick(relays()...))), "x") }),
		one("script", 9, func(d *dice) []string { return join(words(d.word("flush", "kill")), d.maybe(d.word("async"))) }),
		one("function", 1, func(d *dice) []string {
			return join(words(d.word("load")), d.maybe(d.word("replace")), words(d.library()))
		}),
		one("function", 4, func(d *dice) []string { return words(d.word("delete"), d.pick("a", "b", "A")) }),
		one("function", 9, func(d *dice) []string { return words(d.word("flush", "kill", "stats")) }),
		generator{name: "function", rarity: 2, compare: sameLibraries(), args: func(d *dice) []string {
			return join(words(d.word("list")), d.maybe(d.word("withcode")), d.maybe(d.word("libraryname"), d.pattern()))
		}},
	)
}

// sameLibraries accepts any order of libraries.
func sameLibraries() comparison {
	sorted := func(v value) []value {
		return slices.SortedFunc(slices.Values(v.items), func(a, b value) int { return strings.Compare(a.String(), b.String()) })
	}
	return comparison{agree: func(x exchange) bool {
		return x.got.sameHeader(x.want) && slices.EqualFunc(sorted(x.got), sorted(x.want), value.equal)
	}}
}

// scriptPair is a connection to a node and one to Redis.
type scriptPair struct{ subject, reference *connection }

func startScriptPair(t *testing.T, protocol resp.Protocol) scriptPair {
	t.Helper()
	t.Parallel()
	return scriptPair{connect(t, startServer(t, testbed.Kind(*subjectFlag)), protocol), connect(t, startServer(t, testbed.Redis), protocol)}
}

// compare fails the test if the replies differ. If they may be any error, it wants one.
func (p scriptPair) compare(anyError bool, args ...string) (want value) {
	got, want := p.subject.do(args...), p.reference.do(args...)
	if anyError && (!got.isError() || !want.isError()) || !anyError && !got.equal(want) {
		p.subject.t.Errorf("%s\n   got %.2000s\n  want %.2000s", strings.Join(args, " "), got, want)
	}
	return want
}

func TestScriptsAgreeWithRedis(t *testing.T) {
	corpus, err := os.ReadFile("testdata/scripts.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
		t.Run("RESP"+strconv.Itoa(int(protocol)), func(t *testing.T) {
			p, lines := startScriptPair(t, protocol), strings.Split(string(corpus), "\n")
			if protocol == resp.RESP3 { // Only conversions depend on it.
				lines = lines[:slices.Index(lines, "-- The sandbox")]
			}
			for _, line := range lines {
				script, anyError := strings.CutPrefix(line, "~ ")
				p.compare(anyError, "EVAL", script, "2", "k1", "k2", "3", "010", "text")
			}
		})
	}
}

func TestHeadersAndRegistrationsAgreeWithRedis(t *testing.T) {
	p := startScriptPair(t, resp.RESP3)
	for _, header := range words("#!lua", "#!lua flags=", "#!lua flags=x", "#!lua  flags=no-writes  flags=allow-oom", "#!lua flags=no-cluster\r",
		"#!lua x=1", "#!js", `#!lua "a`, "#!lua name=a", "#!LUA NAME=b", "#!lua name=a name=b", "#!lua name=a-b", "#!js name=c", "") {
		p.compare(false, "EVAL", header, "0")
		p.compare(false, "EVAL_RO", header+"\nerror('on the second line')", "0")
		p.compare(false, "FUNCTION", "LOAD", header)
		p.compare(false, "FUNCTION", "LOAD", "REPLACE", header+"\nredis.register_function('f', function() end)")
	}
	const body = "function() end"
	for _, args := range words("", "1", "'a', 1", "{}, "+body, "'a-b', "+body, "{function_name = 'a'}", "{callback = "+body+"}", "{function_name = {}}",
		"{callback = 1}", "{x = 1}", "{[true] = 1}", "{flags = 1}", "{flags = {'x'}}", "{description = {}}", "'x', "+body+") redis.register_function('x', "+body,
		"{function_name = 'g', description = 'text', flags = {'no-cluster', 'no-writes'}, callback = function() return KEYS end}") {
		p.compare(false, "FUNCTION", "LOAD", "#!lua name=c\nredis.register_function("+args+")")
	}
	p.compare(false, "FCALL", "g", "0")
	p.compare(false, "FUNCTION", "LIST", "LIBRARYNAME", "c", "WITHCODE")
	for _, code := range words("", "x = 1", "redis.call('ping')", "string.rep('a', 1)", "local x = ('a'):rep(2) .. #{}", "while true do end") {
		p.compare(false, "FUNCTION", "LOAD", "#!lua name=d\n"+code)
	}
	p.compare(true, "FUNCTION", "LOAD", "#!lua name=d\nx x")

	for _, dump := range []string{p.subject.must("FUNCTION", "DUMP").text, p.reference.must("FUNCTION", "DUMP").text} {
		for _, policy := range words("FLUSH", "REPLACE", "junk") {
			p.compare(false, "FUNCTION", "RESTORE", dump, policy)
			p.compare(false, "FUNCTION", "STATS")
		}
		p.compare(true, "FUNCTION", "RESTORE", dump)
		p.compare(false, "FUNCTION", "RESTORE", dump[1:])
	}
}
