package probe

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// subscription takes a connection over from go-redis once it has logged in.
// go-redis's PubSub holds 64 KiB of buffers whatever the options say, which
// would be most of the memory that a node costs, and it panics on an array of
// the wrong shape.
type subscription struct {
	conn *guardedConn
	in   *bufio.Reader
}

// push is a message to a subscriber. It is zero for a status or an error,
// which is how a busy node answers our ping.
type push struct{ kind, channel, payload string }

func newSubscription(conn *guardedConn) subscription {
	return subscription{conn: conn, in: bufio.NewReaderSize(conn, nodeBufferBytes)}
}

func (s subscription) send(words ...string) error {
	if err := s.conn.SetWriteDeadline(time.Now().Add(quietTime)); err != nil {
		return err
	}
	text := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		text += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	_, err := io.WriteString(s.conn, text)
	return err
}

// receive waits up to quietTime for a message. After a timeout it may be called again.
func (s subscription) receive() (push, error) {
	if err := s.conn.SetReadDeadline(time.Now().Add(quietTime)); err != nil {
		return push{}, err
	}
	kind, count, err := s.readHeader()
	if err != nil || kind == '+' || kind == '-' {
		return push{}, err
	}
	var words [3]string
	if kind != '*' || count < 2 || count > len(words) {
		return push{}, unexpectedReply("SUBSCRIBE")
	}
	for i := 0; i < count && err == nil; i++ {
		words[i], err = s.readWord()
	}
	return push{kind: words[0], channel: words[1], payload: words[2]}, err
}

// readHeader reads a line. The guard has checked any number in it.
func (s subscription) readHeader() (kind byte, number int, err error) {
	line, err := s.in.ReadSlice('\n')
	if err != nil {
		return 0, 0, err
	}
	number, _ = strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	return line[0], number, nil
}

// readWord returns a bulk string, or "" for an integer or for what is too long to be a hello.
func (s subscription) readWord() (string, error) {
	kind, length, err := s.readHeader()
	switch {
	case err != nil || kind == ':':
		return "", err
	case kind != '$' || length < 0:
		return "", unexpectedReply("SUBSCRIBE")
	case length > model.MaxHelloLength:
		_, err = s.in.Discard(length + len("\r\n"))
		return "", err
	}
	word := make([]byte, length+len("\r\n"))
	_, err = io.ReadFull(s.in, word)
	return string(word[:length]), err
}
