package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/model"
)

// Supervisor is what a Server speaks for. Its methods are called from many
// goroutines at once, and must not block unless they say so.
type Supervisor interface {
	// Now reads the clock that the snapshots' times come from.
	Now() model.Time
	// Identity says who this supervisor is.
	Identity() model.Identity
	// Groups returns every group, in the config's order.
	Groups() []*model.GroupStatus
	// Group returns a nil status for an unknown name. The channel is closed
	// when the group's Unsettled or its primary next changes.
	Group(name string) (status *model.GroupStatus, changed <-chan struct{})
	// Ask may block briefly to enqueue the question. The answer comes once any
	// vote in it is on disk, or never if ctx ends. It may go unread, so the
	// channel needs room for it.
	Ask(ctx context.Context, q model.Question) <-chan model.Answer
	// Hear takes a hello that a peer sent straight to this port.
	Hear(ctx context.Context, h model.Hello)
	// Switchover blocks until the request is refused with a model.Rejection, or
	// is accepted and shows in the snapshots, or ctx ends.
	Switchover(ctx context.Context, request model.Switchover) error
}

// Options configure a Server.
type Options struct {
	// Port and ConfigFile are shown in INFO.
	Port       uint16
	ConfigFile string
	// Version is Picket's own, shown in INFO as picket_version.
	Version string
	// Controls may be nil, and then the commands that need it are refused.
	Controls Controls
	// Fleet may be nil too.
	Fleet Fleet
	// Users come from Catalog. With no default user among them, that one may do everything and needs no login.
	Users []acl.User
	// ACLFile is for ACL LOAD and SAVE. The caller has read it into Users.
	ACLFile string
	// ACLLogLength bounds ACL LOG. With zero, nothing is kept.
	ACLLogLength int
	// OpenChannels starts new users with every channel.
	OpenChannels bool
	// Renames apply in order, and must have passed CheckRenames.
	Renames []Rename
	// ProtectedMode refuses clients from other machines while there is no password.
	ProtectedMode bool
	// MaxClients bounds the open connections. Zero means 10,000.
	MaxClients int
	// Journal may be nil, and then there are no events to read back.
	Journal *journal.Journal
	// Logger may be nil.
	Logger *zap.Logger
}

// Server answers clients and peers on a supervisor's port.
type Server struct {
	supervisor Supervisor
	options    Options
	patience   patience
	commands   commandTable
	hub        *hub
	accounts   *accounts
	clients    registry
	pause      pause
	runID      string
	startedAt  time.Time
	stats      stats
}

type stats struct {
	connected, accepted, rejected, commands, slowDropped atomic.Int64
	errorReplies, bytesIn, bytesOut                      atomic.Int64
}

// NewServer returns a Server that is not yet serving.
func NewServer(supervisor Supervisor, options Options) *Server {
	options.MaxClients = cmp.Or(options.MaxClients, defaultMaxClients)
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	options.Journal = cmp.Or(options.Journal, journal.New())
	var runID [model.IDLength / 2]byte
	_, _ = rand.Read(runID[:])                      // It never fails.
	commands, _ := newCommandTable(options.Renames) // The caller has checked them.
	return &Server{
		supervisor: supervisor,
		options:    options,
		patience: patience{
			hold: model.MaxHold, restOfBatch: batchGrace, answer: maxAnswerWait, write: maxWriteWait,
			handshake: maxHandshakeWait, forget: maxForgetWait,
		},
		commands:  commands,
		accounts:  newAccounts(options),
		clients:   registry{byID: map[int64]*client{}},
		hub:       newHub(),
		runID:     hex.EncodeToString(runID[:]),
		startedAt: time.Now(),
	}
}

// Publish sends an event to its subscribers. It never waits for any of them.
func (s *Server) Publish(channel, payload string) { s.hub.publish(channel, payload) }

// Serve answers connections until ctx ends, and then returns nil. If someone
// else closes a listener, it stops with an error. By the time that it returns,
// it has closed the listeners and connections, and its goroutines have ended.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	running, ctx := errgroup.WithContext(ctx)
	for _, listener := range listeners {
		running.Go(func() error { return s.accept(ctx, listener, running) })
	}
	<-ctx.Done()
	for _, listener := range listeners {
		_ = listener.Close() // It may be closed already.
	}
	return running.Wait()
}

func (s *Server) accept(ctx context.Context, listener net.Listener, running *errgroup.Group) error {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			running.Go(func() error {
				s.admit(ctx, conn)
				return nil
			})
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Serve closed the listener, so this is a clean stop.
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accept clients: %w", err)
		default:
			// Running out of file descriptors passes, and must not end supervision.
			s.options.Logger.Warn("Cannot accept a client", zap.Error(err))
			select {
			case <-time.After(acceptPause):
			case <-ctx.Done():
			}
		}
	}
}

const errProtectedMode = "DENIED Redis is running in protected mode because protected mode is enabled " +
	"and no password is set for the default user. In this mode connections are only accepted from the loopback interface. " +
	"To let other machines in, set 'requirepass', or on a trusted network 'protected-mode no', and restart this supervisor."

// admit counts a connection from before its TLS handshake, so that silent ones are bounded too.
func (s *Server) admit(ctx context.Context, conn net.Conn) {
	defer func() { _ = conn.Close() }()
	secure, isTLS := conn.(*tls.Conn)
	if s.stats.connected.Add(1) > int64(s.options.MaxClients) {
		s.stats.connected.Add(-1)
		if isTLS {
			s.stats.rejected.Add(1) // Saying why would take a handshake.
		} else {
			s.refuse(conn, "ERR max number of clients reached")
		}
		return
	}
	defer s.stats.connected.Add(-1)
	switch {
	case isTLS && !s.shakeHands(ctx, secure):
	case s.options.ProtectedMode && s.Open() && !listen.IsLocal(conn.RemoteAddr()):
		s.refuse(conn, errProtectedMode)
	default:
		newClient(s, conn).serve(ctx)
	}
}

func (s *Server) shakeHands(ctx context.Context, conn *tls.Conn) (ok bool) {
	bounded, cancel := context.WithTimeout(ctx, s.patience.handshake)
	defer cancel()
	err := conn.HandshakeContext(bounded)
	// Health checks connect and leave without a word.
	if err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		s.options.Logger.Warn("A client's TLS handshake failed", zap.Stringer("client", conn.RemoteAddr()), zap.Error(err))
	}
	return err == nil
}

// refuse cannot block, as a new socket has room for one line.
func (s *Server) refuse(conn net.Conn, reason string) {
	s.stats.rejected.Add(1)
	_, _ = conn.Write([]byte("-" + reason + "\r\n")) // The client may have gone.
}
