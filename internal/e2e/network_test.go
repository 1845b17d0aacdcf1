package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// network partitions loopback without root. Each member announces the port of a
// TCP proxy, which learns from /proc which process is calling.
type network struct {
	t       testing.TB
	workers sync.WaitGroup

	mu    sync.Mutex
	links map[*link]struct{}
	// barred lists, for each member, the processes that cannot reach it.
	barred map[*member][]int
}

// link is one connection to a member.
type link struct {
	caller net.Conn
	to     *member
	// lost makes the link swallow bytes and closes alike, as a dead cable does.
	lost atomic.Bool
}

func newNetwork(t testing.TB) *network {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("telling callers apart needs Linux's /proc")
	}
	n := &network{t: t, links: map[*link]struct{}{}, barred: map[*member][]int{}}
	t.Cleanup(func() {
		n.heal()
		n.workers.Wait() // The members are dead by now, which ends the other links.
	})
	return n
}

func (n *network) serve(m *member) {
	listener, err := net.Listen("tcp", testbed.Addr(m.publicPort))
	must(n.t, err)
	n.t.Cleanup(func() { _ = listener.Close() })
	n.workers.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			n.workers.Go(func() { n.carry(&link{caller: caller, to: m}) })
		}
	})
}

func (n *network) carry(l *link) {
	n.mu.Lock()
	n.links[l] = struct{}{}
	n.loseIfBarred(l)
	n.mu.Unlock()
	defer func() {
		_ = l.caller.Close()
		n.mu.Lock()
		delete(n.links, l)
		n.mu.Unlock()
	}()

	server, err := net.Dial("tcp", l.to.Addr())
	if err != nil {
		return
	}
	n.workers.Go(func() {
		_, _ = io.Copy(lossyWriter{l.caller, l}, server)
		if !l.lost.Load() {
			_ = l.caller.Close()
		}
	})
	_, _ = io.Copy(lossyWriter{server, l}, l.caller)
	_ = server.Close()
}

type lossyWriter struct {
	out  io.Writer
	link *link
}

func (w lossyWriter) Write(data []byte) (int, error) {
	if w.link.lost.Load() {
		return len(data), nil
	}
	return w.out.Write(data)
}

// cut loses all traffic between two sides, on present and future connections.
func (n *network) cut(left, right []*member) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range left {
		for _, b := range right {
			n.barred[a] = append(n.barred[a], b.PID())
			n.barred[b] = append(n.barred[b], a.PID())
		}
	}
	for l := range n.links {
		n.loseIfBarred(l)
	}
}

// heal ends every cut. What was lost stays lost, so those connections are closed.
func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.barred)
	for l := range n.links {
		if l.lost.Load() {
			_ = l.caller.Close()
		}
	}
}

// connectionsTo counts the open connections that other members have to m.
func (n *network) connectionsTo(m *member) (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for l := range n.links {
		if l.to == m {
			count++
		}
	}
	return count
}

func (n *network) loseIfBarred(l *link) {
	if len(n.barred[l.to]) == 0 {
		return
	}
	// A caller with no socket has hung up. What it sent may be from the far side.
	socket, open := callerSocket(l.caller)
	if !open || slices.ContainsFunc(n.barred[l.to], func(pid int) bool { return ownsSocket(pid, socket) }) {
		l.lost.Store(true)
	}
}

// callerSocket returns the far end of a loopback connection as /proc/PID/fd names it.
func callerSocket(conn net.Conn) (socket string, open bool) {
	const localColumn, remoteColumn, inodeColumn = 1, 2, 9
	const reads = 3 // One read can skip a row while other sockets come and go.
	from := fmt.Sprintf(":%04X", conn.RemoteAddr().(*net.TCPAddr).Port)
	to := fmt.Sprintf(":%04X", conn.LocalAddr().(*net.TCPAddr).Port)
	for range reads {
		table, _ := os.ReadFile("/proc/net/tcp")
		for row := range strings.Lines(string(table)) {
			columns := strings.Fields(row)
			if strings.HasSuffix(columns[localColumn], from) && strings.HasSuffix(columns[remoteColumn], to) && columns[inodeColumn] != "0" {
				return "socket:[" + columns[inodeColumn] + "]", true
			}
		}
	}
	return "", false
}

func ownsSocket(pid int, socket string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(path string) bool {
		target, _ := os.Readlink(path)
		return target == socket
	})
}
