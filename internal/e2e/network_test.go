package e2e

import (
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// network is a testbed.Network that speaks of members.
type network struct{ *testbed.Network }

func newNetwork(t testing.TB) *network { return &network{testbed.NewNetwork(t)} }

func (n *network) serve(m *member) { n.Serve(m.Server, m.publicPort) }

func (n *network) cut(left, right []*member) { n.Cut(serversOf(left), serversOf(right)) }

func (n *network) heal() { n.Heal() }

func (n *network) connectionsTo(m *member) int { return n.Connections(m.Server) }

func serversOf(members []*member) (servers []*testbed.Server) {
	for _, m := range members {
		servers = append(servers, m.Server)
	}
	return servers
}
