// Package httpserve runs the http-port of a supervisor or a node, within fixed limits.
//
// A handler that streams must move its own write deadline, and end with its request's context.
package httpserve

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"

	"github.com/picket-ha/picket/internal/listen"
)

// These limits are stated in docs/http.md.
const (
	maxConnections = 1024
	maxHeaderBytes = 16 << 10
	maxBodyBytes   = 16 << 10
	readTimeout    = 10 * time.Second
	// WriteTimeout is how long a client has to take a response.
	WriteTimeout = 30 * time.Second
	idleTimeout  = time.Minute
	// stopTimeout lets the last responses out.
	stopTimeout = time.Second
)

// DefaultBind is the default of http-bind.
const DefaultBind = "127.0.0.1 -::1"

// Open returns no listeners for port 0, and plain ones if secure is nil.
func Open(ctx context.Context, bind []string, port uint16, secure *tls.Config) ([]net.Listener, error) {
	if port == 0 {
		return nil, nil
	}
	listeners, err := listen.Open(ctx, bind, port)
	if err != nil {
		return nil, fmt.Errorf("http-port: %w", err)
	}
	for i := range listeners {
		if listeners[i] = netutil.LimitListener(listeners[i], maxConnections); secure != nil {
			listeners[i] = tls.NewListener(listeners[i], secure)
		}
	}
	return listeners, nil
}

// Serve answers requests until ctx ends, and closes the listeners. A failure is only logged: the server's real work goes on.
func Serve(ctx context.Context, handler http.Handler, logger *zap.Logger, listeners ...net.Listener) {
	errorLog, _ := zap.NewStdLogAt(logger, zap.DebugLevel) // The level is valid.
	server := &http.Server{
		Handler: http.MaxBytesHandler(withSafeHeaders(handler), maxBodyBytes), ErrorLog: errorLog, MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: readTimeout, WriteTimeout: WriteTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	var serving sync.WaitGroup
	for _, listener := range listeners {
		serving.Go(func() {
			if err := server.Serve(listener); ctx.Err() == nil {
				logger.Error("http-port has stopped serving", zap.Error(err))
			}
		})
	}
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // Nothing more can be done for those clients.
	}
	serving.Wait()
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
