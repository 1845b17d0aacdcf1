package decide

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// Groups share their beats in batches of model.SmallFleet, which are phaseStep apart.
// Its remainders spread them over each usual period, from a tenth of a second to a minute.
const phaseStep = 7037 * time.Millisecond

func (s *Supervisor) nextPhase() time.Duration {
	return time.Duration(len(s.groups)/model.SmallFleet) * phaseStep
}

// mayHush reports whether the group is a healthy one of a large fleet. Hellos through its nodes
// then tell little: each voter gets them directly, and a newcomer speaks first. A voter's
// silence must not end the hush, or an overloaded supervisor would add to its own load.
func (g *group) mayHush() bool {
	return len(g.owner.groups) > model.SmallFleet && g.topology.Sound && g.next == nil && !g.settings.FenceIsolated &&
		g.election.Activity() == model.Idle && !g.promoter.Switching() && !g.promoter.Repointing() && !g.voters.HasSentinel()
}

func (g *group) setHushed(hushed bool) { recount(&g.owner.hushed, &g.hushed, hushed) }

// recount sets a group's flag, and keeps the count of the groups that have it.
func recount(count *int, flag *bool, value bool) {
	switch {
	case value && !*flag:
		*count++
	case !value && *flag:
		*count--
	}
	*flag = value
}

// stirUnless is stir, but leaves a hushed group to take in a routine input at its next PING.
func (s *Supervisor) stirUnless(now model.Time, name string, routine func(*group) bool) *group {
	s.wake(now)
	g := s.byName[name]
	if g != nil && (!g.hushed || !routine(g)) {
		s.mark(g)
	}
	return g
}

// owesSnapshot spares the one for a hushed group that has only sent its probes. The next
// follows with their replies, or when those are overdue. Snapshots are most of the idle garbage.
func (g *group) owesSnapshot(eventful bool) bool {
	g.unshown = g.hushed && g.mayHush() && g.onTimer && !eventful && !g.unshown
	return !g.unshown
}

// isOldNews reports whether a hello comes from a voter, and agrees with this supervisor.
func (g *group) isOldNews(hello model.Hello) bool {
	return hello.Primary == g.primary() && hello.ConfigEpoch == g.topology.ConfigEpoch && g.voters.Lists(hello.From)
}
