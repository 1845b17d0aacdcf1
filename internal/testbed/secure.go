package testbed

import (
	"fmt"
	"slices"
	"testing"
)

// NewSecure is New for a server that speaks only mutual TLS, to its clients and on its own links.
func NewSecure(t testing.TB, kind Kind, port int, certificate Certificate, config ...string) *Server {
	t.Helper()
	only := []string{"port 0", fmt.Sprintf("tls-port %d", port), "tls-replication yes"}
	s := New(t, kind, port, slices.Concat(certificate.Directives(), only, config)...)
	s.UseTLS(certificate.ClientConfig())
	return s
}

// StartSecure is Start for such a server.
func StartSecure(t testing.TB, kind Kind, certificate Certificate, config ...string) *Server {
	t.Helper()
	s := NewSecure(t, kind, Port(t), certificate, config...)
	s.Start()
	return s
}
