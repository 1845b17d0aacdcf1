package testbed

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Identifying a caller costs many system calls, so only a cut that touches the
// link's server brings it about.

// identifyCallers runs under the lock, so that a new cut holds when it is released.
func (n *Network) identifyCallers() {
	for s, p := range n.proxies {
		if s.Running() {
			p.pid = s.PID()
		}
	}
	owners := sync.OnceValue(func() map[string]*proxy { return socketOwners(n.processes()) })
	for l := range n.links {
		if n.mayCrossCut(l) {
			l.from, l.anonymous = n.callerOf(l, owners)
		}
	}
}

// identifyNewCaller looks outside the lock. Under it, callers that redial
// across a cut would stall every other link, whose callers then redial too.
func (n *Network) identifyNewCaller(l *link) {
	n.mu.Lock()
	wanted, processes := n.mayCrossCut(l), n.processes()
	n.mu.Unlock()
	if !wanted {
		return
	}
	from, gone := n.callerOf(l, func() map[string]*proxy { return n.census.after(time.Now(), processes) })
	n.change(func() {
		if l.from == nil {
			l.from, l.anonymous = from, gone
		}
	})
}

// census lets callers that arrive together share one look at the processes' sockets.
type census struct {
	mu     sync.Mutex
	began  time.Time
	owners map[string]*proxy
}

func (c *census) after(moment time.Time, processes map[int]*proxy) map[string]*proxy {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.began.After(moment) {
		c.began = time.Now()
		c.owners = socketOwners(processes)
	}
	return c.owners
}

func (n *Network) mayCrossCut(l *link) bool {
	if l.from != nil || l.dead {
		return false
	}
	for r, cut := range n.barred {
		if (r.from == l.to || r.to == l.to) && l.within(cut) {
			return true
		}
	}
	return false
}

func (n *Network) callerOf(l *link, owners func() map[string]*proxy) (from *proxy, gone bool) {
	socket, err := callerSocket(l.caller)
	if err != nil {
		n.t.Errorf("identify a caller of %s: %v", l.to.server, err)
	}
	if socket == 0 {
		return nil, true
	}
	if from = owners()[fmt.Sprintf("socket:[%d]", socket)]; from == nil {
		socket, _ = callerSocket(l.caller) // It may have hung up meanwhile.
	}
	return from, socket == 0
}

func (n *Network) processes() map[int]*proxy {
	processes := map[int]*proxy{}
	for _, p := range n.proxies {
		processes[p.pid] = p
	}
	return processes
}

func socketOwners(processes map[int]*proxy) map[string]*proxy {
	owners := map[string]*proxy{}
	for pid, p := range processes {
		dir, err := os.Open(fmt.Sprintf("/proc/%d/fd", pid))
		if err != nil {
			continue
		}
		descriptors, _ := dir.Readdirnames(0)
		for _, name := range descriptors {
			var target [32]byte
			if size, err := unix.Readlinkat(int(dir.Fd()), name, target[:]); err == nil {
				owners[string(target[:size])] = p
			}
		}
		_ = dir.Close()
	}
	return owners
}
