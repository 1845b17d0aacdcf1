package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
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
	// A child forked now would keep the trial sockets open until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return errors.Join(tryListen(port), tryListen(port+GossipOffset), tryListen(port+HTTPOffset), tryListen(port+ClusterBusOffset))
}

func tryListen(port int) error {
	listener, err := net.Listen("tcp", Addr(port))
	if err != nil {
		return err
	}
	return listener.Close()
}
