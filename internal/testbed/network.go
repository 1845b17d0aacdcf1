package testbed

import (
	"fmt"
	"net"
	"runtime"
	"sync"
	"testing"
)

// Network partitions loopback without root. Each server announces the port of a
// TCP proxy, which asks the kernel which process is calling.
//
// A cut holds bytes and closes back, as a dead cable does. Dial and Connections
// may be called from any goroutine.
type Network struct {
	t       testing.TB
	workers sync.WaitGroup
	census  census

	mu      sync.Mutex
	changed *sync.Cond
	proxies map[*Server]*proxy
	links   map[*link]struct{}
	barred  map[route]extent
	ended   bool
}

type proxy struct {
	server *Server
	port   int
	// offsets are the distances of its ports from the first.
	offsets   []int
	listeners []net.Listener
	// pid is the server's as of the last cut or Accept.
	pid int
}

type route struct{ from, to *proxy }

// extent is how much of a route's traffic is cut.
type extent int

const (
	busTraffic extent = iota + 1
	allTraffic
)

// NewNetwork returns a network with no servers. It skips the test outside Linux.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("telling callers apart needs Linux")
	}
	n := &Network{t: t, proxies: map[*Server]*proxy{}, links: map[*link]struct{}{}, barred: map[route]extent{}}
	n.changed = sync.NewCond(&n.mu)
	t.Cleanup(func() {
		n.change(func() {
			n.ended = true
			for l := range n.links {
				l.reset()
			}
		})
		n.workers.Wait()
	})
	return n
}

// Serve puts a server behind a port, which its config must announce.
func (n *Network) Serve(s *Server, port int) {
	n.t.Helper()
	n.serve(s, port, 0)
}

// ServeWithBus also puts a cluster node's bus behind the port that is ClusterBusOffset higher.
func (n *Network) ServeWithBus(s *Server, port int) {
	n.t.Helper()
	n.serve(s, port, 0, ClusterBusOffset)
}

func (n *Network) serve(s *Server, port int, offsets ...int) {
	n.t.Helper()
	n.change(func() { n.proxies[s] = &proxy{server: s, port: port, offsets: offsets} })
	n.Accept(s)
	n.t.Cleanup(func() { n.Refuse(s) })
}

// Refuse closes a server's port. Without it, callers cannot tell that a dead server is gone.
func (n *Network) Refuse(s *Server) {
	p := n.proxies[s]
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
	p.listeners = nil
}

// Accept opens the port again. Present cuts hold for the server's process as it is now.
func (n *Network) Accept(s *Server) {
	n.t.Helper()
	p := n.proxies[s]
	n.change(n.identifyCallers)
	for _, offset := range p.offsets {
		listener, err := net.Listen("tcp", Addr(p.port+offset))
		must(n.t, err)
		p.listeners = append(p.listeners, listener)
		n.workers.Go(func() {
			for {
				caller, err := listener.Accept()
				if err != nil {
					return
				}
				n.open(&link{caller: caller, route: route{to: p}, offset: offset})
			}
		})
	}
}

// Dial connects to a served port as a client that shares the cuts of the server beside it.
func (n *Network) Dial(beside *Server, port int) (net.Conn, error) {
	n.mu.Lock()
	r := route{from: n.proxies[beside]}
	for _, p := range n.proxies {
		if p.port == port {
			r.to = p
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
func (n *Network) Cut(left, right []*Server) {
	n.CutOneWay(left, right)
	n.CutOneWay(right, left)
}

// CutOneWay stops what senders send to receivers, whichever of them dialed.
func (n *Network) CutOneWay(senders, receivers []*Server) { n.bar(senders, receivers, allTraffic) }

// CutBus is Cut for the cluster bus alone.
func (n *Network) CutBus(left, right []*Server) {
	n.bar(left, right, busTraffic)
	n.bar(right, left, busTraffic)
}

func (n *Network) bar(senders, receivers []*Server, cut extent) {
	n.change(func() {
		for _, from := range senders {
			for _, to := range receivers {
				r := route{n.proxies[from], n.proxies[to]}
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
func (n *Network) Connections(s *Server) (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for l := range n.links {
		if l.to.server == s {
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
