package cluster

import (
	"time"

	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

// rivalHold is the time that a replica which has had a vote gets to announce its win, before another of its shard can have one.
const rivalHold = time.Second

// considerVote answers a replica's request. A refusal is silence, or the news that the replica lacks.
func (m *Machine) considerVote(l *link, candidate *Node, p *bus.Packet) {
	if !m.self.votes() {
		return
	}
	m.heardAsReplica(l, candidate, p)
	primary := candidate.Primary
	refusal := RefusedAlive
	switch {
	case m.correct(l, p):
		refusal = RefusedClaim
	case p.CurrentEpoch < m.currentEpoch || p.CurrentEpoch <= m.lastVoteEpoch:
		refusal = RefusedEpoch
		m.heartbeat(l, bus.TypePong, candidate)
	case primary == nil || !primary.Is(nodetable.Failed) && p.Marks&bus.Forced == 0 || !m.self.votes():
	case primary.Durable() && !candidate.Durable():
		refusal = RefusedAsync
	case m.heldForRival(primary, candidate):
		refusal = RefusedRival
	default:
		primary.grantedAgain = primary.granted.node == candidate && m.since(primary.granted.at) < rivalHold
		m.lastVoteEpoch, primary.granted = p.CurrentEpoch, ballot{candidate, m.now}
		m.touch(saveFirst)
		m.send(l, m.packet(bus.Vote{}))
		m.emit(Voted, candidate)
		return
	}
	m.emitIn(p.CurrentEpoch, refusal, candidate)
}

// heldForRival reports whether another replica of the primary has just had this node's vote. One that has
// had to ask again gives way to a better one, or two that have split the voters would each keep their part.
func (m *Machine) heldForRival(primary, candidate *Node) bool {
	rival := primary.granted.node
	if rival == nil || rival == candidate || m.since(primary.granted.at) >= rivalHold {
		return false
	}
	better := candidate.Offset > rival.Offset || candidate.Offset == rival.Offset && candidate.ID < rival.ID
	return !primary.grantedAgain || !better
}
