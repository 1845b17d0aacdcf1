package cluster

import (
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

// Receive takes a packet from a link.
func (m *Machine) Receive(id LinkID, p *bus.Packet) {
	l := m.links[id]
	if l == nil {
		return
	}
	l.heardAt = m.now
	beat, _ := p.Body.(*bus.Heartbeat)
	answers := beat != nil && beat.Kind == bus.TypePong && !l.accepted
	if answers && !m.identify(l, p) {
		return
	}
	sender := m.Find(p.Sender)
	if sender == nil || sender == m.self {
		m.receiveFromStranger(l, p)
		return
	}
	// A node that was found by gossip got its first PING without extensions, and so without this node's shard.
	untold := answers && sender.marks&bus.TakesExtensions == 0 && p.Marks&bus.TakesExtensions != 0
	m.hear(l, sender, p)
	switch body := p.Body.(type) {
	case *bus.Heartbeat:
		m.receiveHeartbeat(l, sender, p, body)
		if answers {
			m.ponged(l, sender)
		}
		if untold {
			m.ping(sender)
		}
	case bus.Fail:
		if n := m.Find(body.Node); n != nil && n != m.self {
			m.markFailed(n)
		}
	case bus.Update:
		m.receiveUpdate(body)
	case bus.Publish:
		m.out.Deliver = append(m.out.Deliver, body)
	case bus.VoteRequest:
		m.considerVote(l, sender, p)
	case bus.Vote:
		m.countVote(sender, p.CurrentEpoch)
	case bus.PauseRequest:
		m.pauseFor(sender)
	}
}

// hear takes what any packet of a member shows.
func (m *Machine) hear(l *link, sender *Node, p *bus.Packet) {
	if l.accepted && l.node == nil {
		m.close(sender.in)
		l.node, sender.in = sender, l
	}
	sender.heardAt, sender.Offset, sender.marks = m.now, p.Offset, p.Marks&^(bus.Paused|bus.Forced)
	if epoch := max(p.CurrentEpoch, p.ConfigEpoch); epoch > m.currentEpoch {
		m.currentEpoch = epoch
		m.touch(saveSoon)
	}
	if p.Marks&bus.Paused != 0 && sender == m.self.Primary && m.manual.until != 0 {
		m.manual.paused, m.manual.offset = true, p.Offset
	}
}

func (m *Machine) receiveHeartbeat(l *link, sender *Node, p *bus.Packet, beat *bus.Heartbeat) {
	if l.accepted && beat.Kind != bus.TypePong {
		m.learnOwnIP(l, beat.Kind)
	}
	if l.accepted {
		m.relocate(sender, endpointOf(l, p))
	}
	sender.set(nodetable.NoFailover, p.Flags.Has(nodetable.NoFailover))
	if beat.Shard != "" && (sender.Hostname != beat.Hostname || sender.Name != beat.Name) {
		sender.Hostname, sender.Name = beat.Hostname, beat.Name
		m.touch(saveSoon)
	}
	m.receiveGossip(sender, beat.Gossip)
	if p.Flags.Has(nodetable.Replica) || p.Primary != "" {
		m.heardAsReplica(l, sender, p)
	} else {
		m.heardAsPrimary(l, sender, p, beat.Shard)
	}
	m.receiveBans(sender, beat.Bans)
	if beat.Kind != bus.TypePong {
		m.heartbeat(l, bus.TypePong, sender)
	}
	if sender.out == nil && sender.Is(failing) {
		m.dial(sender)
	}
}

func (m *Machine) heardAsPrimary(l *link, sender *Node, p *bus.Packet, shard nodetable.ShardID) {
	if !sender.Is(nodetable.Primary) {
		if old := sender.Primary; old != nil && old.Shard == shard && p.ConfigEpoch < old.epoch && m.correct(l, p) {
			return // It has been replaced, and this packet was overtaken by one on the other link, or it has yet to hear.
		}
		sender.epoch, sender.epochAt = p.ConfigEpoch, m.now
		m.makePrimary(sender)
	}
	if shard != "" {
		m.setShard(sender, shard)
		sender.namedShard = true
	}
	if p.ConfigEpoch >= sender.epoch {
		m.acceptClaim(sender, p.ConfigEpoch, p.Slots)
	}
	m.correct(l, p)
	m.breakCollision(sender)
	m.leaveSplitShard(sender)
}

func (m *Machine) heardAsReplica(l *link, sender *Node, p *bus.Packet) {
	primary := m.Find(p.Primary)
	if primary == sender {
		return
	}
	if sender.Is(nodetable.Primary) && m.mayPredateWin(l, sender, p) {
		return
	}
	if sender.Is(nodetable.Primary) && primary != nil {
		m.inherit(primary, sender, p)
	}
	m.makeReplica(sender, primary)
	if sender == m.self.Primary && primary != nil && primary != m.self && primary.Is(nodetable.Primary) {
		m.follow(primary) // A cluster has no replicas of replicas.
	}
	if primary == m.self {
		m.yieldTo(sender)
	}
}

// mayPredateWin reports whether a primary may have sent a packet as a replica before it won, and the news of
// the win came by a faster way. Only an answer on a link that was dialled after the news settles that.
func (m *Machine) mayPredateWin(l *link, sender *Node, p *bus.Packet) bool {
	if p.ConfigEpoch >= sender.epoch || sender.slotCount == 0 || !l.accepted && l.openedAt > sender.epochAt {
		return false
	}
	if out := sender.out; out != nil && out.openedAt <= sender.epochAt {
		m.close(out)
	}
	return true
}

// inherit takes a former primary's word on who has its slots, so that they are never without an owner.
func (m *Machine) inherit(heir, former *Node, p *bus.Packet) {
	if heir == m.self || !heir.Is(nodetable.Primary) && p.ConfigEpoch <= heir.epoch {
		return
	}
	m.makePrimary(heir)
	if p.ConfigEpoch > heir.epoch {
		m.acceptClaim(heir, p.ConfigEpoch, p.Slots)
	}
	for s := range former.Slots().All() {
		if !p.Slots.Has(s) {
			continue
		}
		if m.assign(s, heir); p.ConfigEpoch < heir.epoch {
			m.disowned.Add(s) // The word is old, and the heir's present epoch must not back it.
		}
	}
}

func (m *Machine) receiveUpdate(update bus.Update) {
	owner := m.Find(update.Owner)
	if owner == nil || owner == m.self || update.ConfigEpoch < owner.epoch {
		return
	}
	if update.ConfigEpoch == owner.epoch && !owner.Is(nodetable.Primary) {
		return
	}
	m.election.corrected = true
	m.currentEpoch = max(m.currentEpoch, update.ConfigEpoch)
	m.makePrimary(owner)
	if update.ConfigEpoch > owner.epoch {
		m.acceptClaim(owner, update.ConfigEpoch, update.Slots) // The new epoch must not back slots that it has lost.
	} else {
		m.takeClaim(owner, update.ConfigEpoch, update.Slots)
	}
}
