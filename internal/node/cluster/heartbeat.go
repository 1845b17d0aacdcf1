package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

const (
	// Once a second, the stalest of this many random nodes is pinged.
	pingSample = 5
	// A heartbeat tells of a tenth of the nodes, and at least minGossip.
	minGossip = 3
)

func (m *Machine) packet(body bus.Body) *bus.Packet {
	self := m.self
	header := bus.Header{
		Sender: self.ID, Endpoint: m.config.Endpoint, Flags: self.Flags, CurrentEpoch: m.currentEpoch, ConfigEpoch: self.Epoch(),
		Slots: m.claimedBy(self.Head()), Offset: m.Offset(self), ClusterDown: m.health.down, Marks: self.marks,
	}
	if self.Primary != nil {
		header.Primary = self.Primary.ID
	}
	if m.Paused() {
		header.Marks |= bus.Paused
	}
	return &bus.Packet{Header: header, Body: body}
}

// Offset returns how far a node has come in its shard's stream, as far as is known.
func (m *Machine) Offset(n *Node) model.Offset {
	switch {
	case n != m.self:
		return n.Offset
	case n.Is(nodetable.Replica) && !m.local.Synced && !m.local.Member:
		return 0 // Its data may be another shard's.
	default:
		return m.local.Offset
	}
}

// heartbeat sends a PING, a PONG or a MEET. to is nil for a stranger.
func (m *Machine) heartbeat(l *link, kind bus.Type, to *Node) {
	if l == nil {
		return
	}
	body := &bus.Heartbeat{Kind: kind, Gossip: m.gossip(to)}
	if to != nil && to.marks&bus.TakesExtensions != 0 {
		body.Shard, body.Hostname, body.Name = m.self.Shard, m.self.Hostname, m.self.Name
		if len(m.banned) > 0 {
			for _, id := range slices.Sorted(maps.Keys(m.banned)) {
				body.Bans = append(body.Bans, bus.Ban{ID: id, Left: m.banned[id].Sub(m.now)})
			}
		}
	}
	m.send(l, m.packet(body))
}

// gossip tells of a run of nodes from a random place, and of every suspect, so that reports gather quickly.
func (m *Machine) gossip(to *Node) []bus.Rumour {
	wanted, start := max(minGossip, len(m.nodes)/10), m.random.IntN(len(m.nodes))
	rumours := make([]bus.Rumour, 0, wanted)
	for i := range m.nodes {
		n := m.nodes[(start+i)%len(m.nodes)]
		switch {
		case n == m.self, n == to, n.Is(nodetable.Handshake):
			continue
		case !n.Is(roles): // Valkey would take it without a role, and never learn that it is a replica.
			continue
		case n.Is(nodetable.Suspected):
		case wanted == 0, !n.connected() && n.slotCount == 0:
			continue
		default:
			wanted--
		}
		rumours = append(rumours, bus.Rumour{
			ID: n.ID, Endpoint: n.Endpoint, Flags: n.Flags,
			PingSent: uint32(m.wallMillis(n.pingedAt) / 1000), PongReceived: uint32(m.wallMillis(n.pongedAt) / 1000),
		})
	}
	return rumours
}

func (m *Machine) wallMillis(t model.Time) int64 {
	if t == 0 {
		return 0
	}
	return m.local.Wall.UnixMilli() - m.since(t).Milliseconds()
}

func (m *Machine) ping(n *Node) {
	if n.out == nil {
		return
	}
	if n.pingedAt == 0 {
		n.pingedAt = m.now
	}
	if n.Is(nodetable.Meet) {
		m.heartbeat(n.out, bus.TypeMeet, n)
	} else {
		m.heartbeat(n.out, bus.TypePing, n)
	}
}

// announce tells every member at once of a change to this node.
func (m *Machine) announce() {
	for _, n := range m.nodes {
		if !n.Is(nodetable.Handshake) {
			m.heartbeat(n.out, bus.TypePong, n)
		}
	}
}

func (m *Machine) pingDue() {
	idle := func(n *Node) bool { return n.out != nil && n.pingedAt == 0 }
	if m.since(m.pingedAt) >= time.Second {
		m.pingedAt = m.now
		var stalest *Node
		for range pingSample {
			if n := m.nodes[m.random.IntN(len(m.nodes))]; idle(n) && (stalest == nil || n.pongedAt < stalest.pongedAt) {
				stalest = n
			}
		}
		if stalest != nil {
			m.ping(stalest)
		}
	}
	for _, n := range m.nodes {
		if idle(n) && (m.since(n.pongedAt) > m.config.NodeTimeout/2 || n == m.pause.replica) {
			m.ping(n)
		}
	}
}
