package server_test

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestLimitsBeforeLogin(t *testing.T) {
	node, large := startAlone(t, "requirepass secret"), strings.Repeat("x", 20_000)
	openWire(t, node).send("*11").expect("-ERR Protocol error: unauthenticated multibulk length").expectClosed()
	openWire(t, node).send("*2", "$4", "AUTH", "$16385").expect("-ERR Protocol error: unauthenticated bulk length").expectClosed()
	w := openWire(t, node).send("SET k 1", "AUTH wrong", "AUTH secret", "*2", "$4", "ECHO", bulkHeader(large), large, "EXISTS k")
	w.expect("-NOAUTH Authentication required.", "-WRONGPASS invalid username-password pair or user is disabled.", "+OK", bulkHeader(large), large, ":0")
	w.send("RESET").expect("+RESET").send("*11").expect("-ERR Protocol error: unauthenticated multibulk length").expectClosed()
	if strings.Contains(node.Log(), "secret") {
		t.Error("the password is in the log")
	}
}

// The node gets a network of its own, in which the loopback device also has an ordinary address.
func TestProtectedMode(t *testing.T) {
	t.Parallel()
	const outside = "192.0.2.1"
	unshare, nsenter, cli := testbed.Binary(t, "unshare"), testbed.Binary(t, "nsenter"), testbed.Binary(t, "redis-cli")
	if output, err := exec.Command(unshare, "-Urn", "ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		t.Skipf("cannot make a network namespace: %v: %s", err, output)
	}
	node := testbed.Run(t, unshare, "-Urn", "sh", "-c",
		"ip link set lo up && ip address add "+outside+` dev lo && exec "$0" node --save "" --enable-debug-command local`, testbed.Picket(t))
	testbed.Eventually(t, "the node to start", func() bool { return strings.Contains(node.Log(), "ready to accept") })
	for _, step := range []struct{ host, command, want string }{
		{outside, "PING", "DENIED"},
		{testbed.Host, "CONFIG SET protected-mode no", "OK"},
		{outside, "PING", "PONG"},
		{outside, "DEBUG SLEEP 0", "not allowed"},
		{testbed.Host, "CONFIG SET protected-mode yes requirepass secret", "OK"},
		{outside, "PING", "NOAUTH"},
	} {
		enter := []string{"-t", strconv.Itoa(node.PID()), "-U", "-n", "--preserve-credentials", cli, "-h", step.host}
		output, err := exec.CommandContext(t.Context(), nsenter, append(enter, strings.Fields(step.command)...)...).CombinedOutput()
		if !strings.Contains(string(output), step.want) {
			t.Errorf("%s from %s: got %q and %v, want %s", step.command, step.host, output, err, step.want)
		}
	}
}

func TestBulkLimit(t *testing.T) {
	node, largest := startAlone(t, "proto-max-bulk-len 1mb"), strings.Repeat("x", 1<<20)
	w := openWire(t, node).send("*3", "$3", "SET", "$1", "k", bulkHeader(largest), largest, "APPEND k x")
	w.expect("+OK", "-ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	w.send("*2", "$4", "ECHO", "$1048577").expect("-ERR Protocol error: invalid bulk length").expectClosed()
}

func TestQueryBufferLimit(t *testing.T) {
	node, part := startAlone(t, "client-query-buffer-limit 1mb"), strings.Repeat("x", 10_000)
	argument := bulkHeader(part) + "\r\n" + part + "\r\n"
	set := "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n" + argument
	for name, input := range map[string]string{
		"one command":          "*1000\r\n$4\r\nMSET\r\n" + strings.Repeat(argument, 200),
		"a transaction":        "MULTI\r\n" + strings.Repeat(set, 200) + "EXEC\r\n",
		"behind a blocked one": "BLPOP l 0\r\n" + strings.Repeat(set, 400),
	} {
		w := openWire(t, node)
		_, _ = io.WriteString(w, input) // The node may close the connection before the end.
		if _, err := io.ReadAll(w); os.IsTimeout(err) {
			t.Fatalf("%s: the connection stayed open", name)
		}
	}
	w := openWire(t, node).send("DBSIZE", strings.Repeat(set, 400)).expect(":0")
	w.expect(slices.Repeat([]string{"+OK"}, 400)...) // What has run does not count.
}

func TestMaxClients(t *testing.T) {
	node := startAlone(t)
	awaitField(t, node, "connected_clients", "1")
	node.Do("CONFIG", "SET", "maxclients", "2")
	last := openWire(t, node).send("PING").expect("+PONG")
	openWire(t, node).expect("-ERR max number of clients reached").expectClosed()
	awaitField(t, node, "rejected_connections", "1")
	last.send("QUIT").expect("+OK").expectClosed()
	openWire(t, node).send("PING").expect("+PONG")
}

func TestSlowSubscriberIsDropped(t *testing.T) {
	for name, limit := range map[string]string{"hard": "2mb 0 0", "soft": "0 1mb 1"} {
		t.Run(name, func(t *testing.T) {
			node, message := startAlone(t, "client-output-buffer-limit pubsub "+limit), strings.Repeat("x", 256<<10)
			confirmation := []string{"*3", "$9", "subscribe", "$1", "c", ":1"}
			openWire(t, node).send("SUBSCRIBE c").expect(confirmation...)
			quick := openWire(t, node).send("SUBSCRIBE c").expect(confirmation...)
			for range 80 { // Far more than the sockets hold.
				node.Do("PUBLISH", "c", message)
				quick.expect("*3", "$7", "message", "$1", "c", bulkHeader(message), message)
			}
			awaitField(t, node, "client_output_buffer_limit_disconnections", "1")
			openWire(t, node).send("PUBLISH c m").expect(":1")
		})
	}
}

func TestIdleTimeoutSparesWaitingClients(t *testing.T) {
	node := startAlone(t, "timeout 1")
	subscriber := openWire(t, node).send("SUBSCRIBE c").expect("*3", "$9", "subscribe", "$1", "c", ":1")
	blocked := openWire(t, node).send("PING", "BLPOP l 0").expect("+PONG")
	openWire(t, node).expectClosed()
	openWire(t, node).send("PUBLISH c m", "RPUSH l x").expect(":1", ":1")
	subscriber.expect("*3", "$7", "message")
	blocked.expect("*2", "$1", "l")
}
