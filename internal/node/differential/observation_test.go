package differential

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// "@a" and "@b" stand for the two clients' IDs.
func trackingConversations() map[string]string {
	const info = "; CLIENT TRACKINGINFO; CLIENT GETREDIR"
	return map[string]string{
		"reads": `CLIENT TRACKING on; GET k; b: SET k 1; b: SET k 2; MGET k j; b: MSET j 1 k 3 i 1; HGETALL k; b: DEL k; EXISTS k; b: DEL k; SET k 1
			GETEX k; b: SET k 2; ZUNION 2 y z; b: ZADD z 1 m; TYPE k; b: RENAME k y; CLIENT TRACKING off; b: SET i 2` + info,
		"databases": `CLIENT TRACKING on; GET k; b: SELECT 1; b: SET k 1; GET k; b: FLUSHDB ASYNC; b: SET k 1; FLUSHALL ASYNC; b: FLUSHALL ASYNC`,
		"own writes": `CLIENT TRACKING on; GET k; INCR k; MGET k j; MULTI; MSET k 1 j 1; GET i; FLUSHDB ASYNC; PING; EXEC
			CLIENT TRACKING on NOLOOP; GET k; INCR k; GET k; b: INCR k` + info,
		"expiry":  `b: SET k 1 PX 100000; CLIENT TRACKING on NOLOOP; GET k; PEXPIRE k 100000; GET k; b: PEXPIRE k 1; lapse; b: GET k`,
		"blocked": `CLIENT TRACKING on; LLEN l; GET k; BLPOP l 0; b: SET k 1; b: LPUSH l 1`,
		"silent":  `CLIENT TRACKING on; CLIENT REPLY OFF; GET k; SET k 1; GET k; b: SET k 2; LLEN l; BLPOP l 0; b: LPUSH l 1; CLIENT REPLY ON`,
		"opt in": `CLIENT TRACKING on OPTIN; GET a; CLIENT CACHING yes` + info + `; GET b; GET c; CLIENT CACHING yes; MULTI; GET d; GET e; EXEC; GET f
			CLIENT CACHING yes; NOPE; GET g; b: MSET a 1 b 1 c 1 d 1 e 1 f 1 g 1; CLIENT CACHING no; CLIENT CACHING x; CLIENT TRACKING on OPTOUT`,
		"opt out": `CLIENT TRACKING on OPTOUT; GET a; CLIENT CACHING no` + info + `; GET b; GET c; b: MSET a 1 b 1 c 1; CLIENT CACHING yes; CLIENT TRACKING on` + info,
		"broadcast": `CLIENT TRACKING on BCAST PREFIX b PREFIX aa; b: MSET b2 1 a 1 aa 1 b1 1 c 1; b: MULTI; b: INCR b; b: INCR b; b: EXEC; SET b 1
			CLIENT TRACKING on BCAST NOLOOP PREFIX c; SET b 2; b: SET c 1; GET d; b: SET d 1; b: FLUSHALL ASYNC; CLIENT TRACKING on BCAST; b: SET c 1` + info,
		"overlaps": `CLIENT TRACKING on BCAST PREFIX a PREFIX ab; CLIENT TRACKING on BCAST PREFIX ab PREFIX c PREFIX a; CLIENT TRACKING on BCAST PREFIX a PREFIX a
			CLIENT TRACKING on BCAST PREFIX ab PREFIX c; CLIENT TRACKING on BCAST PREFIX a; CLIENT TRACKING on BCAST PREFIX cd; CLIENT TRACKING on`,
		"redirect": `CLIENT TRACKING on REDIRECT @b; GET k; SET k 1; b: SUBSCRIBE __redis__:invalidate; GET k; SET k 2; FLUSHALL ASYNC
			CLIENT TRACKING off; CLIENT TRACKING on BCAST REDIRECT @b; MSET k 1 j 1` + info,
		"broken redirect": `CLIENT TRACKING on REDIRECT @b; GET k; CLIENT KILL ID @b; SET k 1` + info + `; CLIENT TRACKING on` + info,
		"reset":           `CLIENT TRACKING on BCAST; RESET; HELLO 3; b: SET k 1` + info,
		"tracking errors": `CLIENT TRACKING; CLIENT TRACKING x; CLIENT TRACKING on x; CLIENT TRACKING on PREFIX; CLIENT TRACKING on PREFIX a; CLIENT CACHING yes
			CLIENT TRACKING on REDIRECT; CLIENT TRACKING on REDIRECT x; CLIENT TRACKING off REDIRECT 999999; CLIENT TRACKING on REDIRECT @b REDIRECT @b
			CLIENT TRACKING on OPTIN OPTOUT; CLIENT TRACKING on BCAST OPTIN; CLIENT TRACKING on; CLIENT TRACKING on BCAST; CLIENT CACHING yes`,
	}
}

func observationConversations() map[string]string {
	const logAll, readLog = "CONFIG SET slowlog-log-slower-than 0; ", "; CONFIG SET slowlog-log-slower-than -1; SLOWLOG GET -1; SLOWLOG RESET"
	const logins = `AUTH x; AUTH u x; HELLO 2 AUTH u x SETNAME n; MIGRATE h 1 none 0 1 AUTH x; MIGRATE h 1 "" 0 1 AUTH2 u x KEYS none
		CONFIG SET masterauth "" MasterUser "" timeout 0 requirepass ""`
	return map[string]string{
		"monitor": `b: MONITOR; b: MONITOR; SET "k\x00\n\"\xff\\" "' "; SELECT 1; MULTI; INCR k; EXEC; LPUSH k x; NOPE; GET; CONFIG GET timeout; BLPOP l 0; b: CLIENT UNBLOCK @a
			b: PING; b: GET k; MULTI; MONITOR; EXEC; ` + logins + `; b: RESET; PING`,
		"slow log": logAll + `CLIENT SETNAME n; MULTI; PING; EXEC; NOPE; ECHO ` + strings.Repeat("x", 129) + `; DEL` + strings.Repeat(" k", 32) +
			`; DEL` + strings.Repeat(" k", 31) + `; BLPOP l 0; b: LPUSH l 1; ` + logins + readLog,
		"slow log's length": `CONFIG SET slowlog-max-len 3; ` + logAll + `ECHO 1; ECHO 2; ECHO 3; SLOWLOG GET 0; SLOWLOG GET -2; SLOWLOG GET x; SLOWLOG GET 1 2; SLOWLOG LEN
			CONFIG SET slowlog-log-slower-than -1; SLOWLOG RESET; SLOWLOG LEN; CONFIG SET slowlog-max-len 128`,
		"latency": `LATENCY LATEST; LATENCY HISTORY x; LATENCY GRAPH x; LATENCY RESET; LATENCY RESET x; LATENCY HISTOGRAM nope; LATENCY NOPE; LATENCY LATEST x
			CONFIG SET latency-tracking-info-percentiles "1 x"; CONFIG SET latency-tracking-info-percentiles 101
			CONFIG SET latency-tracking-info-percentiles "1.50 100"; CONFIG GET latency-tracking-info-percentiles`,
		"small commands": `LOLWUT VERSION x; MODULE; MODULE LIST x; COMMAND GETKEYSANDFLAGS; COMMAND GETKEYSANDFLAGS PING x; COMMAND GETKEYSANDFLAGS GET`,
		"wordy commands": `LATENCY DOCTOR x; LATENCY HELP x; SLOWLOG HELP x; MODULE HELP x; ACL HELP x; MEMORY HELP x; MEMORY MALLOC-STATS x; PFSELFTEST x
			XGROUP HELP x; XINFO HELP x; MEMORY PURGE`,
		"waitaof": `WAITAOF 1 0 0; WAITAOF 2 0 0; WAITAOF x 0 0; WAITAOF 0 -1 0; WAITAOF 0 x 0; WAITAOF 0 0 -1; WAITAOF 0 0 x; SET k 1; WAITAOF 0 0 0
			MULTI; WAITAOF 0 1 0; EXEC; b: WAITAOF 0 1 0; CLIENT UNBLOCK @b`,
	}
}

// observe is converse for scripts whose replies name clients and times. It leaves those out, and the traces of the inspector.
func observe(t *testing.T, on *testbed.Server, protocol resp.Protocol, script string) []string {
	first, second, inspector := connect(t, on, protocol), connect(t, on, protocol), connect(t, on, resp.RESP2)
	id := second.must("CLIENT", "ID").text
	if !strings.Contains(script, "KILL ID @b") {
		script += "; b: RESET; b: QUIT"
	}
	playSteps(first, second, inspector, strings.NewReplacer("@a", first.must("CLIENT", "ID").text, "@b", id).Replace(script))
	first.send(words("RESET"), words("QUIT"))
	text := strings.Join(append(linesUntilClosed(first), linesUntilClosed(second)...), " ")
	for _, rule := range [][2]string{
		{`\+[\d.]+ \[\S+ \S+\] "INFO" "stats" `, ""},
		{`\+\d{10}\.\d{6} \[(\d+) 127\.0\.0\.1:\d+\]`, "+time [$1 addr]"},
		{`\+\d{10}\.\d{6} `, "+time "},
		{`\*6 :\d+ :\d{10} :\d+ (\*\d+ .*?)\$\d+ 127\.0\.0\.1:\d+`, "entry $1"},
		{`entry \*2 \$4 INFO \$5 stats  \$0  `, ""},
		{`\*\d+ entry`, "entries"},
		{`(redirect|redir-broken|prefixes \*\d+(?: \$\d \w*)*) :` + id + ` `, "$1 id "},
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	return strings.Split(text, " ")
}

func TestObservationAgreesWithRedis(t *testing.T) {
	t.Parallel()
	conversations := trackingConversations()
	maps.Copy(conversations, observationConversations())
	const quiet = "slowlog-log-slower-than -1"
	subject, reference := startServer(t, testbed.Kind(*subjectFlag), quiet), startServer(t, testbed.Redis, quiet)
	for name, script := range conversations {
		for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
			t.Run(fmt.Sprintf("%s/RESP%d", name, protocol), func(t *testing.T) {
				compareLines(t, observe(t, subject, protocol, script), observe(t, reference, protocol, script))
			})
		}
	}
}

func TestKeyFlagsAgreeWithRedis(t *testing.T) {
	t.Parallel()
	subject := connect(t, startServer(t, testbed.Kind(*subjectFlag)), resp.RESP3)
	reference := connect(t, startServer(t, testbed.Redis), resp.RESP3)
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for _, cmd := range sharedCommands(reference) {
		var questions [][]string
		for _, args := range keyedSamples(cmd, random) {
			questions = append(questions, join(words("COMMAND", "GETKEYS"), args), join(words("COMMAND", "GETKEYSANDFLAGS"), args))
		}
		got, want := subject.pipeline(questions...), reference.pipeline(questions...)
		for i := 0; i < len(questions); i += 2 {
			if len(want[i].items) == 0 || !got[i].equal(want[i]) {
				continue // Redis finds keys in some calls that would fail anyway.
			}
			if compared++; !got[i+1].equal(want[i+1]) {
				t.Errorf("%q: got %v, want %v", questions[i+1], got[i+1], want[i+1])
				break
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d calls were compared", compared)
	}
}
