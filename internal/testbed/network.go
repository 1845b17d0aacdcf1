package testbed

import (
	"net"
	"runtime"
	"sync"
	"testing"

	"github.com/picket-ha/picket/internal/partition"
)

// Network is a partition.Network of Servers. Dial and Connections may be called from any goroutine.
type Network struct {
	t     testing.TB
	inner *partition.Network

	mu        sync.Mutex
	endpoints map[*Server]*partition.Endpoint
}

// NewNetwork returns a network with no servers. It skips the test outside Linux.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("telling callers apart needs Linux")
	}
	n := &Network{t: t, inner: partition.New(func(err error) { t.Error(err) }), endpoints: map[*Server]*partition.Endpoint{}}
	t.Cleanup(n.inner.Close)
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
	n.serve(s, port, ClusterBusOffset)
}

func (n *Network) serve(s *Server, port, busOffset int) {
	n.t.Helper()
	n.mu.Lock()
	n.endpoints[s] = &partition.Endpoint{Port: port, Target: s.Port, BusOffset: busOffset, PID: func() int {
		if !s.Running() {
			return 0
		}
		return s.PID()
	}}
	n.mu.Unlock()
	n.Accept(s)
	n.t.Cleanup(func() { n.Refuse(s) })
}

func (n *Network) endpoint(s *Server) *partition.Endpoint {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.endpoints[s]
}

func (n *Network) side(servers []*Server) (side []*partition.Endpoint) {
	for _, s := range servers {
		side = append(side, n.endpoint(s))
	}
	return side
}

// Refuse closes a server's port. Without it, callers cannot tell that a dead server is gone.
func (n *Network) Refuse(s *Server) { n.endpoint(s).Refuse() }

// Accept opens the port again. Present cuts hold for the server's process as it is now.
func (n *Network) Accept(s *Server) {
	n.t.Helper()
	must(n.t, n.inner.Accept(n.endpoint(s)))
}

// Dial connects to a served port as a client that shares the cuts of the server beside it.
func (n *Network) Dial(beside *Server, port int) (net.Conn, error) {
	return n.inner.Dial(n.endpoint(beside), port)
}

// Cut stops all traffic between two sides, on present and future connections.
func (n *Network) Cut(left, right []*Server) { n.inner.Cut(n.side(left), n.side(right)) }

// CutOneWay stops what senders send to receivers, whichever of them dialed.
func (n *Network) CutOneWay(senders, receivers []*Server) {
	n.inner.CutOneWay(n.side(senders), n.side(receivers))
}

// CutBus is Cut for the cluster bus alone.
func (n *Network) CutBus(left, right []*Server) { n.inner.CutBus(n.side(left), n.side(right)) }

// Heal ends every cut, and closes the connections that crossed one. What they held is lost.
func (n *Network) Heal() { n.inner.Heal() }

// Resume ends every cut, and delivers late what was held, as TCP does after a short outage.
func (n *Network) Resume() { n.inner.Resume() }

// Connections counts the open connections to a server's port.
func (n *Network) Connections(s *Server) int { return n.inner.Connections(n.endpoint(s)) }
