package memorytest

import (
	"bufio"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

var megabytesFlag = flag.Int("mb", 0, "maxmemory in MiB, for the measurements at full size")

// node is a server with a raw connection, which is lighter than a client library and so loads it harder.
type node struct {
	*testbed.Server
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
	queue   resp.Writer
	queued  int
}

func start(t *testing.T, kind testbed.Kind, config ...string) *node {
	t.Helper()
	n := &node{Server: testbed.Start(t, kind, append(config, "enable-debug-command yes")...), t: t}
	conn, err := net.Dial("tcp", n.Addr())
	n.check(err)
	t.Cleanup(func() { _ = conn.Close() })
	n.conn, n.replies = conn, bufio.NewReaderSize(conn, 64<<10)
	return n
}

func (n *node) check(err error) {
	if err != nil {
		n.t.Helper()
		n.t.Fatal(err)
	}
}

func (n *node) add(name string, args ...[]byte) {
	n.queue.Array(1 + len(args))
	n.queue.BulkString(name)
	for _, arg := range args {
		n.queue.Bulk(arg)
	}
	n.queued++
}

// flush sends what was added, and returns which replies were null. An error fails the test.
func (n *node) flush() (null []bool) {
	_, err := n.conn.Write(n.queue.Buf)
	n.check(err)
	for n.queue.Buf = n.queue.Buf[:0]; n.queued > 0; n.queued-- {
		line, err := n.replies.ReadSlice('\n')
		n.check(err)
		null = append(null, string(line) == "$-1\r\n")
		switch line[0] {
		case '-':
			n.t.Fatalf("%s answered %s", n, line)
		case '$':
			if size, _ := resp.ParseInt(line[1 : len(line)-2]); size >= 0 {
				_, err = n.replies.Discard(int(size) + 2)
				n.check(err)
			}
		}
	}
	return null
}

// fill sets keys to 1000 bytes each.
func (n *node) fill(prefix string, keys int, options ...[]byte) {
	for i := range keys {
		n.add("SET", append([][]byte{fmt.Append(nil, prefix, i), make([]byte, 1000)}, options...)...)
	}
	n.flush()
}

func (n *node) number(field string) int {
	n.t.Helper()
	value, err := strconv.Atoi(n.Info(field))
	n.check(err)
	return value
}

func (n *node) await(field, want string) {
	n.t.Helper()
	testbed.Eventually(n.t, field+" to be "+want, func() bool { return n.Info(field) == want })
}

func (n *node) count(pattern string) int {
	keys, err := n.Do("KEYS", pattern).Slice()
	n.check(err)
	return len(keys)
}

// status returns a size in bytes from the kernel's account of the process.
func (n *node) status(field string) int {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.PID()))
	if err != nil {
		n.t.Skip("the system does not tell what a process holds: ", err)
	}
	_, rest, _ := strings.Cut(string(text), field+":")
	var kilobytes int
	_, err = fmt.Sscan(rest, &kilobytes)
	n.check(err)
	return kilobytes << 10
}
