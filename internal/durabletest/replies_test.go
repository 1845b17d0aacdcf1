package durabletest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/member"
	"github.com/picket-ha/picket/internal/testbed"
)

// wire is a connection that shows each byte as it arrives.
type wire struct {
	g      *group
	conn   net.Conn
	reader *bufio.Reader
	// sent is the last input, for messages.
	sent string
}

func (g *group) dial(node *testbed.Server) *wire {
	g.Helper()
	conn, err := net.Dial("tcp", node.Addr())
	g.must(err)
	g.Cleanup(func() { _ = conn.Close() })
	return &wire{g: g, conn: conn, reader: bufio.NewReader(conn)}
}

// send takes inline commands with semicolons between them, and writes them at once.
func (w *wire) send(commands string) *wire {
	w.g.Helper()
	w.sent = commands
	_, err := io.WriteString(w.conn, strings.ReplaceAll(commands, ";", "\r\n")+"\r\n")
	w.g.must(err)
	return w
}

// expect takes the lines of the replies with spaces between them.
func (w *wire) expect(lines string) *wire {
	w.g.Helper()
	w.g.must(w.conn.SetReadDeadline(time.Now().Add(testbed.Patience)))
	for want := range strings.FieldsSeq(lines) {
		line, err := w.reader.ReadString('\n')
		if got, _, _ := strings.Cut(strings.TrimSpace(line), " "); err != nil || got != want {
			w.g.Fatalf("after %.60q came %.60q (%v), want %.60q", w.sent, line, err, want)
		}
	}
	return w
}

// silent reports whether the connection is open, and nothing has arrived on it.
func (w *wire) silent() bool {
	w.g.must(w.conn.SetReadDeadline(time.Now().Add(5 * time.Millisecond)))
	_, err := w.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func (w *wire) expectClosed() {
	w.g.Helper()
	w.g.must(w.conn.SetReadDeadline(time.Now().Add(testbed.Patience)))
	if rest, err := io.ReadAll(w.reader); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		w.g.Fatalf("after %.60q came %.60q (%v), want the end of the connection", w.sent, rest, err)
	}
}

func calls(node *testbed.Server, command string) int {
	_, stats, _ := strings.Cut(node.Do("INFO", "commandstats").String(), "cmdstat_"+command+":calls=")
	text, _, _ := strings.Cut(stats, ",")
	count, _ := strconv.Atoi(text) // A command that has never run has no line.
	return count
}

// sendAndAwait returns once the last of the commands has run.
func (w *wire) sendAndAwait(node *testbed.Server, commands string) *wire {
	w.g.Helper()
	last := strings.ToLower(strings.Fields(commands[strings.LastIndex(commands, ";")+1:])[0])
	before := calls(node, last)
	w.send(commands)
	testbed.Eventually(w.g, commands+" to run", func() bool { return calls(node, last) > before })
	return w
}

// provoke makes a node owe a reply or a message on every path, once cut has been called.
func (g *group) provoke(node *testbed.Server, cut func()) (owed map[*wire]string) {
	g.Helper()
	node.Do("CONFIG", "SET", "notify-keyspace-events", "Eh")
	watcher := g.dial(node).send("WATCH text").expect("+OK")
	owed = map[*wire]string{
		g.dial(node).sendAndAwait(node, "BLPOP queue 0"):                                                        "*2 $5 queue $3 job",
		g.dial(node).send("SUBSCRIBE __keyevent@0__:hset").expect("*3 $9 subscribe $19 __keyevent@0__:hset :1"): "*3 $7 message $19 __keyevent@0__:hset $4 hash",
		g.dial(node).send("SUBSCRIBE news").expect("*3 $9 subscribe $4 news :1"):                                "*3 $7 message $4 news $4 done",
	}
	cut()
	for _, c := range [][2]string{
		{"SET text a;APPEND text b;PING;STRLEN text", "+OK :2 +PONG :2"},
		{"MULTI;INCR n;INCR n;EXEC", "+OK +QUEUED +QUEUED *2 :1 :2"},
		{"RPUSH queue job", ":1"},
		{"HSET hash f v;PUBLISH news done", ":1 :1"},
		{"LLEN text", "-WRONGTYPE"},
		{"GET text", "$2 ab"},
		{"BRPOP empty 0.001", "*-1"},
	} {
		owed[g.dial(node).sendAndAwait(node, c[0])] = c[1]
	}
	owed[watcher.sendAndAwait(node, "MULTI;EXEC")] = "+OK *-1"
	return owed
}

func TestAsyncRepliesDoNotWait(t *testing.T) {
	t.Parallel()
	g := startNodes(t, 2)
	for w, reply := range g.provoke(g.nodes[0], func() { g.freeze(g.nodes[1]) }) {
		testbed.Eventually(t, "the reply to "+w.sent, func() bool { return !w.silent() })
		w.expect(reply)
	}
}

func TestRepliesWaitForTheirCommit(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	primary, replicas := g.settle(3)
	g.supervisors[0].Kill() // The primary must stay, however long it cannot commit.
	for _, step := range []struct {
		name string
		run  func(*group, *testbed.Server, []*testbed.Server)
	}{
		{"every path", everyPathWaits}, {"lease", aReadWithoutALeaseWaits}, {"bound", heldRepliesAreBounded}, {"stall", aStalledPrimaryGivesUp},
	} {
		t.Log(step.name)
		step.run(g, primary, replicas)
		for _, replica := range replicas {
			replica.Thaw()
		}
	}
}

func everyPathWaits(g *group, primary *testbed.Server, replicas []*testbed.Server) {
	hellos := g.dial(primary).send("SUBSCRIBE " + model.HelloChannel).expect("*3 $9 subscribe $18 " + model.HelloChannel + " :1")
	owed := g.provoke(primary, func() { g.freeze(replicas...) })
	owed[g.dial(primary).sendAndAwait(primary, "SET other a;PSYNC ? -1")] = "+OK -ERR"
	g.dial(primary).send("PING;PUBLISH " + model.HelloChannel + " hi;ROLE").expect("+PONG :1 *3 $6 master")
	hellos.expect("*3 $7 message $18 " + model.HelloChannel + " $2 hi")
	g.require(primary.Info("durability_leading") == "1", "INFO does not answer")
	for w := range owed {
		g.require(w.silent(), fmt.Sprintf("%q was answered before its commit", w.sent))
	}
	replicas[0].Thaw() // One makes a majority.
	for w, reply := range owed {
		w.expect(reply)
	}
}

// No write is pending here, but another primary could have been made since the last.
func aReadWithoutALeaseWaits(g *group, primary *testbed.Server, replicas []*testbed.Server) {
	primary.Do("SET", "leased", "old")
	g.freeze(replicas...)
	frozenAt := time.Now()
	testbed.Eventually(g, "the lease to end", func() bool { return time.Since(frozenAt) > member.Lease })
	read := g.dial(primary).sendAndAwait(primary, "GET leased")
	g.require(read.silent(), "a read was answered with no lease")
	replicas[1].Thaw()
	read.expect("$3 old")
}

func heldRepliesAreBounded(g *group, primary *testbed.Server, replicas []*testbed.Server) {
	const size, reads, mostHeld = 64 << 10, 100, 1 << 20
	value := strings.Repeat("x", size)
	primary.Do("SET", "large", value)
	g.freeze(replicas...)
	before := calls(primary, "get")
	greedy := g.dial(primary).sendAndAwait(primary, "SET mine a"+strings.Repeat(";GET large", reads))
	other := g.dial(primary).sendAndAwait(primary, "INCR theirs")
	if ran := calls(primary, "get") - before; ran > mostHeld/size+1 {
		g.Fatalf("%d replies of %d bytes are held", ran, size)
	}
	replicas[0].Thaw()
	other.expect(":1")
	greedy.expect("+OK" + strings.Repeat(fmt.Sprintf(" $%d %s", size, value), reads))
}

func aStalledPrimaryGivesUp(g *group, primary *testbed.Server, replicas []*testbed.Server) {
	idle := g.dial(primary).send("PING").expect("+PONG")
	g.freeze(replicas...)
	g.dial(primary).send("INCR doubtful").expectClosed()
	idle.send("INCR refused;GET doubtful;MULTI;INCR refused;EXEC;PING").expect("-NOREPLICAS -NOREPLICAS +OK -NOREPLICAS -EXECABORT +PONG")
	replicas[0].Thaw()
	testbed.Retry(g, func() error { return primary.Client().DBSize(g.Context()).Err() })
	idle.send("INCR refused;GET doubtful").expect(":1 $1 1")
}
