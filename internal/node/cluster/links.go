package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

const (
	// maxStrangers bounds the links on which no member has spoken, and strangerIdle their silence.
	maxStrangers = 1024
	strangerIdle = 30 * time.Second
)

// LinkID names one connection. No ID is used twice.
type LinkID uint64

// Dial asks for a connection. What is sent on it meanwhile waits.
type Dial struct {
	Link LinkID
	Addr model.Addr
}

// Send is a packet for a link. Several may share one packet.
type Send struct {
	Link   LinkID
	Packet *bus.Packet
}

// link is one of the two connections between a pair of nodes.
type link struct {
	id LinkID
	// node is nil on an accepted link until a member speaks on it.
	node              *Node
	accepted, up      bool
	localIP, remoteIP string
	openedAt, heardAt model.Time
	// held is the offset that this replica had from the node when it dialled, until the first answer.
	held model.Offset
}

// Link describes a connection to a member.
type Link struct {
	ID       LinkID
	Node     nodetable.ID
	Accepted bool
}

// Links lists the connections to members.
func (m *Machine) Links() (links []Link) {
	for _, n := range m.nodes {
		for _, l := range []*link{n.out, n.in} {
			if l != nil {
				links = append(links, Link{l.id, n.ID, l.accepted})
			}
		}
	}
	return links
}

// IsMember reports whether a member is at the other end of a link.
func (m *Machine) IsMember(id LinkID) bool {
	l := m.links[id]
	return l != nil && l.node != nil && !l.node.Is(nodetable.Handshake)
}

// Accept takes a connection that another has dialled. If there are too many strangers, the one that has been silent longest goes.
func (m *Machine) Accept(localIP, remoteIP string) LinkID {
	if len(m.unnamed) >= maxStrangers {
		if strangers := m.strangers(); len(strangers) >= maxStrangers {
			m.close(slices.MinFunc(strangers, func(a, b *link) int { return cmp.Compare(a.heardAt, b.heardAt) }))
		}
	}
	l := m.open()
	l.accepted, l.up, l.localIP, l.remoteIP = true, true, localIP, remoteIP
	m.unnamed = append(m.unnamed, l)
	return l.id
}

func (m *Machine) strangers() []*link {
	m.unnamed = slices.DeleteFunc(m.unnamed, func(l *link) bool { return l.node != nil || m.links[l.id] == nil })
	return m.unnamed
}

// Connected reports that a Dial has succeeded.
func (m *Machine) Connected(id LinkID) {
	if l := m.links[id]; l != nil {
		l.up = true
	}
}

// Closed reports that a link has ended, or that a Dial has failed.
func (m *Machine) Closed(id LinkID) {
	l := m.links[id]
	delete(m.links, id)
	switch {
	case l == nil || l.node == nil:
	case l.accepted:
		l.node.in = nil
	default:
		l.node.out = nil
	}
}

func (m *Machine) open() *link {
	m.lastLink++
	l := &link{id: m.lastLink, openedAt: m.now, heardAt: m.now}
	m.links[l.id] = l
	return l
}

func (m *Machine) close(l *link) {
	if l != nil {
		m.Closed(l.id)
		m.out.Close = append(m.out.Close, l.id)
	}
}

// dial counts as a ping, so that a node which cannot be reached becomes suspect.
func (m *Machine) dial(n *Node) {
	if n.pingedAt == 0 {
		n.pingedAt = m.now
	}
	if n.Is(nodetable.NoAddress) || n.IP == "" {
		return
	}
	n.out = m.open()
	if n.out.node = n; n == m.self.Primary && m.local.Followed {
		n.out.held = m.local.Offset
	}
	m.out.Dial = append(m.out.Dial, Dial{n.out.id, n.BusAddr()})
	m.ping(n)
}

func (m *Machine) tendLinks() {
	half := m.config.NodeTimeout / 2
	for _, n := range m.nodes {
		// The connection may be at fault and not the node, so a new one gets its chance before the node is suspect.
		if l := n.out; l != nil && n.pingedAt != 0 && min(m.since(n.pingedAt), m.since(l.heardAt)) > max(half, tickPeriod) {
			m.close(l)
		}
		if n.out == nil && n != m.self {
			m.dial(n)
		}
	}
	for _, l := range m.strangers() {
		if m.since(l.heardAt) > max(strangerIdle, m.config.NodeTimeout) {
			m.close(l)
		}
	}
}

func (m *Machine) send(l *link, p *bus.Packet) {
	if l != nil {
		m.out.Send = append(m.out.Send, Send{l.id, p})
	}
}

// broadcast sends to every member, or to those of this node's shard.
func (m *Machine) broadcast(body bus.Body, shardOnly bool) {
	p := m.packet(body)
	for _, n := range m.nodes {
		if !n.Is(nodetable.Handshake) && (!shardOnly || n.Shard == m.self.Shard) {
			m.send(n.out, p)
		}
	}
}

// Publish passes a client's message on to the cluster, or a sharded one to the shard.
func (m *Machine) Publish(message bus.Publish) { m.broadcast(message, message.Sharded) }
