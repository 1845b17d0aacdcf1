package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/rawio"
)

const maxDialTime = time.Second

// locate returns where the endpoint is now. That is still a name if it has never resolved.
func (e *endpoint) locate() model.Addr {
	if !e.named {
		return e.addr
	}
	return e.options.Locate(e.addr)
}

// dial returns a socket, and the stream that runs over it.
func (e *endpoint) dial(ctx context.Context, target model.Addr) (*net.TCPConn, net.Conn, error) {
	if target.IsName() {
		return nil, nil, fmt.Errorf("host name %s has not resolved to an address yet", target.Host)
	}
	dialer := net.Dialer{Timeout: maxDialTime, KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, "tcp", target.String())
	if err != nil {
		return nil, nil, err
	}
	socket, _ := conn.(*net.TCPConn)
	plain, err := rawio.Wrap(socket)
	// An ordinary close keeps retransmitting, so a SLAVEOF or a vote request
	// that timed out in a partition would arrive after it heals.
	if err := errors.Join(socket.SetLinger(0), err); err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	if e.options.TLS == nil {
		return socket, plain, nil
	}
	config := e.options.TLS.Clone()
	config.ServerName = e.addr.Host
	stream := tls.Client(plain, config)
	if err := stream.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return socket, abruptTLS{stream}, nil
}

// abruptTLS closes without a farewell, which could block behind a write that is stuck.
type abruptTLS struct{ *tls.Conn }

func (c abruptTLS) Close() error { return c.NetConn().Close() }
