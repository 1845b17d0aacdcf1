package bench

import (
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	// standInsVariable has this binary serve stand-ins: "SIDE FIRST COUNT PORT".
	standInsVariable = "BENCH_STAND_INS"
	// standInsPerProcess keeps a process within the usual limit of open files.
	standInsPerProcess = 500

	primarySide, replicaSide = 1, 2
)

// standIn answers a supervisor as an empty node would. Thousands of real ones would be all that a small machine measured.
type standIn struct {
	mu              sync.Mutex
	id, history     string
	parent, follows string
	// feeds is the line that names its replica.
	feeds       string
	subscribers []net.Conn
}

func standInHost(side, group int) string {
	return fmt.Sprintf("127.%d.%d.%d", side, group/250, group%250+1)
}

func (t *turn) startStandIns(size int) (groups []watched, primaries []*testbed.Process) {
	self, err := os.Executable()
	t.must(err)
	port := testbed.Port(t)
	start := func(side, first int) *testbed.Process {
		p := testbed.Run(t, "env", standInsVariable+"="+fmt.Sprint(side, first, min(standInsPerProcess, size-first), port), self)
		testbed.Eventually(t, "the stand-ins to listen", func() bool { return strings.Contains(p.Log(), "listening") })
		return p
	}
	for i := range size {
		groups = append(groups, watched{fmt.Sprint("group", i), fmt.Sprint(standInHost(primarySide, i), " ", port)})
		if i%standInsPerProcess == 0 {
			primaries = append(primaries, start(primarySide, i))
			start(replicaSide, i)
		}
	}
	return groups, primaries
}

// serveStandIns never returns.
func serveStandIns(spec string) {
	var side, first, count, port int
	if _, err := fmt.Sscan(spec, &side, &first, &count, &port); err != nil {
		log.Fatal(err)
	}
	for i := first; i < first+count; i++ {
		node := &standIn{id: fmt.Sprintf("%020d%020d", side, i), history: fmt.Sprintf("%040d", i+1)}
		if side == primarySide {
			node.feeds = fmt.Sprintf("slave0:ip=%s,port=%d,state=online,offset=100,lag=0\r\n", standInHost(replicaSide, i), port)
		} else {
			node.follows = fmt.Sprintf("master_host:%s\r\nmaster_port:%d\r\n", standInHost(primarySide, i), port)
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(standInHost(side, i), fmt.Sprint(port)))
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go node.serve(conn)
			}
		}()
	}
	log.Print("listening")
	select {}
}

func (n *standIn) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	in := resp.NewReader(resp.DefaultLimits())
	var out resp.Writer
	var queued [][]string
	for inTransaction := false; in.Fill(conn) == nil; out.Reset() {
		for raw, size, _ := in.Next(nil); size > 0; raw, size, _ = in.Next(nil) {
			var args []string
			for _, arg := range raw {
				args = append(args, string(arg))
			}
			switch {
			case args[0] == "MULTI":
				inTransaction, queued = true, nil
				out.Simple("OK")
			case args[0] == "EXEC":
				inTransaction = false
				out.Array(len(queued))
				for _, args := range queued {
					n.answer(&out, conn, args)
				}
			case inTransaction:
				queued = append(queued, args)
				out.Simple("QUEUED")
			default:
				n.answer(&out, conn, args)
			}
		}
		_, _ = conn.Write(out.Buf) // The next read fails too.
	}
}

func (n *standIn) answer(out *resp.Writer, conn net.Conn, args []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch args[0] {
	case "PING":
		out.Simple("PONG")
	case "INFO":
		out.BulkString(n.info())
	case "SUBSCRIBE":
		n.subscribers = append(n.subscribers, conn)
		out.Buf = fmt.Appendf(out.Buf, "*3\r\n$9\r\nsubscribe\r\n$%d\r\n%s\r\n:1\r\n", len(args[1]), args[1])
	case "PUBLISH":
		message := fmt.Appendf(nil, "*3\r\n$7\r\nmessage\r\n$%d\r\n%s\r\n$%d\r\n%s\r\n", len(args[1]), args[1], len(args[2]), args[2])
		n.subscribers = slices.DeleteFunc(n.subscribers, func(subscriber net.Conn) bool {
			_, err := subscriber.Write(message)
			return err != nil
		})
		out.Int(int64(len(n.subscribers)))
	case "SLAVEOF":
		if n.follows != "" && args[1] == "NO" {
			n.follows, n.parent, n.history = "", n.history, n.id
		}
		out.Simple("OK")
	default:
		out.Simple("OK")
	}
}

// info is as long as a real node's.
func (n *standIn) info() string {
	role := "role:master\r\n" + n.feeds
	if n.follows != "" {
		role = "role:slave\r\n" + n.follows + "master_link_status:up\r\nslave_repl_offset:100\r\nslave_priority:100\r\n"
	}
	if n.parent != "" {
		role += "master_replid2:" + n.parent + "\r\nsecond_repl_offset:101\r\n"
	}
	return "run_id:" + n.id + "\r\n" + role + "master_replid:" + n.history + "\r\nmaster_repl_offset:100\r\n" + strings.Repeat("some_other_statistic:123456\r\n", 240)
}
