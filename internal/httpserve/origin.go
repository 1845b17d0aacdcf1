package httpserve

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/picket-ha/picket/internal/listen"
)

// IsLocal reports whether a request comes from loopback.
func IsLocal(r *http.Request) bool {
	addr, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && addr.Addr().IsLoopback()
}

// MayBeRebound spots a page that has pointed its own host name at this machine's loopback.
func MayBeRebound(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notAddress := netip.ParseAddr(host)
	return r.TLS == nil && listen.IsLocal(local) && notAddress != nil && host != "" && !strings.EqualFold(host, "localhost")
}
