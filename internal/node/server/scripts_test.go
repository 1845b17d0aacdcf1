package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func wantFailure(t *testing.T, node *testbed.Server, text string, args ...any) {
	t.Helper()
	if err := node.Client().Do(t.Context(), args...).Err(); !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("%.200v: got %.200v, want an error with %q", args, err, text)
	}
}

// awaitBusy returns a connection that has been told that a script is running.
func awaitBusy(t *testing.T, node *testbed.Server) *wire {
	t.Helper()
	w := openWire(t, node)
	testbed.Eventually(t, "the node to be busy", func() bool { return strings.HasPrefix(w.send("EXISTS k").line(), "-BUSY ") })
	return w
}

func TestRunawayScriptCanBeKilled(t *testing.T) {
	node := startAlone(t, "busy-reply-threshold 5")
	for _, script := range []string{
		"while true do end",
		"while true do pcall(function() while true do end end) end",
		"while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
		"local function f() return f() end f()",
		"return ('a'):rep(60):find(('a*'):rep(30) .. 'b')",
	} {
		runner := openWire(t, node).send(`EVAL "` + script + `" 0`)
		other := awaitBusy(t, node)
		if got := other.send("FUNCTION KILL").line(); !strings.HasPrefix(got, "-BUSY") {
			t.Errorf("FUNCTION KILL of a script gave %s", got)
		}
		other.send("SCRIPT KILL").expect("+OK")
		if got := runner.line(); !strings.HasPrefix(got, "-ERR Script killed by user") {
			t.Errorf("%s ended with %s", script, got)
		}
		other.send("SCRIPT KILL").expect("-NOTBUSY No scripts in execution right now.")
	}
}

func TestHalfOfAScriptIsNeverSeenOrSaved(t *testing.T) {
	node := startAlone(t, "busy-reply-threshold 5", "appendonly yes", "appendfsync always")
	node.Do("SET", "before", "1")
	runner := openWire(t, node).send(`EVAL "redis.call('set', 'k', 'half') while true do end" 0`)
	other := awaitBusy(t, node)
	if got := other.send("SCRIPT KILL").line(); !strings.HasPrefix(got, "-UNKILLABLE") {
		t.Errorf("a script that has written was answered with %s", got)
	}
	other.send("SHUTDOWN NOSAVE").expectClosed()
	runner.expectClosed()
	node.Wait()
	node.Start()
	openWire(t, node).send("EXISTS before", "EXISTS k").expect(":1", ":0")
}

func TestScriptPastALimitFailsAlone(t *testing.T) {
	node := startAlone(t, "lua-memory-limit 8mb")
	const nested = "local t = {} for i = 1, 20000 do t = {t} end "
	for script, text := range map[string]string{
		"local function f() return 1 + f() end return f()":                                       "stack overflow",
		"local t = setmetatable({}, {__index = function(t, k) return t[k + 1] end}) return t[1]": "stack overflow",
		"local function f() return assert(pcall(f)) end return f()":                              "stack overflow",
		"return ('x'):rep(2^40)":                     "memory",
		"local s = 'x' while true do s = s .. s end": "memory",
		"local t while true do t = {t, t, t} end":    "memory",
		"local t, s = {}, ('x'):rep(2^20) for i = 1, 999 do t[i] = s end return #table.concat(t)": "memory",
		"return cjson.decode(('['):rep(100000))":                                                  "nested",
		"return cmsgpack.unpack(('\\145'):rep(100000))":                                           "nest",
		"return cmsgpack.unpack('\\221\\127\\255\\255\\255')":                                     "Missing bytes",
		nested + "return cjson.encode(t)":                                                         "nesting",
		"return " + strings.Repeat("{", 5000) + strings.Repeat("}", 5000):                         "too complex",
		"return " + strings.Repeat("not ", 5000) + "1":                                            "syntax levels",
	} {
		wantFailure(t, node, text, "EVAL", script, 0)
		if got := node.Do("EVAL", "return 1", 0).Val(); got != int64(1) {
			t.Fatalf("after %.80s, a plain script gave %v", script, got)
		}
	}
}

func TestScriptsAtTheMemoryLimit(t *testing.T) {
	node := startAlone(t)
	node.Do("SET", "k", "v")
	node.Do("CONFIG", "SET", "maxmemory", 1)
	wantFailure(t, node, "OOM", "EVAL", "return redis.call('set', 'k', 'w')", 0)
	wantFailure(t, node, "OOM", "EVAL", "#!lua\nreturn 1", 0)
	node.Do("EVAL", "return redis.call('get', 'k')", 0)
	node.Do("EVAL", "#!lua flags=allow-oom\nreturn redis.call('set', 'k', 'w')", 0)
	node.Do("EVAL", "redis.call('del', 'k') return redis.call('set', 'k', 'once it has written, it goes on')", 0)
}

func TestScriptHasItsUsersRights(t *testing.T) {
	node := startAlone(t, "user worker on >secret ~jobs:* +eval +get")
	w := openWire(t, node).send("AUTH worker secret").expect("+OK")
	for _, script := range []string{"redis.call('get', 'other')", "redis.call('del', 'jobs:1')"} {
		if got := w.send(`EVAL "` + script + `" 0`).line(); !strings.HasPrefix(got, "-ERR ACL failure in script") {
			t.Errorf("%s gave %s", script, got)
		}
	}
	w.send(`EVAL "return {redis.acl_check_cmd('get', 'jobs:1'), redis.acl_check_cmd('get', 'other')}" 0`).expect("*2", ":1", "$-1")
}

func TestOnlyTheLeastUsedEvalScriptsAreDropped(t *testing.T) {
	node := startAlone(t)
	loaded, _ := node.Do("SCRIPT", "LOAD", "return 'loaded'").Text()
	lines := make([]string, 600)
	for i := range lines {
		lines[i] = fmt.Sprintf(`EVAL "return %d" 0`, i)
	}
	w := openWire(t, node).send(lines...)
	for i := range lines {
		w.expect(fmt.Sprint(":", i))
	}
	awaitField(t, node, "number_of_cached_scripts", "501")
	w.send("EVALSHA "+loaded+" 0").expect("$6", "loaded")
}

// The AOF has no base yet, so an ordinary shutdown would write one from memory.
func TestHalfOfAScriptStaysOutOfAnUnfinishedAOF(t *testing.T) {
	node := startAlone(t, "busy-reply-threshold 5", "appendonly yes")
	node.Do("SET", "before", "1")
	node.Do("CONFIG", "SET", "appendonly", "no")
	openWire(t, node).send("MULTI", "CONFIG SET appendonly yes", `EVAL "redis.call('set', 'k', 'half') while true do end" 0`, "EXEC")
	awaitBusy(t, node).send("SHUTDOWN NOSAVE").expectClosed()
	node.Wait()
	node.Start()
	openWire(t, node).send("EXISTS before", "EXISTS k").expect(":1", ":0")
}

func TestClientsThatLeaveABusyNodeMakeRoom(t *testing.T) {
	node := startAlone(t, "busy-reply-threshold 5", "maxclients 8")
	runner := openWire(t, node).send(`EVAL "while true do end" 0`)
	other := awaitBusy(t, node)
	for range 16 {
		openWire(t, node).send("QUIT").expect("+OK").expectClosed()
	}
	other.send("SCRIPT KILL").expect("+OK")
	runner.expectPart("Script killed")
}

func TestWaitAnswersTheScriptThatCalledIt(t *testing.T) {
	w := openWire(t, startAlone(t))
	w.send(`EVAL "return {redis.call('wait', 1, 0) + 5, redis.call('waitaof', 0, 1, 0)}" 0`, "PING")
	w.expect("*2", ":5", "*2", ":0", ":0", "+PONG")
}

func TestFlushInAScriptReachesTheRDBFile(t *testing.T) {
	node := startAlone(t, "save 3600 1")
	node.Do("SET", "k", "v")
	node.Do("SAVE")
	node.Do("EVAL", "return redis.call('flushall')", 0)
	awaitField(t, node, "rdb_saves", "2")
}
