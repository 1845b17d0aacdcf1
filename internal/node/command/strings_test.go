package command

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
)

// stringNode runs commands at a chosen time and in a chosen role, which the comparison with Redis cannot.
type stringNode struct {
	Call
	table      *Table
	quiet      bool
	replicated []string
}

func newStringNode(t testing.TB) *stringNode {
	space := store.New(2)
	t.Cleanup(space.Release)
	n := &stringNode{table: NewTable()}
	n.Call = Call{Reply: &resp.Writer{}, Keyspace: space, DB: space.DB(0), Now: 1000, MaxString: 100, Host: stringHost{n}}
	return n
}

type stringHost struct{ node *stringNode }

func (stringHost) Modified(int, []byte)              {}
func (stringHost) Wake(int, []byte)                  {}
func (stringHost) Replacing(_, _ *store.DB)          {}
func (stringHost) Notify(Class, string, int, []byte) {}

func (h stringHost) Replicate(_ int, args [][]byte) {
	if !h.node.quiet {
		h.node.replicated = append(h.node.replicated, string(bytes.Join(args, []byte(" "))))
	}
}

func (n *stringNode) runWords(args [][]byte) error {
	n.Args, n.replicated = args, nil
	n.Reply.Reset()
	return n.Run(n.table.Find(args[0]))
}

func (n *stringNode) expect(t *testing.T, line, reply string, replicated ...string) {
	t.Helper()
	_ = n.runWords(bytes.Fields([]byte(line))) // An error is in the reply.
	if got := strings.Join(strings.Fields(string(n.Reply.Buf)), " "); got != reply || !slices.Equal(n.replicated, replicated) {
		t.Errorf("%s replied %q and replicated %q, want %q and %q", line, got, n.replicated, reply, replicated)
	}
}

func TestStringWritesReplicateWithoutAClock(t *testing.T) {
	n := newStringNode(t)
	n.expect(t, "set k 1 nx get ex 2", "$-1", "SET k 1 PXAT 3000")
	n.expect(t, "set k 2 nx", "$-1")
	n.expect(t, "set k 2 ifeq 1 keepttl", "+OK", "SET k 2 PXAT 3000")
	n.expect(t, "incrbyfloat k 0.1", "$3 2.1", "SET k 2.1 KEEPTTL")
	n.expect(t, "pexpire k 1500 lt", ":1", "PEXPIREAT k 2500")
	n.expect(t, "ttl k", ":2")
	n.expect(t, "msetex 2 a 1 b 2 px 5", ":1", "SET a 1 PXAT 1005", "SET b 2 PXAT 1005")
	n.expect(t, "expire b 0", ":1", "DEL b")
	n.Now = 1005
	n.expect(t, "pttl a", ":0")
	n.Now = 1006
	n.expect(t, "set a 2", "+OK", "DEL a", "set a 2")
	n.expect(t, "pexpireat a 9223372036854775807", ":1", "PEXPIREAT a 9223372036854775807")
	n.expect(t, "expiretime a", ":9223372036854776")
}

func TestReplayedStringCommandsKeepWhatThePrimaryKept(t *testing.T) {
	n := newStringNode(t)
	n.expect(t, "set k 1 ifdeq 0123456789abcdef", "-ERR syntax error")
	n.Expiry = Ignore
	n.expect(t, "set k 1 ifdeq 0123456789abcdef", "+OK", "SET k 1")
	n.expect(t, "set k 1 ifne 0 xx", "+OK", "SET k 1")
	n.expect(t, "pexpireat k 0", ":1", "PEXPIREAT k 1")
	n.expect(t, "incr k", ":2", "incr k")
	n.expect(t, "setrange k 200 x", ":201", "setrange k 200 x")
	n.Expiry = Hide
	n.expect(t, "get k", "$-1")
	n.expect(t, "keys *", "*0")
	n.expect(t, "scan 0", "*2 $1 0 *0")
	n.expect(t, "randomkey", "$1 k")
	n.expect(t, "dbsize", ":1")
	n.Expiry = Reap
	n.expect(t, "scan 0", "*2 $1 0 *0", "DEL k")
	n.expect(t, "psetex k 1 v", "+OK", "SET k v PXAT 1001")
	n.Now += 2
	n.expect(t, "randomkey", "$-1", "DEL k")
}

func TestStringLimits(t *testing.T) {
	n := newStringNode(t)
	n.expect(t, "setrange k 99 x", ":100", "setrange k 99 x")
	n.expect(t, "append k x", "-"+string(errStringTooLong))
	n.expect(t, "mset a 1234 b 12345", "+OK", "mset a 1234 b 12345")
	n.expect(t, "lcs a a", "$4 1234")
	n.expect(t, "lcs a b", "-ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
}

func TestMSetExKeysAreEveryOtherWord(t *testing.T) {
	msetex := NewTable().Find([]byte("msetex"))
	if places, ok := msetex.KeyPlaces(nil, bytes.Fields([]byte("msetex 2 a 1 b 2 ex 5"))); !ok || !slices.Equal(places, []int{2, 4}) {
		t.Errorf("got the places %v, %t", places, ok)
	}
	if _, ok := msetex.KeyPlaces(nil, bytes.Fields([]byte("msetex 2 a 1 b"))); ok {
		t.Error("a key without a value was accepted")
	}
}

func TestBusiestStringCommandsDoNotAllocate(t *testing.T) {
	n := newStringNode(t)
	n.quiet = true
	for _, line := range []string{"SET k value", "GET k", "GET missing", "INCR n", "SET k value EX 100", "SETEX k 100 value", "MSET a 1 b 2"} {
		args := bytes.Fields([]byte(line))
		allocations := testing.AllocsPerRun(1000, func() {
			if err := n.runWords(args); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s allocates %v times", line, allocations)
		}
	}
}
