package cluster

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	// A primary that was cut off waits the node timeout, within these bounds, to hear whether it has been replaced.
	minRejoin, maxRejoin = 500 * time.Millisecond, 5 * time.Second
	// returnLimit is how long a restarted primary waits for nodes beyond a majority of the voters.
	returnLimit = 2 * time.Second
	// yieldLimit, plus the node timeout, is how long one that has lost data waits to be replaced.
	yieldLimit = 5 * time.Second
)

// health is whether this node may serve.
type health struct {
	down bool
	Coverage
	// cutOffAt is when it last could not reach a majority of the voters.
	cutOffAt model.Time
	// returning is set while a restarted primary has yet to hear from the others.
	returning  bool
	startedAt  model.Time
	yieldUntil model.Time
}

// Coverage counts slots by the state of their owners, and the primaries that have any.
type Coverage struct{ Assigned, Suspected, Failed, Voters int }

func (c Coverage) quorum() int { return c.Voters/2 + 1 }

// Coverage returns the counts as they are now.
func (m *Machine) Coverage() Coverage {
	m.review()
	return m.health.Coverage
}

// Down reports whether the node must refuse commands on keys. It needs no Observe.
func (m *Machine) Down(now model.Time) bool {
	return m.health.down || m.stalled(now) && m.replaceable()
}

// Returning reports whether the node has restarted as a primary, and its replicas may hold more than it does.
func (m *Machine) Returning() bool {
	return !m.local.Member && (m.health.returning || m.health.yieldUntil != 0)
}

func (m *Machine) replaceable() bool { return len(m.self.Replicas) > 0 && m.self.votes() }

func (m *Machine) stalled(now model.Time) bool {
	return m.tickedAt != 0 && now.Sub(m.tickedAt) > max(m.config.NodeTimeout, minRejoin)
}

// wake follows a stall of this node's own. The others' silence meanwhile says
// nothing about them, but they may have replaced this one.
func (m *Machine) wake() {
	m.tickedAt, m.changed = m.now, true
	for _, n := range m.nodes {
		if n.pingedAt != 0 {
			n.pingedAt = m.now
		}
	}
	if m.replaceable() {
		m.health.cutOffAt = m.now
	}
	m.emit(Stalled, m.self)
	m.review()
}

func (m *Machine) reviewHealth() {
	h, timeout := &m.health, m.config.NodeTimeout
	h.Coverage = Coverage{}
	reached, answered, awaited := 0, 0, 0
	for _, n := range m.nodes {
		if n != m.self && n.pongedAt == 0 {
			awaited++
		}
		if !n.votes() {
			continue
		}
		h.Voters++
		h.Assigned += n.slotCount
		switch {
		case n.Is(nodetable.Failed):
			h.Failed += n.slotCount
		case n.Is(nodetable.Suspected):
			h.Suspected += n.slotCount
		// This comes before the others can have found this node silent, so it stops before they replace it.
		case n.pingedAt != 0 && m.since(n.heardAt) > timeout && m.since(n.pingedAt) > timeout/2:
		case n == m.self || n.pongedAt != 0:
			answered++
			fallthrough
		default:
			reached++
		}
	}
	h.returning = h.returning && (answered < h.quorum() || awaited > 0 && m.since(h.startedAt) < returnLimit)
	if h.yieldUntil <= m.now {
		h.yieldUntil = 0
	}
	minority := reached < h.quorum()
	if minority && h.Voters > 0 {
		h.cutOffAt = m.now
	}
	uncovered := m.config.FullCoverage && (h.Assigned < slot.Count || h.Failed > 0)
	if down := minority || uncovered || m.mayBeReplaced(); down != h.down {
		if h.down = down; down {
			m.out.Rerouted = true
			m.emit(ClusterDown, m.self)
		} else {
			m.emit(ClusterUp, m.self)
		}
	}
}

// mayBeReplaced reports whether this primary has been away, and has not had the time to hear of a successor.
// A group's leader knows from its commits that it has none.
func (m *Machine) mayBeReplaced() bool {
	h := &m.health
	if !m.self.Is(nodetable.Primary) || m.holdings.held != nil {
		return false
	}
	rejoining := h.cutOffAt != 0 && m.since(h.cutOffAt) < min(max(m.config.NodeTimeout, minRejoin), maxRejoin)
	return rejoining || h.returning || h.yieldUntil != 0
}

// yieldTo has a restarted primary declare itself failed if a replica holds more.
// Otherwise the replica would copy it. Keys without an offset come from an AOF, and may be the newer.
func (m *Machine) yieldTo(replica *Node) {
	h, local := &m.health, m.local
	behind := replica.Offset > local.Offset && (local.Offset > 0 || !local.HasKeys)
	switch {
	case m.config.Durable || replica.Is(nodetable.NoFailover) || !behind:
		return
	case h.returning && h.yieldUntil == 0:
		h.yieldUntil, m.changed = m.now.Add(yieldLimit+m.config.NodeTimeout), true
		m.emit(Yielding, replica)
	case h.yieldUntil == 0:
		return
	}
	m.broadcast(bus.Fail{Node: m.self.ID}, false)
}

// checkRestart does the same for a stock primary, which answers a new link with less than this replica had from it.
func (m *Machine) checkRestart(n *Node, held model.Offset) {
	if n == m.self.Primary && n.Offset < held && !n.isPicket() && m.local.HasKeys && !m.config.NoFailover {
		m.election.primaryLostUntil = m.now.Add(manualLimit)
	}
}
