package chaos

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// conn is one connection. A client library would hide what matters here: it
// redials, and does not tell which replies of a broken pipeline had arrived.
type conn struct {
	net.Conn
	reader *bufio.Reader
	detach func() bool
}

// reply is a RESP2 value. A null has no text.
type reply struct {
	refused bool
	text    string
	items   []reply
}

func newConn(ctx context.Context, socket net.Conn) *conn {
	return &conn{socket, bufio.NewReader(socket), context.AfterFunc(ctx, func() { _ = socket.Close() })}
}

func (c *conn) close() {
	c.detach()
	_ = c.Close()
}

// exchange sends inline commands together, and returns the replies that arrive in time.
func (c *conn) exchange(timeout time.Duration, commands ...string) (replies []reply, err error) {
	_ = c.SetDeadline(time.Now().Add(timeout))
	if _, err := io.WriteString(c, strings.Join(commands, "\r\n")+"\r\n"); err != nil {
		return nil, err
	}
	for range commands {
		next, err := c.read()
		if err != nil {
			return replies, err
		}
		replies = append(replies, next)
	}
	return replies, nil
}

// list runs a command whose reply must be an array with some items.
func (c *conn) list(command string, atLeast int) ([]reply, error) {
	replies, err := c.exchange(clientTimeout, command)
	if err != nil {
		return nil, err
	}
	if len(replies[0].items) < atLeast {
		return nil, fmt.Errorf("%s got %+v", command, replies[0])
	}
	return replies[0].items, nil
}

func (c *conn) read() (r reply, err error) {
	line, err := c.reader.ReadString('\n')
	if err != nil {
		return r, err
	}
	kind, text := line[0], strings.TrimSpace(line[1:])
	if kind != '$' && kind != '*' {
		return reply{refused: kind == '-', text: text}, nil
	}
	size, err := strconv.Atoi(text)
	if err != nil || size < 0 {
		return r, err
	}
	if kind == '$' {
		var body strings.Builder
		_, err = io.CopyN(&body, c.reader, int64(size)+2)
		return reply{text: strings.TrimSuffix(body.String(), "\r\n")}, err
	}
	for range size {
		item, err := c.read()
		if err != nil {
			return r, err
		}
		r.items = append(r.items, item)
	}
	return r, nil
}
