package differential

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// A script is steps between semicolons. Its clients are named by one letter each:
//
//	COMMAND        the main client sends it, and reads the reply
//	a waits CMD    a sends it, and blocks; commands after "|" go in the same write
//	a sends CMD    a sends it
//	a reads N      a reads N replies
//	a leaves       a, which is blocked, closes its socket
//	a unblocked X  the main client sends CLIENT UNBLOCK for a, with the reason X
func blockingScripts() map[string]string {
	return map[string]string{
		"longest wait first": "a waits BLPOP k 0; b waits BRPOP k 0; c waits BLPOP k 0; RPUSH k 1 2; a reads 1; b reads 1;" +
			"a waits BLPOP k 0; RPUSH k 3; c reads 1; RPUSH k 4 5; a reads 1",
		"a count takes it all": "a waits BLMPOP 0 2 j k RIGHT COUNT 5; b waits BLPOP k 0; RPUSH k 1 2 3; a reads 1; RPUSH k 4; b reads 1",
		"sorted sets": "a waits BZPOPMAX j k 0; b waits BZMPOP 0 1 k MIN COUNT 2; c waits BZPOPMIN k 0; ZADD k 1 p 2 q 3 r;" +
			"a reads 1; b reads 1; ZINCRBY k 1.5 s; c reads 1",
		"a stored result": "a waits BZPOPMIN k 0; b waits BZPOPMIN j 0; SADD s p q; ZUNIONSTORE k 1 s; a reads 1;" +
			"ZRANGESTORE j k 0 -1; b reads 1",
		"one key twice":  "a waits BLPOP k j k 0; RPUSH k 1 2; a reads 1; RPUSH j 3",
		"two keys ready": "a waits BLPOP j k 0; b waits BLPOP k j 0; MULTI; RPUSH k 1; RPUSH j 2; EXEC; a reads 1; b reads 1",
		"timeouts": "a sends BLPOP k 0.01 | BLMOVE k j LEFT LEFT 0.01 | BRPOPLPUSH k j 0.01 | BLMPOP 0.01 1 k LEFT |" +
			"BZPOPMIN k 0.01 | BZMPOP 0.01 1 k MAX | PING; a reads 7; RPUSH k 1",
		"a timeout among waiters": "a waits BLPOP k 0; b sends BLPOP k 0.02; b reads 1; c waits BLPOP k 0; RPUSH k 1 2 3; a reads 1; c reads 1",
		"a distant timeout":       "a waits BLPOP k 1e15; RPUSH k 1; a reads 1",
		"a push inside MULTI":     "a waits BLPOP k 0; MULTI; LPUSH k 1; LPUSH k 2; LLEN k; EXEC; a reads 1",
		"a push undone":           "a waits BLPOP k 0; MULTI; LPUSH k 1; DEL k; EXEC; MULTI; LPUSH k 2; BLPOP k 0; EXEC; LPUSH k 3; a reads 1",
		"a push that expired":     "a waits BLPOP k 0; MULTI; LPUSH k 1; PEXPIREAT k 1; EXEC; LPUSH k 2; a reads 1",
		"the wrong type": "a waits BLPOP k 0; b waits BZPOPMIN k 0; SET k v; DEL k; MULTI; LPUSH k 1; SET k v; EXEC; DEL k;" +
			"ZADD k 1 p 2 q; b reads 1; DEL k; LPUSH k 2; a reads 1",
		"an earlier key of the wrong type": "a waits BLPOP j k 0; SET j v; LPUSH k 1; a reads 1",
		"a target of the wrong type":       "a waits BLMOVE k j LEFT LEFT 0; b waits BLPOP k 0; SET j v; LPUSH k 1; a reads 1; b reads 1",
		"RENAME":                           "a waits BLPOP k 0; RPUSH j 1 2; RENAME j k; a reads 1",
		"RENAME over another type":         "a waits BLPOP k 0; SET k v; RPUSH j 1 2; RENAME j k; a reads 1",
		"COPY":                             "a waits BZPOPMIN k 0; ZADD j 1 p 2 q; COPY j k; a reads 1",
		"COPY and MOVE from another database": "a waits BLPOP k 0; b waits BLPOP j 0; SELECT 1; RPUSH j 1 2; COPY j k DB 0; a reads 1;" +
			"MOVE j 0; b reads 1",
		"SWAPDB": "a waits BLPOP k 0; b sends SELECT 1; b reads 1; b waits BZPOPMAX j 0; ZADD j 1 p; SELECT 1; RPUSH k 1 2;" +
			"SWAPDB 0 1; a reads 1; b reads 1",
		"FLUSHALL": "a waits BLPOP k 0; FLUSHALL; RPUSH k 1; a reads 1",
		"a chain": "c waits BLPOP m 0; b waits BRPOPLPUSH l m 0; a waits BLMOVE k l RIGHT LEFT 0; RPUSH k 1 2;" +
			"a reads 1; b reads 1; c reads 1",
		"a circle": "a waits BLMOVE k j LEFT RIGHT 0; b waits BLMOVE j k LEFT RIGHT 0; c waits BLMOVE k k LEFT RIGHT 0; RPUSH k 1;" +
			"a reads 1; b reads 1; c reads 1",
		"a move disturbs a WATCH": "b sends WATCH j; b reads 1; a waits BRPOPLPUSH k j 0; RPUSH k 1; a reads 1;" +
			"b sends MULTI | LLEN j | EXEC; b reads 3",
		"a pipeline behind":              "a waits BLPOP k 0 | SET s 1 | LLEN k; GET s; a sends INCR s; GET s; RPUSH k 1 2; a reads 4; GET s",
		"a pipeline that wakes another":  "a waits BLPOP k 0 | RPUSH j 2; b waits BLPOP j 0; RPUSH k 1; a reads 2; b reads 1",
		"the waiter precedes a pipeline": "a waits BLPOP k 0; b sends RPUSH k 1 | LPOP k; b reads 2; a reads 1",
		"a waiter leaves": "a waits BLPOP k 0 | SET s 1; b waits BLPOP k j 0; c waits BLMOVE k j LEFT LEFT 0; a leaves; c leaves;" +
			"RPUSH k 1 2; b reads 1; GET s",
		"CLIENT UNBLOCK": "a waits BLPOP k 0 | PING; b waits BLMOVE k j LEFT LEFT 0; a unblocked TIMEOUT; b unblocked ERROR;" +
			"a reads 2; b reads 1; RPUSH k 1",
	}
}

// stage plays a script on one server, and writes down all that its clients see.
type stage struct {
	*side
	t          *testing.T
	protocol   resp.Protocol
	actors     map[string]*connection
	ids        map[string]string
	transcript []string
}

func (s *stage) actor(name string) *connection {
	if s.actors[name] == nil {
		s.actors[name] = connect(s.t, s.client.server, s.protocol)
		s.ids[name] = s.actors[name].must("CLIENT", "ID").text
	}
	return s.actors[name]
}

func (s *stage) blocked() int {
	_, after, _ := strings.Cut(s.inspector.must("INFO", "clients").text, "blocked_clients:")
	digits, _, _ := strings.Cut(after, "\r")
	count, err := strconv.Atoi(digits)
	s.inspector.check(err)
	return count
}

func (s *stage) changingBlocked(by int, act func()) {
	want := s.blocked() + by
	act()
	testbed.Eventually(s.t, fmt.Sprintf("%s to have %d blocked clients", s.client.server, want), func() bool { return s.blocked() == want })
}

func (s *stage) step(step string) {
	note := func(reply value) { s.transcript = append(s.transcript, fmt.Sprintf("%s -> %s", step, reply)) }
	fields := strings.Fields(step)
	if len(fields[0]) > 1 {
		note(s.client.do(fields...))
		return
	}
	actor, rest := s.actor(fields[0]), strings.Join(fields[2:], " ")
	var commands [][]string
	for text := range strings.SplitSeq(rest, "|") {
		commands = append(commands, strings.Fields(text))
	}
	switch fields[1] {
	case "waits":
		s.changingBlocked(1, func() { actor.send(commands...) })
	case "sends":
		actor.send(commands...)
	case "reads":
		count, err := strconv.Atoi(rest)
		actor.check(err)
		for range count {
			note(actor.receive())
		}
	case "leaves":
		s.changingBlocked(-1, func() { actor.check(actor.socket.Close()) })
		delete(s.actors, fields[0])
	case "unblocked":
		note(s.client.do("CLIENT", "UNBLOCK", s.ids[fields[0]], rest))
	default:
		s.t.Fatalf("unknown step %q", step)
	}
}

// playBlocking returns the replies and notifications that a script causes, and the data that it leaves.
func playBlocking(t *testing.T, on *side, protocol resp.Protocol, script string) ([]string, dataset) {
	s := &stage{side: on, t: t, protocol: protocol, actors: map[string]*connection{}, ids: map[string]string{}}
	on.client.pipeline(words("SELECT", "0"), words("FLUSHALL"))
	on.notifications()
	finished := false
	defer func() {
		if !finished {
			t.Logf("in the script %q, after\n%s", script, strings.Join(s.transcript, "\n"))
		}
	}()
	for step := range strings.SplitSeq(script, ";") {
		s.step(strings.TrimSpace(step))
	}
	for name, actor := range s.actors {
		if reply := actor.do("ECHO", "done"); reply.text != "done" {
			t.Fatalf("%s sent %s the extra reply %s", actor.server, name, reply)
		}
	}
	seen := append(s.transcript, describeEvents(on.notifications())...)
	data, err := on.replicatedData()
	if err != nil {
		t.Fatal(err)
	}
	finished = true
	return seen, data
}

func TestBlockedClientsAreServedAsInRedis(t *testing.T) {
	kind := testbed.Kind(*subjectFlag)
	for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
		t.Run(fmt.Sprintf("RESP%d", protocol), func(t *testing.T) {
			t.Parallel()
			subject, reference := startSide(t, protocol, kind, testbed.Redis), startSide(t, protocol, testbed.Redis, kind)
			scripts := blockingScripts()
			maps.Copy(scripts, streamBlockingScripts())
			for name, script := range scripts {
				want, wantData := playBlocking(t, reference, protocol, script)
				got, gotData := playBlocking(t, subject, protocol, script)
				if !slices.Equal(got, want) {
					t.Errorf("%s: got\n%s\nwant\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
				if err := gotData.differsFrom(wantData, 0); err != nil {
					t.Errorf("%s: the primaries differ in %v", name, err)
				}
			}
		})
	}
}
