package decide

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// rushTail lets the last failovers of a rush finish before the work that was put off returns.
	rushTail = time.Second
	// A slack that grows with the fleet keeps the rate of probes in a rush the same for any size.
	slackPerGroup = time.Millisecond
	// maxSlack stays below Redis's repl-diskless-sync-delay, within which an empty restart must be seen.
	maxSlack = 3 * time.Second
	// maxIdleFleet is as many hushed groups as take about an eighth of a core.
	maxIdleFleet = 1000
)

func (g *group) slack(now model.Time) time.Duration {
	if now >= g.owner.rushUntil || g.settings.FenceIsolated || g.voters.HasSentinel() {
		return 0
	}
	return min(time.Duration(len(g.owner.groups))*slackPerGroup, maxSlack)
}

func (s *Supervisor) pace(now model.Time) model.Pace {
	switch {
	case len(s.groups) <= model.SmallFleet:
		return model.UsualPace
	case now < s.rushUntil:
		return model.RushedPace
	case s.hushed == len(s.groups) && s.hushed <= maxIdleFleet:
		return model.IdlePace
	default:
		return model.HushedPace
	}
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

func (g *group) setFailing(failing bool) { recount(&g.owner.failing, &g.failing, failing) }
