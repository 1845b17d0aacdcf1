package promote

import (
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// roundLimit keeps the evidence for a repair fresh.
	roundLimit = 1500 * time.Millisecond
	roundPause = 100 * time.Millisecond
	// stragglerWait is how long a majority waits for the rest, any of whom may object.
	stragglerWait = 100 * time.Millisecond
	// sentinelWait is how long a fault must last before a Sentinel's word counts,
	// as Sentinels wait for each other: they promise nothing by it.
	sentinelWait = 8 * time.Second
)

// round gathers the evidence for a repair: first the nodes' INFO, then the voters' views.
//
// The order matters. A leader has a majority's votes before it promotes, so
// whoever sees a promoted node and then asks a majority meets one of them.
type round struct {
	notBefore model.Time
	since     model.Time
	polledAt  model.Time
}

// tally is what the voters said in a round.
type tally struct {
	// pickets counts this supervisor too.
	pickets, sentinels int
	// awaited counts those yet to answer, and stragglers those of them that usually do.
	awaited, stragglers int
	objection           string
	// repointer is a leader that is still moving replicas over.
	repointer model.SupervisorID
}

// confirmed returns those strays that may now be told to follow.
func (g *Group) confirmed(s *model.Step, strays []*model.Sighting) []*model.Sighting {
	r := &g.round
	if r.since == 0 {
		if !s.Due(r.notBefore) {
			return nil
		}
		r.since = s.Now
	}
	if s.Due(r.since.Add(roundLimit)) {
		g.pause(s, "the nodes or a majority of voters do not answer")
		return nil
	}
	if r.polledAt == 0 {
		awaited := g.survey(s, g.topology.Primary, r.since)
		for _, node := range strays {
			awaited = g.survey(s, node, r.since) || awaited
		}
		if awaited {
			return nil
		}
		r.polledAt = s.Now
	}
	g.voters.Poll(s, "", r.polledAt)
	t := g.count(s.Primary, r.polledAt)
	enough := t.pickets+t.sentinels >= g.voters.Majority()
	switch {
	case t.objection != "":
		g.pause(s, t.objection)
	case !enough && t.awaited == 0:
		g.pause(s, fmt.Sprintf("%d voters confirm this supervisor's view, and it takes %d", t.pickets+t.sentinels, g.voters.Majority()))
	case enough && (t.stragglers == 0 || g.Repointing() || s.Due(r.polledAt.Add(stragglerWait))):
		return g.clear(s, strays, t)
	}
	return nil
}

func (g *Group) count(primary model.Addr, since model.Time) tally {
	t := tally{pickets: 1}
	for _, report := range g.voters.Reports() {
		view := report.View
		switch {
		case report.AskedAt < since:
			if report.FailedAt < since {
				t.awaited++
				if report.Reachable {
					t.stragglers++
				}
			}
		case view.ConfigEpoch > g.topology.ConfigEpoch:
			t.objection = string(report.ID) + " knows a later config"
		case view.Activity == model.Campaigning, view.Activity == model.Promoting:
			t.objection = string(report.ID) + " is failing over"
		case view.ConfigEpoch == g.topology.ConfigEpoch && view.Primary != primary && view != (model.View{}):
			t.objection = string(report.ID) + " names " + view.Primary.String() + " as the primary of the same epoch"
		case view == (model.View{}), view.Activity == model.Waiting, view.Paused && !g.Repointing():
		default:
			if view.Activity == model.Repointing && view.ConfigEpoch == g.topology.ConfigEpoch {
				t.repointer = report.ID
			}
			if report.Kind == model.KindPicket {
				t.pickets++
			} else {
				t.sentinels++
			}
		}
	}
	return t
}

// clear ends a round in which a majority agreed, and returns the strays that its evidence covers.
func (g *Group) clear(s *model.Step, strays []*model.Sighting, t tally) []*model.Sighting {
	r := g.round
	strays = slices.DeleteFunc(strays, func(node *model.Sighting) bool {
		e := g.errand(node.Addr)
		switch {
		case g.topology.Primary.AskedAt < r.since, node.AskedAt < r.since, e.faultAt > r.polledAt:
			return true
		case t.repointer != "" && node.Info.Role == model.RoleReplica:
			return true // The leader keeps to parallel-syncs.
		case t.pickets < g.voters.Majority() && !g.Repointing() && s.Now.Sub(e.faultAt) < sentinelWait:
			e.retryAt = e.faultAt.Add(sentinelWait)
			return true
		default:
			return false
		}
	})
	g.pause(s, "")
	if len(strays) > 0 {
		g.round.notBefore = 0
	}
	return strays
}

func (g *Group) pause(s *model.Step, obstacle string) {
	if obstacle != "" {
		obstacle = "a node does not follow the primary, and is left as it is for now: " + obstacle
	}
	s.Warn(&g.warning, obstacle)
	g.round = round{notBefore: s.Now.Add(roundPause)}
	s.Due(g.round.notBefore)
}
