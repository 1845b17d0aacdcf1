package probe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
)

// wire speaks what is sent all day long: PING, hellos and their subscription. A go-redis
// client for each such connection would be most of the memory that a node costs, and its
// PubSub panics on an array of the wrong shape.
type wire struct {
	conn *guardedConn
	in   *bufio.Reader
	out  *resp.Writer
}

// push is a message to a subscriber. It is zero for a status or an error,
// which is how a busy node answers our ping.
type push struct{ kind, channel, payload string }

func newWire(conn *guardedConn) wire {
	return wire{conn: conn, in: bufio.NewReaderSize(conn, nodeBufferBytes), out: new(resp.Writer)}
}

// isRoutine reports whether a command has only strings for arguments, and a reply of one line.
func isRoutine(cmd *redis.Cmd) bool {
	args := cmd.Args()
	return args[0] == "PING" || args[0] == "PUBLISH" || args[0] == "AUTH" || args[0] == "CLIENT" && args[1] == "SETNAME"
}

// exchange leaves a reply or an error in each routine command, as go-redis would.
func (w wire) exchange(ctx context.Context, cmds []*redis.Cmd) {
	deadline, _ := ctx.Deadline()
	err := cmp.Or(ctx.Err(), w.conn.SetDeadline(deadline))
	if err == nil {
		err = w.send(cmds...)
	}
	for _, cmd := range cmds {
		if err == nil {
			err = w.readReply(cmd)
		}
		if err != nil {
			cmd.SetErr(err)
		}
	}
}

func (w wire) send(cmds ...*redis.Cmd) error {
	w.out.Reset()
	for _, cmd := range cmds {
		w.out.Array(len(cmd.Args()))
		for _, arg := range cmd.Args() {
			word, _ := arg.(string)
			w.out.BulkString(word)
		}
	}
	_, err := w.conn.Write(w.out.Buf)
	return err
}

func (w wire) readReply(cmd *redis.Cmd) error {
	line, err := w.in.ReadString('\n')
	if err != nil {
		return err
	}
	switch text := strings.TrimRight(line[1:], "\r\n"); line[0] {
	case '+':
		cmd.SetVal(text)
	case '-':
		cmd.SetErr(serverError(text))
	case ':':
		number, _ := strconv.ParseInt(text, 10, 64) // The guard has checked it.
		cmd.SetVal(number)
	default:
		return nonsense("unexpected reply, of more than a line")
	}
	return nil
}

// tell sends a subscriber's command, whose reply is a push.
func (w wire) tell(words ...any) error {
	return cmp.Or(w.conn.SetWriteDeadline(time.Now().Add(quietTime)), w.send(redis.NewCmd(context.Background(), words...)))
}

// receive waits for a message. After a timeout it may be called again.
func (w wire) receive(wait time.Duration) (push, error) {
	if err := w.conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return push{}, err
	}
	kind, count, err := w.readHeader()
	if err != nil || kind == '+' || kind == '-' {
		return push{}, err
	}
	var words [3]string
	if kind != '*' || count < 2 || count > len(words) {
		return push{}, unexpectedReply("SUBSCRIBE")
	}
	for i := 0; i < count && err == nil; i++ {
		words[i], err = w.readWord()
	}
	return push{kind: words[0], channel: words[1], payload: words[2]}, err
}

// readHeader reads a line. The guard has checked any number in it.
func (w wire) readHeader() (kind byte, number int, err error) {
	line, err := w.in.ReadSlice('\n')
	if err != nil {
		return 0, 0, err
	}
	number, _ = strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	return line[0], number, nil
}

// readWord returns a bulk string, or "" for an integer or for what is too long to be a hello.
func (w wire) readWord() (string, error) {
	kind, length, err := w.readHeader()
	switch {
	case err != nil || kind == ':':
		return "", err
	case kind != '$' || length < 0:
		return "", unexpectedReply("SUBSCRIBE")
	case length > model.MaxHelloLength:
		_, err = w.in.Discard(length + len("\r\n"))
		return "", err
	}
	word := make([]byte, length+len("\r\n"))
	_, err = io.ReadFull(w.in, word)
	return string(word[:length]), err
}
