package decide

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// rushTail lets the last failovers of a rush finish before the work that was put off returns.
const rushTail = time.Second

// mayRush reports whether so many groups are failing over that this one's routine work should wait.
func (g *group) mayRush(now model.Time) bool {
	return now < g.owner.rushUntil && !g.settings.FenceIsolated && !g.voters.HasSentinel()
}

func (s *Supervisor) prolongRush(now model.Time) {
	if s.failing > model.SmallFleet {
		s.rushUntil = now.Add(rushTail)
	}
}

// countFailing leaves out a group whose failover has stuck.
func (g *group) countFailing(now model.Time) {
	primary := g.topology.Primary
	g.setFailing(primary.Down() && now.Sub(primary.Link.DownSince) < holdLimit || primary.Suspect && !primary.Down())
}

func (g *group) setFailing(failing bool) {
	switch {
	case failing && !g.failing:
		g.owner.failing++
	case !failing && g.failing:
		g.owner.failing--
	}
	g.failing = failing
}
