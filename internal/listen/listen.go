package listen

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
)

// Open listens on port at each address of a bind list. "*" is every IPv4
// address and "::*" every IPv6 address. An address with a leading "-" is
// skipped if this machine does not have it; a port in use is always an error.
// As in Redis, port 0 means no TCP port, so it is an error too.
func Open(ctx context.Context, bind []string, port uint16) ([]net.Listener, error) {
	if port == 0 {
		return nil, errors.New("nowhere to listen: port is 0")
	}
	var listeners []net.Listener
	for _, entry := range bind {
		host, optional := strings.CutPrefix(entry, "-")
		if host == "" {
			continue
		}
		listener, err := openOne(ctx, host, port)
		switch {
		case err == nil:
			listeners = append(listeners, listener)
		case optional && errors.Is(err, syscall.EADDRNOTAVAIL), lacksFamily(err):
		default:
			for _, opened := range listeners {
				_ = opened.Close() // The error to report is the first one.
			}
			return nil, fmt.Errorf("bind %q, port %d: %w", entry, port, explain(err))
		}
	}
	if len(listeners) == 0 {
		return nil, fmt.Errorf("nowhere to listen: this machine has no address of bind %q", bind)
	}
	return listeners, nil
}

// openOne names the address family, so that "*" and "::*" do not claim each other's.
func openOne(ctx context.Context, host string, port uint16) (net.Listener, error) {
	network := "tcp4"
	if strings.Contains(host, ":") {
		network = "tcp6"
	}
	if host == "*" || host == "::*" {
		host = ""
	}
	var config net.ListenConfig
	return config.Listen(ctx, network, net.JoinHostPort(host, strconv.Itoa(int(port))))
}

// lacksFamily reports a kernel without IPv6 or IPv4, which Redis passes over even with no "-".
func lacksFamily(err error) bool {
	return errors.Is(err, syscall.EAFNOSUPPORT) || errors.Is(err, syscall.EPROTONOSUPPORT)
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w (is another server running on this port?)", syscall.EADDRINUSE)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return fmt.Errorf(`%w (this machine has no such address; a leading "-" makes it optional)`, syscall.EADDRNOTAVAIL)
	default:
		return err
	}
}

// IsLocal reports whether protected mode admits a client at this address:
// one on the loopback interface or a Unix socket.
func IsLocal(remote net.Addr) bool {
	switch addr := remote.(type) {
	case *net.TCPAddr:
		return addr.IP.IsLoopback()
	case *net.UnixAddr:
		return true
	default:
		return false
	}
}
