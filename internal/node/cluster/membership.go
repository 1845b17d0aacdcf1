package cluster

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

const (
	// banPeriod is the time that an operator has to make every node forget one.
	banPeriod     = time.Minute
	maxHandshakes = 1024
)

// Meet starts to bring the node at an address into the cluster.
func (m *Machine) Meet(endpoint nodetable.Endpoint) error {
	return m.startHandshake(endpoint, nodetable.Meet)
}

// startHandshake adds a node under a made-up ID, until it answers with its own.
func (m *Machine) startHandshake(endpoint nodetable.Endpoint, flags nodetable.Flags) error {
	pending := 0
	for _, n := range m.nodes {
		if n.Is(nodetable.Handshake) {
			if pending++; n.BusAddr() == endpoint.BusAddr() {
				return nil
			}
		}
	}
	if pending >= maxHandshakes || len(m.nodes) >= nodetable.MaxNodes {
		return errors.New("too many nodes are known, or have yet to answer")
	}
	m.dial(m.add(nodetable.ID(m.randomID()), endpoint, nodetable.Handshake|flags))
	return nil
}

func (m *Machine) expireHandshakes() {
	for _, n := range slices.Backward(m.nodes) {
		if n.Is(nodetable.Handshake) && m.since(n.addedAt) > max(m.config.NodeTimeout, time.Second) {
			m.remove(n)
		}
	}
}

// receiveFromStranger answers a PING, and takes a MEET as an order to join.
func (m *Machine) receiveFromStranger(l *link, p *bus.Packet) {
	beat, _ := p.Body.(*bus.Heartbeat)
	if beat == nil || beat.Kind == bus.TypePong {
		return
	}
	if beat.Kind == bus.TypeMeet && l.accepted {
		m.learnOwnIP(l, beat.Kind)
		if p.Sender != m.self.ID && m.startHandshake(endpointOf(l, p), 0) != nil {
			return
		}
	}
	m.heartbeat(l, bus.TypePong, nil)
}

// identify checks who answers on a link that this node dialled, and reports whether the link still stands.
func (m *Machine) identify(l *link, p *bus.Packet) bool {
	n := l.node
	switch known := m.byID[p.Sender]; {
	case known == n:
		return true
	case !n.Is(nodetable.Handshake):
		n.IP, n.Port, n.TLSPort, n.BusPort = "", 0, 0, 0
		n.set(nodetable.NoAddress, true)
		m.close(l)
		m.touch(saveSoon)
		m.emit(Displaced, n)
		return false
	case known != nil:
		if m.remove(n); known != m.self && !known.connected() {
			m.relocate(known, nodetable.Endpoint{IP: cmp.Or(p.IP, n.IP), Port: p.Port, TLSPort: p.TLSPort, BusPort: p.BusPort})
		}
		return false
	}
	delete(m.byID, n.ID)
	delete(m.banned, p.Sender)
	n.ID, m.byID[p.Sender] = p.Sender, n
	n.Port, n.TLSPort, n.marks = p.Port, p.TLSPort, p.Marks
	n.set(nodetable.Handshake|nodetable.Meet, false)
	m.touch(saveFirst)
	m.emit(Joined, n)
	m.ping(n) // Only now may the two exchange extensions.
	return true
}

func endpointOf(l *link, p *bus.Packet) nodetable.Endpoint {
	endpoint := p.Endpoint
	endpoint.IP = cmp.Or(p.IP, l.remoteIP)
	return endpoint
}

// learnOwnIP takes the address at which another node has reached this one.
func (m *Machine) learnOwnIP(l *link, kind bus.Type) {
	if self := m.self; m.config.Endpoint.IP == "" && self.IP != l.localIP && (self.IP == "" || kind == bus.TypeMeet) {
		self.IP = l.localIP
		m.touch(saveSoon)
	}
}

func (m *Machine) relocate(n *Node, endpoint nodetable.Endpoint) {
	if n.Endpoint == endpoint {
		return
	}
	if n.BusAddr() != endpoint.BusAddr() {
		m.close(n.out)
	}
	n.Endpoint = endpoint
	n.set(nodetable.NoAddress, false)
	m.touch(saveSoon)
	m.emit(Moved, n)
}

func (m *Machine) receiveGossip(sender *Node, gossip []bus.Rumour) {
	for _, r := range gossip {
		usable := r.IP != "" && !r.Flags.Has(nodetable.NoAddress|nodetable.Handshake)
		switch n := m.byID[r.ID]; {
		case n == m.self, n == sender:
		case n != nil:
			m.report(sender, n, r.Flags.Has(failing))
			if usable && n.Is(failing) && !r.Flags.Has(failing) && r.PingSent == 0 {
				m.relocate(n, r.Endpoint)
			}
		case usable && m.banned[r.ID] == 0 && len(m.nodes) < nodetable.MaxNodes:
			n = m.add(r.ID, r.Endpoint, r.Flags&roles)
			m.touch(saveSoon)
			m.emit(Joined, n)
			m.dial(n)
		}
	}
}

// Forget removes a node, and ignores gossip about it for a while. The ban spreads.
func (m *Machine) Forget(id nodetable.ID) error {
	switch n := m.byID[id]; {
	case n == nil && m.banned[id] != 0:
		return nil
	case n == nil:
		return unknownNode(id)
	case n == m.self:
		return Refusal("I tried hard but I can't forget myself...")
	case n == m.self.Primary:
		return Refusal("Can't forget my master!")
	default:
		m.banned[id] = m.now.Add(banPeriod)
		m.forget(n)
		m.touch(saveFirst)
		return nil
	}
}

func (m *Machine) forget(n *Node) {
	m.remove(n)
	m.abandonMovesWith(n)
	m.touch(saveSoon)
	m.emit(Forgotten, n)
}

// receiveBans never lengthens a ban, or two nodes could keep one alive between them.
func (m *Machine) receiveBans(sender *Node, bans []bus.Ban) {
	for _, ban := range bans {
		n := m.byID[ban.ID]
		if n == nil || n == m.self || n == m.self.Primary || n == sender || ban.Left <= 0 {
			continue
		}
		m.banned[ban.ID] = m.now.Add(min(ban.Left, banPeriod))
		m.forget(n)
	}
}

func (m *Machine) expireBans() {
	maps.DeleteFunc(m.banned, func(_ nodetable.ID, until model.Time) bool { return until <= m.now })
}

// Reset makes the node an empty primary that knows no other. A hard one also takes a new ID, and starts the epochs again.
func (m *Machine) Reset(hard bool) {
	self := m.self
	m.makePrimary(self)
	for _, n := range slices.Backward(m.nodes) {
		if n != self {
			m.remove(n)
		}
	}
	m.unassignAll(self)
	clear(m.banned)
	m.holdings, m.election, m.manual, m.pause = holdings{changed: true}, election{}, manual{}, pause{}
	m.health = health{down: true}
	self.Shard = nodetable.ShardID(m.randomID())
	if hard {
		delete(m.byID, self.ID)
		self.ID = nodetable.ID(m.randomID())
		m.byID[self.ID], self.epoch, m.currentEpoch, m.lastVoteEpoch = self, 0, 0, 0
	}
	m.touch(saveFirst)
}
