package server_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// wire is a raw connection, for what a client library would hide or refuse to do.
type wire struct {
	halfClosable
	t      *testing.T
	reader *bufio.Reader
}

type halfClosable interface {
	net.Conn
	CloseWrite() error
}

// startAlone makes the test parallel, and starts a node for it.
func startAlone(t *testing.T, config ...string) *testbed.Server {
	t.Helper()
	t.Parallel()
	return testbed.Start(t, testbed.PicketNode, config...)
}

func openWire(t *testing.T, node *testbed.Server) *wire {
	t.Helper()
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.ParseIP(testbed.Host), Port: node.Port})
	return wireOver(t, conn, err)
}

func (w *wire) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// send writes lines at once, each with its CRLF.
func (w *wire) send(lines ...string) *wire {
	w.t.Helper()
	_, err := io.WriteString(w, strings.Join(lines, "\r\n")+"\r\n")
	w.check(err)
	return w
}

func (w *wire) line() string {
	w.t.Helper()
	line, err := w.reader.ReadString('\n')
	w.check(err)
	return strings.TrimSuffix(line, "\r\n")
}

func (w *wire) expect(lines ...string) *wire {
	w.t.Helper()
	for _, want := range lines {
		if got := w.line(); got != want {
			w.t.Fatalf("got %.200q, want %.200q", got, want)
		}
	}
	return w
}

// expectClosed accepts a reset too, which is how closing looks when input was left unread.
func (w *wire) expectClosed() {
	w.t.Helper()
	if rest, err := io.ReadAll(w.reader); len(rest) > 0 || err != nil && !errors.Is(err, syscall.ECONNRESET) {
		w.t.Fatalf("got %.200q and %v, want the end of the connection", rest, err)
	}
}

func (w *wire) id() string {
	w.t.Helper()
	return strings.TrimPrefix(w.send("CLIENT ID").line(), ":")
}

func bulkHeader(text string) string { return "$" + strconv.Itoa(len(text)) }

func awaitField(t *testing.T, node *testbed.Server, field, want string) {
	t.Helper()
	testbed.Eventually(t, field+" to be "+want, func() bool { return node.Info(field) == want })
}
