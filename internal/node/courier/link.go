package courier

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// chunkSize is how much must be written within one timeout.
const chunkSize = 64 << 10

// identity is what a connection has been set up for.
type identity struct {
	addr   string
	login  model.Credentials
	db     int64
	secure bool
}

func (t Target) identity() identity {
	id := identity{addr: t.Addr, db: t.DB, secure: t.TLS != nil}
	if t.Login != nil {
		id.login = *t.Login
	}
	return id
}

// link is one connection.
type link struct {
	identity  identity
	socket    *timedSocket
	in        *bufio.Reader
	out       *bufio.Writer
	db        int64
	idleSince time.Time
}

func dial(ctx context.Context, target Target, timeout time.Duration) (*link, error) {
	plain := &net.Dialer{Timeout: timeout}
	connect := plain.DialContext
	if target.TLS != nil {
		connect = (&tls.Dialer{NetDialer: plain, Config: target.TLS}).DialContext
	}
	conn, err := connect(ctx, "tcp", target.Addr)
	if err != nil {
		return nil, err
	}
	socket := &timedSocket{conn: conn}
	return &link{
		identity: target.identity(), socket: socket, in: bufio.NewReaderSize(socket, maxLine), out: bufio.NewWriterSize(socket, chunkSize),
	}, nil
}

// close skips the goodbye of TLS, which could wait for the other side.
func (l *link) close() {
	conn := l.socket.conn
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	_ = conn.Close()
}

// greet logs in each time, so that a password stops working when the server changes it.
func (l *link) greet(target Target) error {
	var greeting []Command
	if login := target.Login; login != nil && login.User == "" {
		greeting = append(greeting, Command{[]byte("AUTH"), []byte(login.Password)})
	} else if login != nil {
		greeting = append(greeting, Command{[]byte("AUTH"), []byte(login.User), []byte(login.Password)})
	}
	if l.db != target.DB {
		greeting = append(greeting, Command{[]byte("SELECT"), strconv.AppendInt(nil, target.DB, 10)})
	}
	replies, err := l.exchange(greeting)
	if i := slices.IndexFunc(replies, func(r Reply) bool { return r.Kind == Error }); i >= 0 {
		return Refusal(replies[i].Text)
	}
	l.db = target.DB
	return err
}

func (l *link) exchange(commands []Command) (replies []Reply, err error) {
	for _, command := range commands {
		l.writeHeader('*', len(command))
		for _, arg := range command {
			l.writeHeader('$', len(arg))
			_, _ = l.out.Write(arg) // Flush reports the error.
			_, _ = l.out.WriteString("\r\n")
		}
	}
	if err := l.out.Flush(); err != nil {
		return nil, &LinkError{Writing, err}
	}
	for range commands {
		reply, err := readReply(l.in)
		if err != nil {
			return replies, &LinkError{Reading, err}
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

func (l *link) writeHeader(kind byte, length int) {
	header := strconv.AppendInt(append(l.out.AvailableBuffer(), kind), int64(length), 10)
	_, _ = l.out.Write(append(header, '\r', '\n'))
}

// timedSocket fails when the other side makes no progress for the timeout.
type timedSocket struct {
	conn    net.Conn
	timeout time.Duration
}

func (s *timedSocket) Read(buf []byte) (int, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(s.timeout)) // It fails only if the read will.
	return s.conn.Read(buf)
}

func (s *timedSocket) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		_ = s.conn.SetWriteDeadline(time.Now().Add(s.timeout))
		n, err := s.conn.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
