package probe

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// A node has several connections and short commands; a peer has one, and long pipelines.
	nodeBufferBytes = 512
	peerBufferBytes = 16 << 10
	// nameDigits is how much of our ID goes into a connection's name.
	nameDigits = 8
)

var errSocketSpent = errors.New("connection was dropped")

// endpoint is a server that we connect to.
type endpoint struct {
	addr model.Addr
	// named is set if addr holds a host name.
	named       bool
	options     *Options
	access      func() *access
	bufferBytes int
	// group is empty for a peer.
	group string
	// loginWarned keeps a refused password to one warning, until it works again.
	loginWarned atomic.Bool
}

// session is one socket, with a go-redis client that can get no other. The
// client therefore never redials behind our back, and never fails a request
// with a cached dial error.
type session struct {
	endpoint *endpoint
	// target and access are as they were when it was dialled.
	target model.Addr
	access *access
	name   string
	socket *net.TCPConn
	conn   *guardedConn
	wire   wire
	// client is nil until a command needs it.
	client *redis.Client
	// detach undoes the closing of the socket at the end of its owner's life.
	detach func() bool

	introduced bool
	// loginRefusal says why the last AUTH failed, if it did.
	loginRefusal string
	// spoiled means that the next request needs a new connection.
	spoiled bool
}

// connect dials within ctx. The socket is closed when life ends, which interrupts a read.
func (e *endpoint) connect(ctx, life context.Context, purpose string) (*session, error) {
	target, self := e.locate(), e.options.ID
	socket, stream, err := e.dial(ctx, target)
	if err != nil {
		return nil, err
	}
	s := &session{endpoint: e, target: target, access: e.access(), socket: socket, conn: &guardedConn{Conn: stream}}
	s.name = "sentinel-" + string(self[:min(nameDigits, len(self))]) + "-" + purpose
	s.detach = context.AfterFunc(life, func() { _ = s.conn.Close() })
	s.wire = newWire(s.conn)
	return s, nil
}

func (s *session) clientOptions() *redis.Options {
	var taken atomic.Bool
	return &redis.Options{
		Addr: s.endpoint.addr.String(),
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if taken.Swap(true) {
				return nil, errSocketSpent
			}
			return s.conn, nil
		},
		MaxRetries: -1, DialerRetries: 1,
		// Each call's context carries its deadline, which differs from request to request.
		ContextTimeoutEnabled: true, ReadTimeout: -1, WriteTimeout: -1,
		DialTimeout: maxDialTime, PoolTimeout: maxDialTime,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		PoolSize:                 2, MaxActiveConns: 1, PipelinePoolSize: -1, ConnMaxIdleTime: -1,
		ReadBufferSize: s.endpoint.bufferBytes, WriteBufferSize: s.endpoint.bufferBytes,
	}
}

func (s *session) close() {
	s.detach()
	_ = s.conn.Close()
	if s.client != nil {
		_ = s.client.Close()
	}
}

// run sends the commands in one round trip. It fails only if the connection
// does; a server's error is left in its command.
func (s *session) run(ctx context.Context, cmds ...*redis.Cmd) error {
	var auth *redis.Cmd
	// AUTH goes in front of a connection's first commands. That costs no round
	// trip, and if the password is refused the commands are tried without it.
	if !s.introduced {
		s.introduced = true
		cmds = append([]*redis.Cmd{redis.NewCmd(ctx, "CLIENT", "SETNAME", s.name)}, cmds...)
		if auth = authCommand(ctx, s.access.login); auth != nil {
			cmds = append([]*redis.Cmd{auth}, cmds...)
		}
	}
	s.transmit(ctx, cmds)
	if auth != nil && (auth.Err() == nil || isServerError(auth.Err()) && !isFarewell(auth.Err())) {
		s.noteLogin(auth.Err())
	}
	return s.review(cmds)
}

// transmit leaves every error in its command.
func (s *session) transmit(ctx context.Context, cmds []*redis.Cmd) {
	routine := !slices.ContainsFunc(cmds, func(cmd *redis.Cmd) bool { return !isRoutine(cmd) })
	defer s.access.disguise(cmds)()
	if routine {
		s.wire.exchange(ctx, cmds)
		s.spoiled = s.spoiled || s.wire.in.Buffered() > 0 // It would pass for the next reply.
		return
	}
	if s.client == nil {
		s.client = redis.NewClient(s.clientOptions())
		s.client.AddHook(skipHello{})
	}
	if len(cmds) == 1 {
		_ = s.client.Process(ctx, cmds[0])
		return
	}
	pipeline := s.client.Pipeline()
	for _, cmd := range cmds {
		_ = pipeline.Process(ctx, cmd)
	}
	_, _ = pipeline.Exec(ctx)
}

func authCommand(ctx context.Context, login model.Credentials) *redis.Cmd {
	switch {
	case login.User != "":
		return redis.NewCmd(ctx, "AUTH", login.User, string(login.Password))
	case login.Password != "":
		return redis.NewCmd(ctx, "AUTH", string(login.Password))
	default:
		return nil
	}
}

// review returns the error that ended the connection, if one did.
func (s *session) review(cmds []*redis.Cmd) error {
	for _, cmd := range cmds {
		switch err := cmd.Err(); {
		case err == nil:
		case !isServerError(err), isFarewell(err):
			s.spoiled = true
			return err
		case serverSaid(err, "NOAUTH"), s.loginRefusal != "" && serverSaid(err, "NOPERM"):
			// The next request tries the password again: the server may have been given it by then.
			s.introduced = false
		}
	}
	return nil
}

// isFarewell reports whether a server has said why it is about to hang up.
func isFarewell(err error) bool { return serverSaid(err, "DENIED", "ERR max number of clients") }

func (s *session) noteLogin(refusal error) {
	// The server's own text can quote the password.
	switch {
	case refusal == nil:
		s.loginRefusal = ""
	case serverSaid(refusal, "WRONGPASS", "ERR invalid password"):
		s.loginRefusal = "wrong user or password"
	default:
		s.loginRefusal = "it has no password, or no AUTH command"
	}
	if warned := s.endpoint.loginWarned.Swap(refusal != nil); !warned && refusal != nil {
		s.endpoint.warn("login refused; trying without it", s.loginRefusal)
	}
}

func (e *endpoint) warn(message, cause string) {
	fields := []zap.Field{zap.Stringer("addr", e.addr), zap.String("cause", cause)}
	if e.group != "" {
		fields = append(fields, zap.String("group", e.group))
	}
	e.options.Logger.Warn(message, fields...)
}

func (s *session) usable() bool { return !s.spoiled && !s.conn.closed.Load() && s.current() }

// current reports whether the server's address and our access to it are still those of this connection.
func (s *session) current() bool {
	return s.access == s.endpoint.access() && s.target == s.endpoint.locate()
}

// quiet reports whether the idle socket has neither been closed nor been sent anything.
func (s *session) quiet() bool {
	raw, err := s.socket.SyscallConn()
	if err != nil {
		return false
	}
	var peekErr error
	err = raw.Control(func(fd uintptr) {
		_, _, peekErr = unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
	})
	return err == nil && errors.Is(peekErr, unix.EAGAIN)
}

// publishCommand publishes a hello, from this connection's address unless one is announced.
func (s *session) publishCommand(ctx context.Context, hello model.Hello) *redis.Cmd {
	if local, isTCP := s.socket.LocalAddr().(*net.TCPAddr); isTCP && hello.From.Addr.Host == "" {
		hello.From.Addr.Host = local.IP.String()
	}
	return redis.NewCmd(ctx, "PUBLISH", model.HelloChannel, hello.String())
}

// skipHello answers go-redis's opening HELLO as a server without it would.
// We speak RESP2 and log in ourselves, so it would only cost a round trip.
type skipHello struct{}

func (skipHello) DialHook(next redis.DialHook) redis.DialHook { return next }

func (skipHello) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (skipHello) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if name, _ := cmd.Args()[0].(string); strings.EqualFold(name, "hello") {
			return redis.Nil
		}
		return next(ctx, cmd)
	}
}
