package cluster

import (
	"maps"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

func (m *Machine) suspectSilent() {
	news := false
	for _, n := range m.nodes {
		if n.pingedAt == 0 || n.Is(failing|nodetable.Handshake) || min(m.since(n.pingedAt), m.since(n.heardAt)) <= m.config.NodeTimeout {
			continue
		}
		n.set(nodetable.Suspected, true)
		m.emit(Suspected, n)
		m.judge(n)
		news = news || n.Is(nodetable.Suspected)
	}
	if !news || !m.self.votes() {
		return
	}
	// The other voters would otherwise hear of it only with the next ping.
	for _, n := range m.nodes {
		if n.votes() && !n.Is(failing) {
			m.heartbeat(n.out, bus.TypePong, n)
		}
	}
}

// report takes what a member says of another.
func (m *Machine) report(reporter, n *Node, isFailing bool) {
	switch {
	case !isFailing || !reporter.votes():
		delete(n.reports, reporter)
		return
	case n.reports == nil:
		n.reports = map[*Node]model.Time{}
	}
	n.reports[reporter] = m.now
	m.judge(n)
}

// Reports counts the voters that have lately said that a node is failing.
func (m *Machine) Reports(n *Node) int {
	maps.DeleteFunc(n.reports, func(reporter *Node, at model.Time) bool {
		return !reporter.votes() || m.since(at) > 2*m.config.NodeTimeout
	})
	return len(n.reports)
}

// judge fails a suspect once a majority of the voters agree.
func (m *Machine) judge(n *Node) {
	if !n.Is(nodetable.Suspected) {
		return
	}
	reports := m.Reports(n)
	if m.self.votes() {
		reports++
	}
	if reports >= m.health.quorum() {
		m.markFailed(n)
		m.broadcast(bus.Fail{Node: n.ID}, false)
	}
}

func (m *Machine) markFailed(n *Node) {
	if !n.Is(nodetable.Failed) {
		n.Flags, n.failedAt = n.Flags&^failing|nodetable.Failed, m.now
		m.touch(saveSoon)
		m.emit(Failed, n)
	}
}

// failedLately is false of a failure that is known only from the saved table.
func (m *Machine) failedLately(n *Node) bool {
	return n.failedAt != 0 && m.since(n.failedAt) <= 2*m.config.NodeTimeout
}

// ponged takes the answer to a ping. A failed primary that has kept its slots stays failed for a while, so that it can still be replaced.
func (m *Machine) ponged(l *link, n *Node) {
	n.pingedAt, n.pongedAt = 0, m.now
	if n.Is(nodetable.Suspected) || m.health.returning {
		n.set(nodetable.Suspected, false)
		m.changed = true
	}
	if n.Is(nodetable.Failed) && (!n.votes() || !m.failedLately(n)) {
		n.set(nodetable.Failed, false)
		m.touch(saveSoon)
		m.emit(Recovered, n)
	}
	if held := l.held; held > 0 {
		l.held = 0
		m.checkRestart(n, held)
	}
}
