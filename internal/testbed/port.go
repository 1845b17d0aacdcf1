package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// Host is the address that every process listens on.
const Host = "127.0.0.1"

// Each reserved port comes with the ports at these distances above it.
const (
	GossipOffset     = 1000
	HTTPOffset       = 2000
	ClusterBusOffset = 10000
)

// The pool and its shifted copies do not overlap, and lie below every usual
// ephemeral range, so no outgoing connection can take a stopped server's port.
const (
	firstPort = 14000
	portCount = GossipOffset
)

// Addr returns host:port for a loopback port.
func Addr(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }

// Port reserves a free loopback port until the test ends, along with the ports
// GossipOffset, HTTPOffset and ClusterBusOffset above it.
func Port(t testing.TB) int {
	t.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("picket-test-ports-%d", os.Getuid()))
	must(t, os.MkdirAll(dir, 0o700))
	var refusal error
	for _, i := range rand.Perm(portCount) {
		port := firstPort + i
		lock, err := os.OpenFile(filepath.Join(dir, strconv.Itoa(port)), os.O_CREATE|os.O_RDWR, 0o600)
		must(t, err)
		if refusal = claim(lock, port); refusal == nil {
			t.Cleanup(func() { _ = lock.Close() })
			return port
		}
		_ = lock.Close()
	}
	t.Fatalf("no free port from %d to %d: %v", firstPort, firstPort+portCount-1, refusal)
	return 0
}

// claim locks out other tests, then checks that no other program has the ports.
func claim(lock *os.File, port int) error {
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	return errors.Join(tryBind(port), tryBind(port+GossipOffset), tryBind(port+HTTPOffset), tryBind(port+ClusterBusOffset))
}

// tryBind does not listen. A child forked meanwhile holds a copy of the socket, and a listening one would keep the server out.
func tryBind(port int) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(fd)
	return errors.Join(
		syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: netip.MustParseAddr(Host).As4()}),
		syscall.Close(fd))
}
