package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// network partitions loopback without root. Each member announces the port of a
// TCP proxy, which asks the kernel which process is calling.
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
		t.Skip("telling callers apart needs Linux")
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
	socket, err := callerSocket(l.caller)
	if err != nil {
		n.t.Errorf("identify a caller of %s: %v", l.to, err)
	}
	// A caller with no socket has hung up. What it sent may be from the far side.
	if socket == 0 || slices.ContainsFunc(n.barred[l.to], func(pid int) bool { return ownsSocket(pid, socket) }) {
		l.lost.Store(true)
	}
}

func ownsSocket(pid int, inode uint32) bool {
	name := fmt.Sprintf("socket:[%d]", inode)
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(path string) bool {
		target, _ := os.Readlink(path)
		return target == name
	})
}
