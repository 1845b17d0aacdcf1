package server_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestHugePipelineBeforeAnyRead(t *testing.T) {
	const rounds = 30_000
	w, padding := openWire(t, startAlone(t)), strings.Repeat("x", 1000)
	w.send(slices.Repeat([]string{"INCR n", "*2", "$4", "ECHO", bulkHeader(padding), padding}, rounds)...)
	for i := range rounds {
		w.expect(":"+strconv.Itoa(i+1), bulkHeader(padding), padding)
	}
}

func TestCommandsArriveOneByteAtATime(t *testing.T) {
	node := startAlone(t)
	w, observer := openWire(t, node), node.Client()
	id := w.id()
	for _, text := range []string{"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\na\r\nb\r\n", "SET j \"c d\"\r\n"} {
		for i := range len(text) {
			testbed.Eventually(t, "the node to read each byte", func() bool {
				return strings.Contains(observer.Do(t.Context(), "CLIENT", "LIST", "ID", id).String(), fmt.Sprintf(" qbuf=%d ", i))
			})
			_, err := w.Write([]byte{text[i]})
			w.check(err)
		}
		w.expect("+OK")
	}
	w.send("MGET k j").expect("*2", "$4", "a", "b", "$3", "c d")
}

func TestHangUpRightBehindData(t *testing.T) {
	const clients = 50
	node := startAlone(t)
	for range clients {
		w := openWire(t, node).send("PING").expect("+PONG").send("INCR n")
		w.check(w.Close())
	}
	awaitField(t, node, "connected_clients", "1")
	openWire(t, node).send("GET n").expect("$2", strconv.Itoa(clients))
}

func TestHangUpWhileBlockedTakesNothing(t *testing.T) {
	node := startAlone(t)
	w := openWire(t, node).send("BLPOP l 0", "SET behind 1")
	awaitField(t, node, "blocked_clients", "1")
	w.check(w.Close())
	w = openWire(t, node).send("PING").expect("+PONG").send("BLPOP l 0")
	w.check(w.CloseWrite())
	w.expectClosed()
	awaitField(t, node, "total_blocking_keys", "0")
	openWire(t, node).send("RPUSH l x", "LLEN l", "EXISTS behind").expect(":1", ":1", ":0")
}

func TestCommandsWaitBehindABlockedOne(t *testing.T) {
	node := startAlone(t)
	w := openWire(t, node).send("ECHO a", "BLPOP l 0", "ECHO b").expect("$1", "a")
	w.send(slices.Repeat([]string{"INCR n"}, 5000)...)
	openWire(t, node).send("EXISTS n", "RPUSH l x").expect(":0", ":1")
	w.expect("*2", "$1", "l", "$1", "x", "$1", "b")
	for i := range 5000 {
		w.expect(":" + strconv.Itoa(i+1))
	}
}

// With an AOF, the replies are held, and are large enough to make the commands behind them wait.
func TestHalfClosedConnectionGetsItsReplies(t *testing.T) {
	for _, appendOnly := range []string{"no", "yes"} {
		t.Run("appendonly "+appendOnly, func(t *testing.T) {
			node, value := startAlone(t, "appendonly "+appendOnly, "appendfsync always"), strings.Repeat("x", 1<<20)
			node.Do("SET", "k", value)
			w := openWire(t, node).send(slices.Repeat([]string{"INCR n", "GET k"}, 10)...)
			w.check(w.CloseWrite())
			for i := range 10 {
				w.expect(":"+strconv.Itoa(i+1), bulkHeader(value), value)
			}
			w.expectClosed()
		})
	}
}

func TestClientsLeaveNothingBehind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("counting another process's descriptors needs /proc")
	}
	node := startAlone(t)
	node.Do("SET", "big", strings.Repeat("x", 1<<20))
	descriptors := func() int {
		entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", node.PID()))
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	before := descriptors()
	for range 20 {
		for _, last := range []string{
			"PING", "QUIT", "BLPOP l 0", "BLPOP l 1000", "WAIT 1 0", "SUBSCRIBE c", "PSUBSCRIBE c*", "WATCH k\r\nMULTI\r\nSET k 1",
			"*2\r\n$3\r\nGET", "*x", strings.Repeat("GET big\r\n", 8),
		} {
			w := openWire(t, node).send("PING", last).expect("+PONG")
			w.check(w.Close())
		}
	}
	awaitField(t, node, "connected_clients", "1")
	for _, field := range []string{"blocked_clients", "total_blocking_keys", "total_watched_keys", "pubsub_channels", "pubsub_patterns"} {
		awaitField(t, node, field, "0")
	}
	testbed.Eventually(t, "the descriptors to be closed", func() bool { return descriptors() <= before })
	node.Signal(syscall.SIGQUIT) // Go prints every goroutine.
	node.Wait()
	if serving, writing := strings.Count(node.Log(), "(*Inbox).Pump("), strings.Count(node.Log(), "(*Outbox).drain("); serving != 1 || writing != 0 {
		t.Errorf("%d goroutines read and %d write, want only the test's own reader", serving, writing)
	}
}
