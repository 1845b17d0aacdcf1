package cluster

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// Owner returns the node that a slot is assigned to, or nil. It needs no Observe.
func (m *Machine) Owner(s slot.Slot) *Node { return m.owners[s] }

// assign gives a slot to a node, or to none.
func (m *Machine) assign(s slot.Slot, to *Node) {
	m.disowned.Remove(s)
	from := m.owners[s]
	if from == to {
		return
	}
	if m.owners[s] = to; from != nil {
		from.editSlots().Remove(s)
		from.slotCount--
		m.touchNode(from)
		m.out.Rerouted = m.out.Rerouted || from == m.self.Head()
	}
	if to != nil {
		to.editSlots().Add(s)
		m.touchNode(to)
		if to.slotCount++; to.slotCount == 1 && slices.ContainsFunc(m.nodes, func(n *Node) bool { return len(n.Replicas) > 0 }) {
			to.set(nodetable.HadReplicas, true) // In a cluster with replicas, a new shard deserves one too.
		}
	}
}

func (m *Machine) unassignAll(n *Node) {
	if n.slotCount > 0 {
		for s := range n.Slots().All() {
			m.assign(s, nil)
		}
	}
}

// acceptClaim takes a primary's own list of its slots.
func (m *Machine) acceptClaim(claimant *Node, epoch model.Epoch, claimed *slot.Set) {
	m.takeClaim(claimant, epoch, claimed)
	if claimant.slotCount == 0 {
		return
	}
	for i, owned := range claimant.slots {
		m.disowned[i] = m.disowned[i]&^owned | owned&^claimed[i]
	}
}

// takeClaim gives a primary each claimed slot that nobody holds under as high an epoch.
func (m *Machine) takeClaim(claimant *Node, epoch model.Epoch, claimed *slot.Set) {
	if epoch > claimant.epoch {
		claimant.epoch, claimant.epochAt = epoch, m.now
		m.touch(saveSoon)
	}
	head, tookOurs := m.self.Head(), false
	if *claimed != *claimant.Slots() {
		for s := range claimed.Without(claimant.Slots()) {
			owner := m.owners[s]
			if owner != nil && owner.epoch >= epoch && !m.disowned.Has(s) {
				continue
			}
			tookOurs = tookOurs || owner == head
			if m.assign(s, claimant); owner == m.self && claimant.Shard != m.self.Shard {
				m.lose(s, claimant)
			} else if owner == m.self {
				m.noteLost(s)
			}
		}
	}
	if m.succeeds(claimant, head, tookOurs) {
		m.out.Lost = nil // Its copy will replace everything.
		m.follow(claimant)
	}
}

// succeeds reports whether this node's shard has passed from head to another primary.
func (m *Machine) succeeds(claimant, head *Node, tookOurs bool) bool {
	switch {
	case claimant == head:
		return false
	case claimant.Shard != m.self.Shard:
		return tookOurs && head.slotCount == 0 && m.config.AllowMigration && !m.config.Durable && !m.importsAny()
	case m.self.Is(nodetable.Replica) && !head.Is(nodetable.Primary):
		return true
	default:
		// A group's log decides on its slots, so what the winner left out is not the old primary's either.
		return claimant.epoch > head.epoch && (head.slotCount == 0 || m.config.Durable)
	}
}

// leaveSplitShard gives this primary a shard of its own if its successor has not taken all its slots,
// not having heard of an import. The two are different data sets from now on.
func (m *Machine) leaveSplitShard(other *Node) {
	if self := m.self; other.Shard == self.Shard && other.epoch > self.epoch && self.votes() && other.votes() && !m.config.Durable {
		m.setShard(self, nodetable.ShardID(m.randomID()))
		m.touch(saveFirst)
		m.emit(Split, other)
		m.announce()
	}
}

func (m *Machine) noteLost(s slot.Slot) {
	if m.out.Lost == nil {
		m.out.Lost = &slot.Set{}
	}
	m.out.Lost.Add(s)
}

// correct tells a node of each primary that holds one of the packet's slots under a higher epoch, and reports whether there is any.
func (m *Machine) correct(l *link, p *bus.Packet) (stale bool) {
	claimant := m.Find(p.Sender).Head()
	if claimant.slotCount > 0 && claimant.epoch <= p.ConfigEpoch && *p.Slots == *claimant.slots {
		return false
	}
	var told []*Node
	for s := range p.Slots.All() {
		owner := m.owners[s]
		if owner == nil || owner.epoch <= p.ConfigEpoch || m.disowned.Has(s) || slices.Contains(told, owner) {
			continue
		}
		if told = append(told, owner); owner.ID != p.Sender {
			m.send(l, m.packet(bus.Update{Owner: owner.ID, ConfigEpoch: owner.epoch, Slots: m.claimedBy(owner)}))
		}
	}
	return len(told) > 0
}

// claimedBy returns a node's slots, without those that it has disowned.
func (m *Machine) claimedBy(n *Node) *slot.Set {
	if m.disowned == (slot.Set{}) {
		return n.Slots()
	}
	claimed := *n.Slots()
	for i := range claimed {
		claimed[i] &^= m.disowned[i]
	}
	return &claimed
}

// breakCollision gives two primaries with one epoch different ones: the smaller ID moves on.
// One that may have been replaced waits, or the new epoch would win it its slots back.
func (m *Machine) breakCollision(other *Node) {
	self := m.self
	if self.Is(nodetable.Primary) && other.epoch == self.epoch && self.ID < other.ID && (self.slotCount == 0 || !m.mayBeReplaced()) {
		m.newEpoch()
		m.emit(Collided, other)
	}
}

// newEpoch gives this node a config epoch above all that it knows, with nobody's consent.
func (m *Machine) newEpoch() {
	m.currentEpoch++
	m.self.epoch = m.currentEpoch
	m.touch(saveFirst)
}

// BumpEpoch makes this node's config epoch the highest, and reports whether that took a new one.
func (m *Machine) BumpEpoch() bool {
	self := m.self
	shared := slices.ContainsFunc(m.nodes, func(n *Node) bool { return n != self && n.Is(nodetable.Primary) && n.epoch >= self.epoch })
	if self.epoch != 0 && self.epoch == m.currentEpoch && !shared {
		return false
	}
	m.newEpoch()
	return true
}
