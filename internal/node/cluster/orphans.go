package cluster

import (
	"time"

	"github.com/picket-ha/picket/internal/nodetable"
)

// orphanDelay gives the replicas of a shard that has just failed over the time to find their new primary.
const orphanDelay = 5 * time.Second

// migrateToOrphan moves one spare replica to a primary that has lost all of its own.
// Each replica works out the same choice: the smallest ID in the best provided shards.
// A group's members are bound to it, so groups neither give nor get.
func (m *Machine) migrateToOrphan() {
	self := m.self
	if self.Primary == nil || !m.config.AllowMigration || m.config.Durable {
		return
	}
	var orphan *Node
	most := 0
	for _, n := range m.nodes {
		if !n.Is(nodetable.Primary) || n.Is(nodetable.Failed) || n.Durable() {
			n.orphanedAt = 0
			continue
		}
		working := n.workingReplicas()
		switch most = max(most, working); {
		case working > 0 || n.slotCount == 0 || !n.Is(nodetable.HadReplicas):
			n.orphanedAt = 0
		case n.orphanedAt == 0:
			n.orphanedAt = m.now
		case m.since(n.orphanedAt) > orphanDelay && (orphan == nil || n.ID < orphan.ID):
			orphan = n
		}
	}
	if orphan == nil || m.health.down || m.manual.until != 0 || most <= max(m.config.MigrationBarrier, 1) ||
		self.Primary.Is(failing) || self.Primary.workingReplicas() != most {
		return
	}
	for _, n := range m.nodes {
		if n.ID < self.ID && n.Primary != nil && !n.Is(failing) && !n.Durable() && n.Primary.workingReplicas() == most {
			return
		}
	}
	m.emit(Migrating, orphan)
	m.follow(orphan)
}
