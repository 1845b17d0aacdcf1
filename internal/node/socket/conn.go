package socket

import (
	"net"
	"syscall"
	"time"
)

// Conn is a TCP connection, or what Local or Secure has made of one.
type Conn interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// local is a connection to a Unix socket.
type local struct {
	*net.UnixConn
	addr net.Addr
}

// Local gives both ends of a connection to a Unix socket the address that Redis shows, PATH:0.
func Local(conn *net.UnixConn) Conn {
	return &local{conn, &net.UnixAddr{Net: "unix", Name: conn.LocalAddr().String() + ":0"}}
}

func (l *local) LocalAddr() net.Addr  { return l.addr }
func (l *local) RemoteAddr() net.Addr { return l.addr }

// IsLocal reports whether a connection came through a Unix socket.
func IsLocal(conn Conn) bool {
	_, is := conn.(*local)
	return is
}

// KeepAlive sets tcp-keepalive, where 0 is off. It has no effect on what Local or Secure returns.
func KeepAlive(conn Conn, period time.Duration) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: period > 0, Idle: period, Interval: period / 3, Count: 3})
	}
}
