package cluster

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

const (
	manualLimit = 5 * time.Second
	// pauseLimit outlasts the replica's attempt, so that the news of a late win still finds the primary paused.
	pauseLimit = manualLimit + time.Second
)

// FailoverMode is how much of a manual failover is skipped.
type FailoverMode uint8

// The modes.
const (
	// Lossless waits for the primary's last write, and then for votes.
	Lossless FailoverMode = iota
	// Force waits only for votes.
	Force
	// Takeover waits for nothing.
	Takeover
)

// manual is a replica's side of CLUSTER FAILOVER.
type manual struct {
	until model.Time
	// paused says that the primary has stopped at offset, and ready that the replica may stand.
	paused, ready bool
	offset        model.Offset
}

// pause is the primary's side.
type pause struct {
	replica *Node
	until   model.Time
}

// Failover makes this replica replace its primary.
func (m *Machine) Failover(mode FailoverMode) error {
	primary := m.self.Primary
	switch {
	case !m.self.Is(nodetable.Replica):
		return Refusal("You should send CLUSTER FAILOVER to a replica")
	case primary == nil:
		return Refusal("I'm a replica but my master is unknown to me")
	case mode == Lossless && (primary.Is(nodetable.Failed) || !primary.connected()):
		return Refusal("Master is down or failed, please use CLUSTER FAILOVER FORCE")
	case mode == Takeover:
		m.takeOver()
		return nil
	}
	m.manual = manual{until: m.now.Add(manualLimit), ready: mode == Force}
	if mode == Lossless {
		m.send(primary.out, m.packet(bus.PauseRequest{}))
	}
	return nil
}

// Paused reports whether this primary must keep its offset still. It needs no Observe.
func (m *Machine) Paused() bool { return m.pause.replica != nil }

func (m *Machine) pauseFor(replica *Node) {
	if replica.Primary == m.self && m.self.Is(nodetable.Primary) && !m.local.Member {
		m.pause = pause{replica, m.now.Add(pauseLimit)}
		m.emit(Pausing, replica)
		m.ping(replica)
	}
}

func (m *Machine) stepManual(alarm *model.Alarm) {
	if m.Paused() && alarm.Due(m.pause.until) {
		m.emit(ManualExpired, m.pause.replica)
		m.pause = pause{}
	}
	m.expireManual()
	if plan := &m.manual; plan.paused && m.local.Followed && m.local.Offset >= plan.offset {
		plan.ready = true
	}
}

func (m *Machine) expireManual() {
	if m.manual.until != 0 && m.manual.until <= m.now {
		m.manual = manual{}
		m.emit(ManualExpired, m.self)
	}
}
