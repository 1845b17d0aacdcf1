package clustertest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// wire is a raw socket, since a client library would hide differences.
type wire struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func dial(t *testing.T, addr string) *wire {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
	return &wire{conn, t, bufio.NewReader(conn)}
}

// send takes words with spaces between them. Two quotes are an empty word.
func (w *wire) send(line string) {
	w.t.Helper()
	words := strings.Fields(line)
	request := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		word = strings.TrimPrefix(word, `""`)
		request += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	must(w.t, w.SetDeadline(time.Now().Add(testbed.Patience)))
	_, err := io.WriteString(w, request)
	must(w.t, err)
}

// read returns a reply on one line, with its types: *[$text :1].
func (w *wire) read() string {
	w.t.Helper()
	must(w.t, w.SetDeadline(time.Now().Add(testbed.Patience)))
	line, err := w.reader.ReadString('\n')
	must(w.t, err)
	line = strings.TrimSuffix(line, "\r\n")
	size, err := strconv.Atoi(line[1:])
	switch kind := line[:1]; {
	case err != nil || size < 0 || kind == ":":
		return line
	case kind == "$" || kind == "=":
		text := make([]byte, size+2)
		_, err := io.ReadFull(w.reader, text)
		must(w.t, err)
		return kind + string(text[:size])
	case kind == "%":
		size *= 2
	}
	items := make([]string, size)
	for i := range items {
		items[i] = w.read()
	}
	return line[:1] + "[" + strings.Join(items, " ") + "]"
}

func (w *wire) do(line string) string {
	w.t.Helper()
	w.send(line)
	return w.read()
}

func (w *wire) expect(want string) {
	w.t.Helper()
	if got := w.read(); got != want {
		w.t.Fatalf("got %s, not %s", got, want)
	}
}
