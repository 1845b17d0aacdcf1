package partition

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
	for _, e := range n.endpoints {
		if pid := e.PID(); pid != 0 {
			e.pid = pid
		}
	}
	owners := sync.OnceValue(func() map[string]*Endpoint { return socketOwners(n.processes()) })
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
	from, gone := n.callerOf(l, func() map[string]*Endpoint { return n.census.after(time.Now(), processes) })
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
	owners map[string]*Endpoint
}

func (c *census) after(moment time.Time, processes map[int]*Endpoint) map[string]*Endpoint {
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

func (n *Network) callerOf(l *link, owners func() map[string]*Endpoint) (from *Endpoint, gone bool) {
	socket, err := callerSocket(l.caller)
	if err != nil {
		n.report(fmt.Errorf("identify a caller of port %d: %w", l.to.Port, err))
	}
	if socket == 0 {
		return nil, true
	}
	if from = owners()[fmt.Sprintf("socket:[%d]", socket)]; from == nil {
		socket, _ = callerSocket(l.caller) // It may have hung up meanwhile.
	}
	return from, socket == 0
}

func (n *Network) processes() map[int]*Endpoint {
	processes := map[int]*Endpoint{}
	for _, e := range n.endpoints {
		processes[e.pid] = e
	}
	return processes
}

func socketOwners(processes map[int]*Endpoint) map[string]*Endpoint {
	owners := map[string]*Endpoint{}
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
