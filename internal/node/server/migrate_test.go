package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// migrateTo returns an inline MIGRATE of database 0 that outlasts the test's patience.
func migrateTo(target *testbed.Server, options string) string {
	return fmt.Sprintf(`MIGRATE %s %d "" 0 200000 %s`, testbed.Host, target.Port, options)
}

// fillWithEveryEncoding returns the keys that it made, which share a slot.
func fillWithEveryEncoding(on *testbed.Server) (keys []any) {
	add := func(verb string, args ...any) {
		keys = append(keys, fmt.Sprint("{k}", len(keys)))
		on.Do(append([]any{verb, keys[len(keys)-1]}, args...)...)
	}
	for _, value := range []string{"", "7", "-70000", "\x00\xff\r\n", strings.Repeat("ab", 200_000)} {
		add("SET", value)
	}
	for _, size := range []int{4, 1200} {
		for _, prefix := range []string{"", "m", strings.Repeat("long", 30)} {
			var members, scored []any
			for i := range size {
				members = append(members, prefix+strconv.Itoa(i))
				scored = append(scored, float64(i)/4, members[i])
			}
			add("RPUSH", members...)
			add("SADD", members...)
			add("HSET", members...)
			add("ZADD", scored...)
		}
	}
	on.Do("EXPIRE", keys[0], 5000)
	return keys
}

func TestMigrateCarriesEveryTypeToARealServerAndBack(t *testing.T) {
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			node, peer := startAlone(t, "enable-debug-command yes"), testbed.Start(t, kind, "enable-debug-command yes")
			keys := fillWithEveryEncoding(peer)
			want := peer.Do("DEBUG", "DIGEST").Val()
			for _, way := range [][2]*testbed.Server{{peer, node}, {node, peer}} {
				from, to := way[0], way[1]
				from.Do(append([]any{"MIGRATE", testbed.Host, to.Port, "", 0, 60000, "KEYS", "missing"}, keys...)...)
				left, got := from.Do("DBSIZE").Val(), to.Do("DEBUG", "DIGEST").Val()
				if ttl, _ := to.Do("TTL", keys[0]).Int(); left != int64(0) || got != want || ttl < 4000 || ttl > 5001 {
					t.Errorf("from %s: %v keys are left, the TTL is %d and the digest %v, want %v", from, left, ttl, got, want)
				}
			}
		})
	}
}

func TestMigrateBringsStreamsAndTimedHashesToANode(t *testing.T) {
	node := startAlone(t)
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		w := openWire(t, testbed.Start(t, kind))
		w.send("XADD stream 1-1 a b", "HSET hash a b", "HEXPIRE hash 5000 FIELDS 1 a").expect("$3", "1-1", ":1", "*1", ":1")
		w.send(migrateTo(node, "REPLACE KEYS hash stream"), "DBSIZE").expect("+OK", ":0")
	}
}

func TestMigrateAnswersAsRedis(t *testing.T) {
	node, reference := startAlone(t), testbed.Start(t, testbed.Redis)
	target := testbed.Start(t, testbed.Redis, "requirepass secret", "user mover on >word ~* +@all")
	transcript := func(source *testbed.Server) (lines []string) {
		target.Do("FLUSHALL")
		w := openWire(t, source).send("MSET a 1 b 2 c 3 d 4 e 5 f 6").expect("+OK")
		for _, step := range []string{
			migrateTo(target, "KEYS a"), migrateTo(target, "AUTH wrong KEYS a"), migrateTo(target, "COPY AUTH secret KEYS a"),
			migrateTo(target, "AUTH secret KEYS b a c"), migrateTo(target, "REPLACE AUTH2 mover word KEYS a"),
			migrateTo(target, "AUTH secret KEYS a"), migrateTo(target, "AUTH secret KEYS d d"),
			fmt.Sprintf("MIGRATE %s %d e 3 0 AUTH secret", testbed.Host, target.Port),
		} {
			lines = append(lines, w.send(step).line(), w.send("DBSIZE").line(), fmt.Sprint(target.Do("DBSIZE").Val()))
		}
		w.send("MULTI", migrateTo(target, "AUTH secret KEYS f"), "EXISTS f", "EXEC").expect("+OK", "+QUEUED", "+QUEUED", "*2", "+OK", ":0")
		return append(lines, target.Info("db3")[:len("keys=1")])
	}
	if got, want := strings.Join(transcript(node), "\n"), strings.Join(transcript(reference), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMigrateKeepsItsKeysWhenTheTargetFails(t *testing.T) {
	node, target := startAlone(t), testbed.Start(t, testbed.Redis)
	w := openWire(t, node).send("SET k 1").expect("+OK")
	w.send(fmt.Sprintf("MIGRATE %s %d k 99 0", testbed.Host, target.Port), migrateTo(target, "COPY KEYS k"))
	w.expect("-ERR Target instance replied with error: ERR DB index is out of range", "+OK")
	awaitField(t, node, "migrate_cached_sockets", "1")
	target.Restart()
	w.send(migrateTo(target, "COPY KEYS k")).expect("+OK")
	target.Freeze()
	w.send(fmt.Sprintf("MIGRATE %s %d k 0 20", testbed.Host, target.Port)).expect("-IOERR error or timeout reading to target instance")
	target.Kill()
	w.send(migrateTo(target, "KEYS k"), "GET k").expect("-IOERR error or timeout connecting to the client", "$1", "1")
}

// flight is a MIGRATE of the list k, which its target holds up.
type flight struct {
	t             *testing.T
	node, target  *testbed.Server
	caller, other *wire
}

func startFlight(t *testing.T, before ...string) *flight {
	f := &flight{t: t, node: startAlone(t, "enable-debug-command yes"), target: testbed.Start(t, testbed.Redis)}
	f.caller, f.other = openWire(t, f.node), openWire(t, f.node)
	f.target.Do("CLIENT", "PAUSE", 200000, "WRITE")
	f.caller.send("RPUSH k sent").expect(":1").send(append(before, migrateTo(f.target, "KEYS k"))...)
	for range before {
		f.caller.line()
	}
	awaitField(t, f.target, "blocked_clients", "1")
	return f
}

func (f *flight) letThrough() { f.target.Do("CLIENT", "UNPAUSE") }

func (f *flight) awaitParked(clients int) {
	testbed.Eventually(f.t, "the clients to be parked", func() bool {
		list, _ := f.node.Do("CLIENT", "LIST").Text()
		return strings.Count(list, " flags=b")+strings.Count(list, " flags=xb") == clients
	})
}

func TestCommandsOnAKeyInFlightWaitAndOthersRun(t *testing.T) {
	f := startFlight(t)
	replica := testbed.Start(t, testbed.Redis, f.node.ReplicaOf())
	awaitField(t, replica, "master_link_status", "up")
	writer, transaction := openWire(t, f.node).send("RPUSH k later"), openWire(t, f.node)
	transaction.send("MULTI", "LPOS k sent", "EXEC").expect("+OK", "+QUEUED")
	writer.check(writer.CloseWrite())
	f.awaitParked(3)
	f.other.send("SET free 1", "SPUBLISH k m").expect("+OK", ":0")
	f.letThrough()
	f.caller.expect("+OK")
	writer.expect(":1")
	transaction.expect("*1", "$-1")
	f.other.send("SET last 1", "WAIT 1 0").expect("+OK", ":1")
	openWire(t, replica).send("LRANGE k 0 -1").expect("*1", "$5", "later")
}

func TestABlockedMoveIntoAKeyInFlightWaits(t *testing.T) {
	node, target := startAlone(t), testbed.Start(t, testbed.Redis)
	mover, w := openWire(t, node).send("BLMOVE from k LEFT LEFT 0"), openWire(t, node)
	awaitField(t, node, "blocked_clients", "1")
	target.Do("CLIENT", "PAUSE", 200000, "WRITE")
	caller := openWire(t, node).send("RPUSH k sent", migrateTo(target, "KEYS k")).expect(":1")
	w.send("RPUSH from x", "LLEN from").expect(":1", ":1")
	target.Do("CLIENT", "UNPAUSE")
	caller.expect("+OK")
	mover.expect("$1", "x")
	w.send("LRANGE k 0 -1").expect("*1", "$1", "x")
}

func TestAKeyInFlightIsDeletedOnlyIfNothingSpeaksAgainstIt(t *testing.T) {
	const kept = "-ERR MIGRATE copied keys but did not delete them"
	t.Run("the caller has gone", func(t *testing.T) {
		f := startFlight(t)
		f.other.send("CLIENT KILL TYPE normal").line()
		f.letThrough()
		f.other.send("EXISTS k").expect(":0")
	})
	t.Run("flushed", func(t *testing.T) {
		f := startFlight(t)
		f.other.send("FLUSHALL", "SELECT 1").expect("+OK", "+OK")
		f.letThrough()
		f.caller.expect("+OK")
	})
	t.Run("swapped", func(t *testing.T) {
		f := startFlight(t, "SELECT 1", "SET k other", "SELECT 0")
		f.other.send("SWAPDB 0 1").expect("+OK")
		f.letThrough()
		f.caller.expect(kept+" all: they changed meanwhile").send("GET k").expect("$5", "other")
	})
	t.Run("expired", func(t *testing.T) {
		f := startFlight(t, "PEXPIRE k 1000")
		awaitField(t, f.node, "expired_keys", "1")
		offset := f.node.Info("master_repl_offset")
		f.letThrough()
		f.caller.expect("+OK")
		awaitField(t, f.node, "master_repl_offset", offset)
	})
	t.Run("paused", func(t *testing.T) {
		f := startFlight(t)
		f.other.send("CLIENT PAUSE 200000 WRITE").expect("+OK")
		f.letThrough()
		awaitField(t, f.node, "migrate_cached_sockets", "1")
		f.other.send("DBSIZE", "CLIENT UNPAUSE").expect(":1", "+OK")
		f.caller.expect("+OK").send("DBSIZE").expect(":0")
	})
	t.Run("demoted", func(t *testing.T) {
		f := startFlight(t)
		f.other.send("REPLICAOF " + testbed.Host + " 0").expect("+OK")
		f.letThrough()
		f.caller.expect(kept + ": this node stopped taking writes meanwhile").send("LLEN k").expect(":1")
	})
	t.Run("stopping", func(t *testing.T) {
		if code := startFlight(t).node.Terminate(); code != 0 {
			t.Errorf("exit status %d", code)
		}
	})
}

func TestNoPushIsLostWhileItsListKeepsLeaving(t *testing.T) {
	const moves = 200
	node, target := startAlone(t), testbed.Start(t, testbed.Redis)
	mover, writer, pushed, arrived := openWire(t, node), openWire(t, node), int64(0), int64(0)
	for range moves {
		writer.send("RPUSH k x").line()
		mover.send(migrateTo(target, "REPLACE KEYS k"))
		for range 5 {
			writer.send("RPUSH k x").line()
		}
		mover.expect("+OK")
		pushed, arrived = pushed+6, arrived+target.Client().LLen(t.Context(), "k").Val()
	}
	if left := node.Client().LLen(t.Context(), "k").Val(); arrived+left != pushed {
		t.Errorf("of %d elements, %d arrived and %d are left", pushed, arrived, left)
	}
}
