package partition

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
)

// Network is a set of servers behind proxies.
type Network struct {
	report  func(error)
	workers sync.WaitGroup
	census  census

	mu        sync.Mutex
	changed   *sync.Cond
	endpoints []*Endpoint
	links     map[*link]struct{}
	barred    map[route]extent
	ended     bool
}

// Endpoint is a server that listens on Target, and is known to the others by Port.
type Endpoint struct {
	Port, Target int
	// BusOffset, unless zero, is how far above both ports a cluster's bus lies.
	BusOffset int
	// PID returns 0 while the server is not running.
	PID func() int

	listeners []net.Listener
	// pid is the server's as of the last cut or Accept.
	pid int
}

type route struct{ from, to *Endpoint }

// extent is how much of a route's traffic is cut.
type extent int

const (
	busTraffic extent = iota + 1
	allTraffic
)

func address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// New returns a network with no servers. It reports, from any goroutine, a caller that it failed to identify.
func New(report func(error)) *Network {
	n := &Network{report: report, links: map[*link]struct{}{}, barred: map[route]extent{}}
	n.changed = sync.NewCond(&n.mu)
	return n
}

// Close ends every port and connection.
func (n *Network) Close() {
	for _, e := range n.endpoints {
		e.Refuse()
	}
	n.change(func() {
		n.ended = true
		for l := range n.links {
			l.reset()
		}
	})
	n.workers.Wait()
}

// Refuse closes a server's port. Without it, callers cannot tell that a dead server is gone.
func (e *Endpoint) Refuse() {
	for _, listener := range e.listeners {
		_ = listener.Close()
	}
	e.listeners = nil
}

// Accept opens a server's port. Present cuts hold for its process as it is now.
func (n *Network) Accept(e *Endpoint) error {
	n.change(func() {
		if !slices.Contains(n.endpoints, e) {
			n.endpoints = append(n.endpoints, e)
		}
		n.identifyCallers()
	})
	for _, offset := range slices.Compact([]int{0, e.BusOffset}) {
		listener, err := net.Listen("tcp", address(e.Port+offset))
		if err != nil {
			return err
		}
		e.listeners = append(e.listeners, listener)
		n.workers.Go(func() {
			for {
				caller, err := listener.Accept()
				if err != nil {
					return
				}
				n.open(&link{caller: caller, route: route{to: e}, offset: offset})
			}
		})
	}
	return nil
}

// Dial connects to a served port as a client that shares the cuts of the server beside it, if any.
func (n *Network) Dial(beside *Endpoint, port int) (net.Conn, error) {
	n.mu.Lock()
	r := route{from: cmp.Or(beside, &Endpoint{})}
	for _, e := range n.endpoints {
		if e.Port == port {
			r.to = e
		}
	}
	n.mu.Unlock()
	if r.to == nil {
		return nil, fmt.Errorf("port %d is not in the network", port)
	}
	near, far := net.Pipe()
	n.open(&link{caller: far, route: r})
	return near, nil
}

// Cut stops all traffic between two sides, on present and future connections.
func (n *Network) Cut(left, right []*Endpoint) {
	n.CutOneWay(left, right)
	n.CutOneWay(right, left)
}

// CutOneWay stops what senders send to receivers, whichever of them dialed.
func (n *Network) CutOneWay(senders, receivers []*Endpoint) { n.bar(senders, receivers, allTraffic) }

// CutBus is Cut for the cluster bus alone.
func (n *Network) CutBus(left, right []*Endpoint) {
	n.bar(left, right, busTraffic)
	n.bar(right, left, busTraffic)
}

func (n *Network) bar(senders, receivers []*Endpoint, cut extent) {
	n.change(func() {
		for _, from := range senders {
			for _, to := range receivers {
				r := route{from, to}
				n.barred[r] = max(n.barred[r], cut)
			}
		}
		n.identifyCallers()
	})
}

// Heal ends every cut, and closes the connections that crossed one. What they held is lost.
func (n *Network) Heal() {
	n.change(func() {
		for l := range n.links {
			if n.holds(l, toServer) || n.holds(l, toCaller) {
				l.reset()
			}
		}
		clear(n.barred)
	})
}

// Resume ends every cut, and delivers late what was held, as TCP does after a short outage.
func (n *Network) Resume() { n.change(func() { clear(n.barred) }) }

// Connections counts the open connections to a server's port.
func (n *Network) Connections(e *Endpoint) (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for l := range n.links {
		if l.to == e {
			count++
		}
	}
	return count
}

func (n *Network) change(apply func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	apply()
	n.changed.Broadcast()
}
