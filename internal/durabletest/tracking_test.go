package durabletest

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestInvalidationWaitsForItsCommitBehindHeldReplies(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	primary, replicas := g.settle(3)
	open := func(commands string) net.Conn {
		conn, err := net.Dial("tcp", primary.Addr())
		g.must(err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, commands)
		g.must(err)
		return conn
	}
	expect := func(conn net.Conn, want string) {
		got := make([]byte, len(want))
		g.must(conn.SetReadDeadline(time.Now().Add(testbed.Patience)))
		if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
	const tracking, invalidation = "CLIENT REPLY SKIP\r\nHELLO 3\r\nCLIENT TRACKING on\r\n", ">2\r\n$10\r\ninvalidate\r\n*1\r\n$1\r\nk\r\n"
	idle := open(tracking + "GET k\r\n")
	expect(idle, "+OK\r\n_\r\n")

	g.freeze(replicas...)
	busy := open(tracking + "SET other 1\r\nGET k\r\n")
	testbed.Eventually(t, "both to have read the key", func() bool { return primary.Info("tracking_total_items") == "2" })
	open("SET k 1\r\n")
	testbed.Eventually(t, "the write to run", func() bool { return primary.Info("tracking_total_items") == "0" })
	g.must(idle.SetReadDeadline(time.Now().Add(20 * time.Millisecond)))
	_, err := idle.Read(make([]byte, 1))
	g.require(errors.Is(err, os.ErrDeadlineExceeded), "an invalidation left before its write was committed")

	replicas[0].Thaw()
	expect(idle, invalidation)
	expect(busy, "+OK\r\n+OK\r\n_\r\n"+invalidation)
}
