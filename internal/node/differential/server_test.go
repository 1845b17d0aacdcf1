package differential

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/node/server"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// A conversation's steps are separated by ";" or a line break, and are sent as inline commands.
// A step goes to the first client unless it starts with "b:". "lapse" lets a 1 ms expiry pass.
func transactionConversations() map[string]string {
	return map[string]string{
		"exec":            `MULTI; SET k 1; INCR k; LPUSH k x; GET k; EXEC; MULTI; EXEC; EXEC; DISCARD`,
		"discard":         `MULTI; SET k 1; DISCARD; GET k; WATCH k; MULTI; DISCARD; b: SET k 2; MULTI; EXEC`,
		"nested":          `MULTI; MULTI; SET k 1; EXEC; MULTI; WATCH k; GET k; EXEC`,
		"queueing errors": `MULTI; SET k 1; NOPE; GET k; EXEC; MULTI; GET; EXEC; MULTI; CLIENT NOPE; EXEC; MULTI; SAVE; EXEC; GET k`,
		"bad exec":        `MULTI; SET k 1; EXEC now; EXEC; MULTI; DISCARD now; EXEC; EXEC now; WATCH; UNWATCH k; MULTI x`,
		"select":          `MULTI; SELECT 1; SET k 1; EXEC; GET k; b: GET k`,
		"no blocking":     `MULTI; BLPOP l 0; BLMOVE l m LEFT LEFT 0; BZPOPMIN z 0; WAIT 1 0; EXEC`,
		"watch":           `WATCH k j k; b: SET j 1; MULTI; PING; EXEC; MULTI; PING; EXEC; WATCH k; SET k 1; MULTI; EXEC`,
		"unwatch":         `WATCH k; b: SET k 1; UNWATCH; MULTI; EXEC; WATCH k; MULTI; UNWATCH; b: SET k 2; EXEC`,
		"watch, no write": `SET k 1; WATCH k j; b: SETNX k 2; b: DEL j; b: SELECT 1; b: SET k 3; MULTI; GET k; EXEC`,
		"touched, failed": `WATCH k; b: SET k 1; MULTI; NOPE; EXEC`,
		"expires":         `SET k 1; WATCH k; b: PEXPIRE k 1; lapse; MULTI; EXEC`,
		"had expired":     `SET k 1 PX 1; lapse; WATCH k; MULTI; EXEC; WATCH k; b: GET k; MULTI; EXEC`,
		"expired, set":    `SET k 1 PX 1; lapse; WATCH k; b: SET k 2; MULTI; EXEC; SET j 1 PX 1; lapse; WATCH j; b: DEL j; MULTI; EXEC`,
		// Without ASYNC, Redis reads the next command while it is still freeing memory, and runs it late.
		"flush": `SET k 1; WATCH k; b: FLUSHDB ASYNC; MULTI; EXEC; WATCH k; b: FLUSHALL ASYNC; MULTI; EXEC
			SET k 1; WATCH k; b: SELECT 1; b: FLUSHDB ASYNC; MULTI; EXEC; WATCH k; b: FLUSHALL ASYNC; MULTI; EXEC
			SET k 1 PX 1; lapse; WATCH k; b: FLUSHALL ASYNC; MULTI; EXEC`,
		"swapdb": `WATCH k; b: SWAPDB 0 1; MULTI; EXEC; SET k 1; WATCH k; b: SWAPDB 0 1; MULTI; EXEC
			WATCH k; b: SWAPDB 1 0; MULTI; EXEC; WATCH k; b: SWAPDB 0 0; MULTI; EXEC`,
		"swapdb, expired": `SET k 1 PX 1; lapse; WATCH k; b: SWAPDB 0 1; MULTI; EXEC; WATCH k; b: SWAPDB 0 1; MULTI; EXEC
			b: SELECT 1; b: SET k 1 PX 1; lapse; WATCH k; b: SWAPDB 0 1; MULTI; EXEC; b: SET k 2; WATCH k; b: SWAPDB 0 1; MULTI; EXEC`,
	}
}

func pubSubConversations() map[string]string {
	return map[string]string{
		"channels": `SUBSCRIBE x y x; b: PUBLISH x 1; b: PUBLISH z 2; b: PUBLISH y ""; UNSUBSCRIBE x z; UNSUBSCRIBE; UNSUBSCRIBE; GET k`,
		"patterns": `PSUBSCRIBE x* [ab]; SUBSCRIBE xy; b: PUBLISH xy 1; b: PUBLISH a 2; PUNSUBSCRIBE x*; PUNSUBSCRIBE; PUNSUBSCRIBE`,
		"shards":   `SSUBSCRIBE x; SUBSCRIBE x; PSUBSCRIBE *; b: SPUBLISH x 1; b: PUBLISH x 2; SUNSUBSCRIBE; SUNSUBSCRIBE; SUNSUBSCRIBE y`,
		"empty":    `SUBSCRIBE ""; b: PUBLISH "" 1; UNSUBSCRIBE; SUBSCRIBE ""; UNSUBSCRIBE ""; SUBSCRIBE; PUBLISH x`,
		"allowed":  `SUBSCRIBE x; PING; PING y; PING y z; GET k; CLIENT GETNAME; NOPE; GET; MULTI; RESET; GET k; b: PUBLISH x 1`,
		"oneself":  `SUBSCRIBE x; PSUBSCRIBE x*; PUBLISH x 1; MULTI; PING; PUBLISH x 2; PUBLISH x 3; PING; EXEC`,
		"in multi": `MULTI; SUBSCRIBE x y; GET k; PUBLISH x 1; PING; UNSUBSCRIBE y; EXEC; b: MULTI; b: PUBLISH x 2; b: PUBLISH x 3; b: EXEC`,
		"silenced": `CLIENT REPLY OFF; SUBSCRIBE x; b: PUBLISH x 1; UNSUBSCRIBE; CLIENT REPLY ON`,
		"inspect": `b: SUBSCRIBE x; b: PSUBSCRIBE y* z; b: SSUBSCRIBE s; PUBSUB CHANNELS; PUBSUB CHANNELS y*; PUBSUB CHANNELS a b
			PUBSUB NUMSUB; PUBSUB NUMSUB x y; PUBSUB NUMPAT; PUBSUB NUMPAT x; PUBSUB SHARDCHANNELS; PUBSUB SHARDNUMSUB s x; PUBSUB; PUBSUB NOPE`,
	}
}

func sessionConversations() map[string]string {
	return map[string]string{
		"ping": `PING; ping x; PING x y; ECHO; ECHO ""; ECHO x y; TIME x`,
		"hello": `HELLO; HELLO 3; GET k; HELLO 2; GET k; HELLO 1; HELLO 4; HELLO x; HELLO 3 NOPE; HELLO 3 AUTH x; HELLO 3 SETNAME
			HELLO 3 SETNAME "a b"; GET k; HELLO 2 SETNAME n; CLIENT GETNAME; HELLO 3 AUTH default any; HELLO 2 AUTH who any; GET k`,
		"no password": `AUTH; AUTH x; AUTH default x; AUTH who x; AUTH a b c`,
		"password": `b: CONFIG SET requirepass secret; GET k; RESET; GET k; NOPE; GET; MULTI; EXEC; HELLO; HELLO 3; AUTH wrong; AUTH who secret
			HELLO 3 AUTH default wrong; AUTH secret; AUTH wrong; GET k; RESET; HELLO 3 AUTH default secret SETNAME n; CLIENT GETNAME
			RESET; AUTH default secret; b: CONFIG SET requirepass ""`,
		"reset": `b: SET k 1; SELECT 1; CLIENT SETNAME n; WATCH k; SET k 2; MULTI; RESET; EXEC; GET k; GET j; CLIENT GETNAME; MULTI; EXEC
			CLIENT REPLY OFF; RESET; RESET x`,
		"names": `CLIENT GETNAME; CLIENT SETNAME n; CLIENT SETNAME "a b"; CLIENT SETNAME "\xff"; CLIENT GETNAME; CLIENT SETNAME ""; CLIENT GETNAME
			CLIENT SETINFO lib-name x; CLIENT SETINFO LIB-VER 1; CLIENT SETINFO lib-name "a b"; CLIENT SETINFO nope x; CLIENT SETINFO lib-name`,
		"switches": `CLIENT NO-TOUCH on; CLIENT NO-TOUCH OFF; CLIENT NO-TOUCH x; CLIENT NO-EVICT ON; CLIENT NO-EVICT off; CLIENT NO-EVICT x`,
		"reply": `CLIENT REPLY x; CLIENT REPLY ON; CLIENT REPLY OFF; INCR k; NOPE; CLIENT REPLY SKIP; INCR k; INCR k; CLIENT REPLY ON
			CLIENT REPLY SKIP; INCR k; INCR k; CLIENT REPLY SKIP; CLIENT REPLY SKIP; INCR k; INCR k; CLIENT REPLY SKIP; CLIENT REPLY ON; INCR k`,
		"list": `CLIENT LIST TYPE nope; CLIENT LIST TYPE pubsub; CLIENT LIST TYPE slave; CLIENT LIST ID x; CLIENT LIST ID 999999
			CLIENT LIST ID; CLIENT LIST x; CLIENT ID x; CLIENT INFO x`,
		"kill": `CLIENT KILL; CLIENT KILL 127.0.0.1:1; CLIENT KILL ID 0; CLIENT KILL ID x; CLIENT KILL ID 999999; CLIENT KILL TYPE nope
			CLIENT KILL TYPE master; CLIENT KILL ADDR 127.0.0.1:1; CLIENT KILL LADDR 127.0.0.1:1; CLIENT KILL USER who; CLIENT KILL SKIPME x
			CLIENT KILL ID 999999 TYPE; CLIENT KILL x y`,
		"pause": `CLIENT PAUSE; CLIENT PAUSE x; CLIENT PAUSE -1; CLIENT PAUSE 1 x; CLIENT PAUSE 1 ALL x; CLIENT PAUSE 9223372036854775807
			CLIENT PAUSE 0; CLIENT PAUSE 100000 WRITE; GET k; CLIENT UNPAUSE; SET k 1; CLIENT UNPAUSE x`,
		"unblock": `CLIENT UNBLOCK; CLIENT UNBLOCK x; CLIENT UNBLOCK 999999; CLIENT UNBLOCK 999999 ERROR; CLIENT UNBLOCK 1 x; CLIENT UNBLOCK 1 ERROR x`,
		"config": `CONFIG; CONFIG NOPE; CONFIG GET; CONFIG GET nope; CONFIG GET TIMEOUT; CONFIG GET maxcl*; CONFIG SET timeout; CONFIG SET timeout 0 hz
			CONFIG SET nope 1; CONFIG SET timeout x; CONFIG SET timeout -1; CONFIG SET timeout 0 timeout 0; CONFIG SET databases 1; CONFIG SET dir .
			CONFIG SET appendonly x; CONFIG SET appendfsync x; CONFIG SET proto-max-bulk-len 1; CONFIG SET proto-max-bulk-len x; CONFIG SET save 1
			CONFIG SET client-output-buffer-limit "x 1 1 1"; CONFIG SET client-output-buffer-limit normal
			CONFIG SET timeout 500 maxclients x; CONFIG GET timeout; CONFIG RESETSTAT x; CONFIG REWRITE x`,
		"migrate": `MIGRATE h 1 k 0; MIGRATE h 1 k 0 1; MIGRATE h x k 0 -1 copy REPLACE; MIGRATE h 1 k x 1; MIGRATE h 1 k 0 x; MIGRATE h 1 k x x nope
			MIGRATE h 1 k 0 1 AUTH; MIGRATE h 1 k 0 1 AUTH2 u; MIGRATE h 1 k 0 1 AUTH keys; MIGRATE h 1 k 0 1 KEYS a; MIGRATE h 1 "" 0 1 KEYS
			MIGRATE h 1 "" 0 1 KEYS a nope; SET k 1 PX 1; lapse; MIGRATE h 1 k 0 1; MULTI; MIGRATE h 1 k 0 1; EXEC
			COMMAND GETKEYS MIGRATE h 1 k 0 1 COPY; COMMAND GETKEYS MIGRATE h 1 "" 0 1; COMMAND GETKEYS MIGRATE h 1 k 0 1 KEYS a
			COMMAND GETKEYS MIGRATE h 1 "" 0 1 KEYS; COMMAND GETKEYS MIGRATE h 1 "" 0 1 AUTH keys KEYS a b
			COMMAND GETKEYS MIGRATE h 1 "" 0 1 AUTH2 keys keys keys keys a; COMMAND GETKEYS RESTORE-ASKING k 0 x`,
		"function": `FUNCTION; FUNCTION NOPE; FUNCTION DUMP x; FUNCTION LIST; FUNCTION LIST withcode LIBRARYNAME a*; FUNCTION LIST x; FUNCTION LIST LIBRARYNAME
			FUNCTION LIST WITHCODE WITHCODE; FUNCTION LIST LIBRARYNAME a LIBRARYNAME b; FUNCTION FLUSH; FUNCTION FLUSH async; FUNCTION FLUSH x; FUNCTION FLUSH SYNC x
			FUNCTION RESTORE; FUNCTION RESTORE x; FUNCTION RESTORE x y; FUNCTION RESTORE x FLUSH y; FUNCTION RESTORE "\x0a\x00\x00\x00\x00\x00\x00\x00\x00\x00" append
			FUNCTION RESTORE "\x00\x01a\x0a\x00\x00\x00\x00\x00\x00\x00\x00\x00"`,
		"unknown": `NOPE; nope a "b c"; "" x; "a\r\nb" "c\nd"; "a\x00b" "c\x00d"; CLIENT; CLIENT NOPE x; client ""; OBJECT NOPE; COMMAND NOPE; client|id
			` + strings.Repeat("n", 200) + " " + strings.Repeat("a", 100) + " " + strings.Repeat("b", 100) + " c; CLIENT " + strings.Repeat("s", 200),
		"command": `COMMAND INFO nope; COMMAND DOCS nope; COMMAND COUNT x; COMMAND LIST x; COMMAND LIST FILTERBY PATTERN getr*; COMMAND LIST FILTERBY x y
			COMMAND GETKEYS; COMMAND GETKEYS nope x; COMMAND GETKEYS PING x; COMMAND GETKEYS SPUBLISH c m; COMMAND GETKEYS GET a b; COMMAND GETKEYS MSET a 1 b 2
			COMMAND GETKEYS BLPOP a b 0; COMMAND GETKEYS ZUNIONSTORE d 2 a b; COMMAND GETKEYS LMPOP 3 a LEFT; COMMAND GETKEYS OBJECT ENCODING k
			COMMAND GETKEYS XREAD COUNT 1 BLOCK 0 STREAMS a streams 0 0; COMMAND GETKEYS XINFO GROUPS k
			COMMAND GETKEYS XREADGROUP GROUP g c NOACK STREAMS a b > >; COMMAND GETKEYS XREAD COUNT 1 a 0`,
	}
}

// converse returns all the lines that each client received, up to the end of its connection.
func converse(t *testing.T, on *testbed.Server, protocol resp.Protocol, script string) (lines []string) {
	first, second, inspector := connect(t, on, protocol), connect(t, on, protocol), connect(t, on, resp.RESP2)
	playSteps(first, second, inspector, script)
	for _, c := range []*connection{first, second} {
		c.send(words("RESET"), words("QUIT"))
		lines = append(lines, linesUntilClosed(c)...)
	}
	return lines
}

func playSteps(first, second, inspector *connection, script string) {
	inspector.pipeline(words("FLUSHALL"), words("DEBUG", "SET-ACTIVE-EXPIRE", "0"))
	for _, step := range strings.FieldsFunc(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		switch text, toSecond := strings.CutPrefix(strings.TrimSpace(step), "b:"); {
		case text == "lapse":
			<-time.After(3 * time.Millisecond) // The servers share this clock.
		case toSecond:
			runInline(second, inspector, text)
		default:
			runInline(first, inspector, text)
		}
	}
}

// runInline returns once a command has run. It may have any number of replies, so the server's count of input has to tell.
func runInline(c, inspector *connection, text string) {
	const question = "*2\r\n$4\r\nINFO\r\n$5\r\nstats\r\n"
	received := func() (count int) {
		_, rest, _ := strings.Cut(inspector.must("INFO", "stats").text, "total_net_input_bytes:")
		_, err := fmt.Sscan(rest, &count)
		inspector.check(err)
		return count
	}
	expected := received()
	sent, err := io.WriteString(c.socket, text+"\r\n")
	c.check(err)
	for deadline := time.Now().Add(testbed.Patience); time.Now().Before(deadline); {
		if expected += len(question); received() >= expected+sent {
			return
		}
	}
	c.t.Fatalf("%s did not read %q", c.server, text)
}

// linesUntilClosed leaves out the values in HELLO's reply that must differ.
func linesUntilClosed(c *connection) []string {
	c.check(c.socket.SetReadDeadline(time.Now().Add(testbed.Patience)))
	all, err := io.ReadAll(c.reader)
	c.check(err)
	identity := regexp.MustCompile(`(version)\r\n\$\d+\r\n[\d.]+|(id)\r\n:\d+|(?s)(modules)\r\n(?:\*1\r\n.*?args\r\n)?\*0`)
	return strings.Split(identity.ReplaceAllString(string(all), "$1$2$3"), "\r\n")
}

func compareLines(t *testing.T, got, want []string) {
	t.Helper()
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if !slices.Equal(got, want) {
		t.Errorf("after %q\n   got %q\n  want %q", want[max(0, at-10):at], got[at:min(at+10, len(got))], want[at:min(at+10, len(want))])
	}
}

func TestConversationsAgreeWithRedis(t *testing.T) {
	conversations := transactionConversations()
	maps.Copy(conversations, pubSubConversations())
	maps.Copy(conversations, sessionConversations())
	maps.Copy(conversations, memoryConversations())
	subject, reference := startServer(t, testbed.Kind(*subjectFlag)), startServer(t, testbed.Redis)
	for name, script := range conversations {
		for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
			t.Run(fmt.Sprintf("%s/RESP%d", name, protocol), func(t *testing.T) {
				compareLines(t, converse(t, subject, protocol, script), converse(t, reference, protocol, script))
			})
		}
	}
}

// Each input ends with the server closing the connection.
func TestRawInputAgreesWithRedis(t *testing.T) {
	subject, reference := startServer(t, testbed.Kind(*subjectFlag)), startServer(t, testbed.Redis)
	for _, input := range []string{
		"QUIT\r\nPING\r\n", "QUIT now\r\n", "MULTI\r\nQUIT\r\n", "SUBSCRIBE x\r\nQUIT\r\n",
		"\r\n\n  \r\n\tECHO \t x \nQUIT\n", `ECHO "a\x41\n\"" ` + "\r\n" + `ECHO 'a\'\n'` + "\r\nQUIT\r\n",
		"PING\r\nECHO \"open\r\nPING\r\n", "ECHO \"a\"b\r\n", "*0\r\n*-1\r\nPING\r\n*1\r\n$4\r\nQUIT\r\n",
		"PING\r\n*x\r\n", "*1\r\nPING\r\n", "*1\r\n$x\r\n", "*1\r\n$-1\r\n", "*1\r\n$536870913\r\n", "*2147483648\r\n",
		"POST / HTTP/1.1\r\nPING\r\n", "Host: localhost\r\nPING\r\n",
		"BLPOP l 0.01\r\nPING\r\nQUIT\r\n", "CLIENT REPLY SKIP\r\nBLPOP l 0.01\r\nPING\r\nQUIT\r\n",
		"CLIENT REPLY OFF\r\nBLPOP l 0.01\r\nCLIENT REPLY ON\r\nQUIT\r\n", "CLIENT KILL TYPE normal SKIPME no\r\nPING\r\n",
	} {
		t.Run(fmt.Sprintf("%.30q", input), func(t *testing.T) {
			answer := func(on *testbed.Server) []string {
				c := connect(t, on, resp.RESP2)
				_, err := io.WriteString(c.socket, input)
				c.check(err)
				return linesUntilClosed(c)
			}
			compareLines(t, answer(subject), answer(reference))
		})
	}
}

// commandFacts picks a command's name, arity, flags and key positions out of COMMAND INFO.
func commandFacts(c *connection, name string) string {
	info := c.must("COMMAND", "INFO", name).items[0].items
	if len(info) == 0 {
		return "unknown"
	}
	// These are about features that the node lacks.
	ignored := words("skip_monitor", "skip_slowlog", "allow_busy", "no_async_loading", "no_mandatory_keys")
	switch name {
	case "cluster|links", "cluster|replicas", "cluster|slaves", "cluster|count-failure-reports":
		ignored = append(ignored, "loading") // Redis 7.2 refuses them while it loads.
	case "asking":
		ignored = append(ignored, "loading", "stale") // The node leaves the refusal to the command that follows.
	case "cluster|reset":
		ignored = append(ignored, "no_multi") // The node refuses it in a transaction.
	}
	flags := slices.DeleteFunc(info[2].leaves(), func(flag string) bool { return slices.Contains(ignored, flag) })
	slices.Sort(flags)
	return fmt.Sprint(info[0], info[1], flags, info[3:6])
}

func TestCommandInfoAgreesWithRedis(t *testing.T) {
	subject := connect(t, startServer(t, testbed.Kind(*subjectFlag)), resp.RESP3)
	reference := connect(t, startServer(t, testbed.Redis), resp.RESP3)
	for _, parent := range server.Commands() {
		for _, cmd := range append(slices.Clone(parent.Subcommands), parent) {
			if strings.HasPrefix(cmd.Name, "debug|") || parent.Name == "picket" {
				continue // Redis's table lists neither.
			}
			if got, want := commandFacts(subject, cmd.Name), commandFacts(reference, cmd.Name); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}
