package server_test

import (
	"strings"
	"testing"
	"time"
)

func TestWritePauseHoldsWritesAndWhatFollows(t *testing.T) {
	node := startAlone(t)
	admin := openWire(t, node)
	writing := openWire(t, node).send("MULTI", "INCR t").expect("+OK", "+QUEUED")
	admin.send("CLIENT PAUSE 1000000 WRITE").expect("+OK")
	writing.send("EXEC")
	pipeline := openWire(t, node).send("EXISTS k", "SET k 1", "EXISTS k").expect(":0")
	publisher, leaver := openWire(t, node).send("PUBLISH c m"), openWire(t, node).send("SET left 1")
	awaitField(t, node, "blocked_clients", "4")
	leaver.check(leaver.Close())
	awaitField(t, node, "blocked_clients", "3")
	admin.send("MULTI", "DBSIZE", "EXEC", "CLIENT UNPAUSE").expect("+OK", "+QUEUED", "*1", ":0", "+OK")
	pipeline.expect("+OK", ":1")
	writing.expect("*1", ":1")
	publisher.expect(":0")
	admin.send("EXISTS left").expect(":0")
}

func TestFullPauseHoldsReadsUntilItsTime(t *testing.T) {
	node := startAlone(t)
	reading := openWire(t, node).send("MULTI", "EXISTS k").expect("+OK", "+QUEUED")
	start := time.Now()
	// The second pause can neither shorten nor loosen the first.
	admin := openWire(t, node).send("MULTI", "CLIENT PAUSE 300 ALL", "CLIENT PAUSE 1 WRITE", "EXEC", "PING")
	admin.expect("+OK", "+QUEUED", "+QUEUED", "*2", "+OK", "+OK")
	reading.send("EXEC", "PING").expect("*1", ":0", "+PONG")
	if waited := time.Since(start); waited < 300*time.Millisecond {
		t.Errorf("a read ran after %v", waited)
	}
	admin.expect("+PONG")
}

func TestPauseKeepsExpiredKeys(t *testing.T) {
	node := startAlone(t)
	w := openWire(t, node).send("MULTI", "SET k 1 PX 1", "CLIENT PAUSE 1000000 WRITE", "EXEC")
	w.expect("+OK", "+QUEUED", "+QUEUED", "*2", "+OK", "+OK")
	w.send("WAIT 1 250", "GET k", "DBSIZE", "CLIENT UNPAUSE").expect(":0", "$-1", ":1", "+OK")
	awaitField(t, node, "expired_keys", "1")
}

func TestClientKill(t *testing.T) {
	node := startAlone(t)
	admin, byID, byAddr, blocked := openWire(t, node), openWire(t, node), openWire(t, node), openWire(t, node)
	subscriber := openWire(t, node).send("SUBSCRIBE c").expect("*3", "$9", "subscribe", "$1", "c", ":1")
	byAddr.id()
	blockedID := blocked.id()
	blocked.send("BLPOP l 0")
	awaitField(t, node, "blocked_clients", "1")
	admin.send("CLIENT KILL ID "+byID.id(), "CLIENT KILL "+byAddr.LocalAddr().String(), "CLIENT KILL TYPE pubsub").expect(":1", "+OK", ":1")
	admin.send("CLIENT KILL ID "+blockedID, "RPUSH l x", "LLEN l", "PUBLISH c m").expect(":1", ":1", ":1", ":0")
	own := admin.id()
	admin.send("CLIENT KILL ID "+own, "CLIENT KILL ID "+own+" SKIPME no", "PING").expect(":0", ":1")
	for _, w := range []*wire{byID, byAddr, subscriber, blocked, admin} {
		w.expectClosed()
	}
}

func TestClientUnblock(t *testing.T) {
	node := startAlone(t)
	admin, w := openWire(t, node), openWire(t, node)
	id := w.id()
	for _, test := range []struct{ blocking, reason, reply string }{
		{"BLPOP l 0", "", "*-1"},
		{"BZPOPMIN z 0", "ERROR", "-UNBLOCKED client unblocked via CLIENT UNBLOCK"},
		{"WAIT 1 0", "TIMEOUT", ":0"},
	} {
		w.send(test.blocking, "PING")
		awaitField(t, node, "blocked_clients", "1")
		admin.send("CLIENT UNBLOCK "+id+" "+test.reason, "CLIENT UNBLOCK "+id).expect(":1", ":0")
		w.expect(test.reply, "+PONG")
	}
}

func TestClientReplyCoversABlockedCommand(t *testing.T) {
	node := startAlone(t)
	w := openWire(t, node)
	for _, mode := range []string{"SKIP", "OFF"} {
		w.send("CLIENT REPLY "+mode, "BLPOP l 0", "CLIENT REPLY ON", "LLEN l")
		awaitField(t, node, "blocked_clients", "1")
		node.Do("RPUSH", "l", "x")
		w.expect("+OK", ":0")
	}
}

func TestActiveExpiry(t *testing.T) {
	node := startAlone(t, "notify-keyspace-events Ex", "enable-debug-command yes")
	subscriber := openWire(t, node).send("SUBSCRIBE __keyevent@3__:expired")
	subscriber.expect("*3", "$9", "subscribe", "$22", "__keyevent@3__:expired", ":1")
	w := openWire(t, node).send("DEBUG SET-ACTIVE-EXPIRE 0", "SET stays 1 EX 1000").expect("+OK", "+OK")
	for i := range 1000 {
		w.send("SET " + strings.Repeat("k", i+1) + " 1 PX 1").expect("+OK")
	}
	w.send("SELECT 3", "SET k 1 PX 1", "WAIT 1 250", "DBSIZE", "DEBUG SET-ACTIVE-EXPIRE 1").expect("+OK", "+OK", ":0", ":1", "+OK")
	awaitField(t, node, "expired_keys", "1001")
	subscriber.expect("*3", "$7", "message", "$22", "__keyevent@3__:expired", "$1", "k")
	w.send("DBSIZE", "SELECT 0", "DBSIZE").expect(":0", "+OK", ":1")
}

func TestDebugGuard(t *testing.T) {
	w := openWire(t, startAlone(t))
	for _, args := range []string{"SLEEP 0", "POPULATE 1", "RELOAD", "LOADAOF", "DIGEST", "DIGEST-VALUE k", "SET-ACTIVE-EXPIRE 0"} {
		if got := w.send("DEBUG " + args).line(); !strings.HasPrefix(got, "-ERR DEBUG command not allowed") {
			t.Errorf("DEBUG %s: %s", args, got)
		}
	}
	w.send("CONFIG SET enable-debug-command yes", "DBSIZE")
	w.expect("-ERR CONFIG SET failed (possibly related to argument 'enable-debug-command') - can't set immutable config", ":0")
}

func TestDebugSubcommands(t *testing.T) {
	node := startAlone(t, "enable-debug-command local", "appendonly yes")
	w, nothing := openWire(t, node), "+"+strings.Repeat("0", 40)
	w.send("DEBUG DIGEST", "SET key:1 own", "RPUSH l a b").expect(nothing, "+OK", ":2")
	logged := w.send("DEBUG DIGEST").line()
	w.send("DEBUG LOADAOF", "DEBUG DIGEST").expect("+OK", logged)
	w.send("DEBUG POPULATE 3", "DEBUG POPULATE 1 p 3", "MGET key:1 key:2 p:0").expect("+OK", "+OK", "*3", "$3", "own", "$7", "value:2", "$3", "val")
	populated := w.send("DEBUG DIGEST").line()
	w.send("DEBUG RELOAD", "DEBUG DIGEST", "DBSIZE", "COPY l m").expect("+OK", populated, ":5", ":1")
	list := w.send("DEBUG DIGEST-VALUE l m none").expect("*3").line()
	w.expect(list, nothing)
	if logged == nothing || populated == logged || list == nothing {
		t.Errorf("the digests %s, %s and %s do not follow the data", logged, populated, list)
	}
	start := time.Now()
	if w.send("DEBUG SLEEP 0.05").expect("+OK"); time.Since(start) < 50*time.Millisecond {
		t.Error("DEBUG SLEEP returned early")
	}
}
