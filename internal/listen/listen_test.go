package listen

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// absent is reserved for documentation, so no machine has it.
const absent = "192.0.2.77"

func mustOpen(t *testing.T, port uint16, bind ...string) []net.Listener {
	t.Helper()
	listeners, err := Open(t.Context(), bind, port)
	if err != nil {
		t.Fatal(err)
	}
	for _, listener := range listeners {
		t.Cleanup(func() { _ = listener.Close() })
	}
	return listeners
}

func TestWildcardsShareAPort(t *testing.T) {
	listeners := mustOpen(t, uint16(testbed.Port(t)), "*", "-::*")
	for i, listener := range listeners {
		if want := []string{"0.0.0.0:", "[::]:"}[i]; !strings.HasPrefix(listener.Addr().String(), want) {
			t.Errorf("listener %d is at %s, want %s", i, listener.Addr(), want)
		}
	}
}

func TestOnlyOptionalAddressesAreSkipped(t *testing.T) {
	port := uint16(testbed.Port(t))
	_, err := Open(t.Context(), []string{"127.0.0.1", absent}, port)
	if !errors.Is(err, syscall.EADDRNOTAVAIL) || !strings.Contains(err.Error(), absent) {
		t.Fatalf("got %v", err)
	}
	// This also shows that the failure gave the first address back.
	if listeners := mustOpen(t, port, "127.0.0.1", "-"+absent); len(listeners) != 1 {
		t.Fatalf("got %d listeners", len(listeners))
	}
	if _, err := Open(t.Context(), []string{"-127.0.0.1"}, port); !errors.Is(err, syscall.EADDRINUSE) {
		t.Fatalf("a port in use gave %v", err)
	}
}

func TestNowhereToListen(t *testing.T) {
	port := uint16(testbed.Port(t))
	for _, c := range []struct {
		bind []string
		port uint16
	}{{nil, port}, {[]string{""}, port}, {[]string{"-" + absent}, port}, {[]string{"127.0.0.1"}, 0}} {
		if _, err := Open(t.Context(), c.bind, c.port); err == nil || !strings.Contains(err.Error(), "nowhere") {
			t.Errorf("%v gave %v", c, err)
		}
	}
}

func TestIsLocal(t *testing.T) {
	for ip, want := range map[string]bool{
		"127.0.0.1": true, "127.8.0.1": true, "::1": true, "::ffff:127.0.0.1": true, absent: false, "2001:db8::1": false,
	} {
		if IsLocal(&net.TCPAddr{IP: net.ParseIP(ip)}) != want {
			t.Errorf("IsLocal(%s) is not %v", ip, want)
		}
	}
	if !IsLocal(&net.UnixAddr{}) || IsLocal(nil) {
		t.Error("a Unix socket is local, and an unknown address is not")
	}
}
