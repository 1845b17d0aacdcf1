package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/sleep"
)

// Nothing in this file needs the lock.

const (
	acceptRetry      = 50 * time.Millisecond
	handshakeTimeout = 10 * time.Second
)

var errTooManyHandshakes = errors.New("as many handshakes as maxclients are under way")

// door is a listener for clients, and what serves those that come through it.
type door struct {
	net.Listener
	serve func(socket.Conn)
}

// openDoors listens on port, tls-port and unixsocket. The caller closes what it returns, even with an error.
func (s *Server) openDoors() (doors []door, err error) {
	cfg := s.current.Load()
	for _, port := range []struct {
		number uint16
		serve  func(socket.Conn)
	}{{cfg.Port, s.serve}, {cfg.TLS.Port, s.serveTLS}} {
		if port.number == 0 {
			continue
		}
		listeners, err := listen.Open(s.lifetime, cfg.Bind, port.number)
		if err != nil {
			return doors, err
		}
		for _, listener := range listeners {
			doors = append(doors, door{listener, port.serve})
		}
	}
	if cfg.UnixSocket == "" {
		return doors, nil
	}
	listener, err := listen.OpenUnix(s.lifetime, cfg.UnixSocket, cfg.UnixSocketMode)
	if err != nil {
		return doors, err
	}
	return append(doors, door{listener, s.serve}), nil
}

func (s *Server) accept(listener net.Listener, serve func(socket.Conn)) {
	for {
		conn, err := listener.Accept()
		switch conn := conn.(type) {
		case *net.TCPConn:
			s.workers.Go(func() { serve(conn) })
		case *net.UnixConn:
			s.workers.Go(func() { serve(socket.Local(conn)) })
		default:
			if errors.Is(err, net.ErrClosed) {
				return
			}
			s.logger.Warn("cannot accept a connection", zap.Error(err))
			sleep.For(s.lifetime, acceptRetry)
		}
	}
}

func (s *Server) serveTLS(conn socket.Conn) {
	socket.KeepAlive(conn, s.current.Load().KeepAlive)
	if secured, ok := s.acceptTLS(conn, s.certificates.Load().Server()); ok {
		s.serve(secured)
	}
}

// acceptTLS closes the connection if the handshake fails.
func (s *Server) acceptTLS(conn socket.Conn, config *tls.Config) (secured socket.Conn, ok bool) {
	ctx, cancel := context.WithTimeout(s.lifetime, handshakeTimeout)
	defer cancel()
	defer s.handshakes.Add(-1)
	err := errTooManyHandshakes
	if s.handshakes.Add(1) <= int64(s.current.Load().MaxClients) {
		secured, err = socket.Secure(ctx, conn, tls.Server, config)
	}
	if err != nil {
		// Anyone who reaches the port could fill the log, so this shows only from loglevel verbose.
		s.logger.Debug("a TLS handshake failed", zap.Stringer("addr", conn.RemoteAddr()), zap.Error(err))
		_ = conn.Close()
	}
	return secured, err == nil
}

// dial connects to another node, with TLS unless config is nil. A timeout of 0 leaves it to ctx.
func dial(ctx context.Context, addr string, timeout time.Duration, config *tls.Config) (socket.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", addr)
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil, err
	}
	if config == nil {
		return tcp, nil
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	secured, err := socket.Secure(ctx, tcp, tls.Client, config)
	if err != nil {
		_ = tcp.Close()
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secured, nil
}
