package differential

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// value is one reply. It keeps all that was sent, so equal values were equal bytes.
type value struct {
	// kind is the first byte, and line the rest of the first line.
	kind byte
	line string
	// text is the content of a bulk string, and otherwise the line.
	text  string
	items []value
}

func (v value) isError() bool { return v.kind == '-' }

func (v value) equal(other value) bool {
	return v.sameHeader(other) && v.text == other.text && slices.EqualFunc(v.items, other.items, value.equal)
}

// sameHeader compares the type and the length.
func (v value) sameHeader(other value) bool { return v.kind == other.kind && v.line == other.line }

func (v value) isNull() bool {
	return v.kind == '_' || (v.kind == '$' || v.kind == '*') && v.line == "-1"
}

func (v value) isAggregate() bool { return strings.IndexByte("*~%>", v.kind) >= 0 }

// leaves returns the texts in a reply, however they are nested.
func (v value) leaves() (texts []string) {
	if !v.isAggregate() && !v.isNull() {
		return []string{v.text}
	}
	for _, item := range v.items {
		texts = append(texts, item.leaves()...)
	}
	return texts
}

func (v value) String() string {
	switch {
	case len(v.items) > 0:
		return fmt.Sprintf("%c%v", v.kind, v.items)
	case v.kind == '$' && !v.isNull():
		return strconv.Quote(v.text)
	default:
		return string(v.kind) + v.text
	}
}

// connection is a raw socket, since a client library would hide differences.
type connection struct {
	t      *testing.T
	server *testbed.Server
	socket net.Conn
	reader *bufio.Reader
}

func connect(t *testing.T, server *testbed.Server, protocol resp.Protocol) *connection {
	t.Helper()
	socket, err := net.Dial("tcp", server.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	c := &connection{t, server, socket, bufio.NewReader(socket)}
	c.must("HELLO", strconv.Itoa(int(protocol)))
	return c
}

func (c *connection) check(err error) {
	if err != nil {
		c.t.Fatalf("%s: %v", c.server, err)
	}
}

func (c *connection) send(commands ...[]string) {
	var w resp.Writer
	for _, args := range commands {
		w.StringArray(args)
	}
	c.check(c.socket.SetWriteDeadline(time.Now().Add(testbed.Patience)))
	_, err := c.socket.Write(w.Buf)
	c.check(err)
}

func (c *connection) receive() value {
	c.check(c.socket.SetReadDeadline(time.Now().Add(testbed.Patience)))
	raw, err := c.reader.ReadString('\n')
	c.check(err)
	line, ended := strings.CutSuffix(raw[1:], "\r\n")
	if !ended {
		c.t.Fatalf("%s sent the line %q", c.server, raw)
	}
	v := value{kind: raw[0], line: line, text: line}
	isBulk := v.kind == '$' || v.kind == '='
	if v.isNull() || !isBulk && !v.isAggregate() {
		return v
	}
	length, err := strconv.Atoi(line)
	c.check(err)
	if isBulk {
		v.text = c.receiveBulk(length)
		return v
	}
	if v.kind == '%' {
		length *= 2
	}
	for range length {
		v.items = append(v.items, c.receive())
	}
	return v
}

func (c *connection) receiveBulk(length int) string {
	var body strings.Builder
	_, err := io.CopyN(&body, c.reader, int64(length)+2)
	c.check(err)
	text, ended := strings.CutSuffix(body.String(), "\r\n")
	if !ended {
		c.t.Fatalf("%s sent the bulk string %q", c.server, text)
	}
	return text
}

func (c *connection) pipeline(commands ...[]string) []value {
	c.send(commands...)
	replies := make([]value, len(commands))
	for i := range replies {
		replies[i] = c.receive()
	}
	return replies
}

func (c *connection) do(args ...string) value { return c.pipeline(args)[0] }

func (c *connection) must(args ...string) value {
	reply := c.do(args...)
	if reply.isError() {
		c.t.Fatalf("%s: %q: %s", c.server, args, reply)
	}
	return reply
}
