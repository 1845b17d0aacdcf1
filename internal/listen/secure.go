package listen

import (
	"context"
	"crypto/tls"
	"net"
)

// OpenTLS is Open for tls-port. A connection shakes hands in its first read or
// write, so the goroutine that accepts must do neither.
func OpenTLS(ctx context.Context, bind []string, port uint16, config *tls.Config) ([]net.Listener, error) {
	listeners, err := Open(ctx, bind, port)
	for i, listener := range listeners {
		listeners[i] = tls.NewListener(listener, config)
	}
	return listeners, err
}
