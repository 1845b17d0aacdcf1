package promote

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// requestLimit is how long a switchover may wait for its election.
const requestLimit = 10 * time.Second

// request is an operator's switchover, from when it is accepted until it ends.
type request struct {
	model.Switchover
	since model.Time
	// failure is why the last one came to nothing.
	failure string
}

// Switching reports whether an operator's switchover is under way.
func (g *Group) Switching() bool { return g.request.since != 0 }

// Request accepts a switchover unless it plainly cannot succeed. The details
// wait for the leader's survey: the last INFO of a healthy group may be seconds old.
func (g *Group) Request(now model.Time, switchover model.Switchover) error {
	top, to := g.topology, switchover.To
	wanted := func(node *model.Sighting) bool { return to == model.Addr{} || node.Addr == to }
	eligible := func(node *model.Sighting) bool {
		return wanted(node) && !node.Suspect && !node.Stranger && node.Priority != 0 &&
			(node.Info.Membership.Node != "" || !top.IsDurable())
	}
	var obstacle string
	switch {
	case g.settings.Paused:
		return model.Rejection("ERR The group is paused; resume it first")
	case !slices.ContainsFunc(top.Nodes(), wanted):
		return model.Rejection("ERR " + to.String() + " is not a node of this group")
	case top.Primary.Down() && top.IsDurable():
		obstacle = g.plan(g.witnesses(reachable), switchover).obstacle
	case top.Primary.Down() && !switchover.AcceptDataLoss:
		if obstacle = g.obstacle(now); obstacle == "" && to != (model.Addr{}) {
			obstacle = "with the primary down, the best copy is promoted unless data loss is accepted"
		}
	case top.Primary.Down():
	case to == top.Primary.Addr:
		return model.Rejection("ERR " + to.String() + " is already the primary")
	case !slices.ContainsFunc(top.Replicas, eligible):
		obstacle = "it takes a replica that answers and whose priority is not 0"
	case g.shard != nil && !top.IsDurable():
		obstacle = g.veto(now, true)
	}
	if obstacle != "" {
		return model.Rejection("NOGOODSLAVE No suitable replica to promote: " + obstacle)
	}
	g.request = request{Switchover: switchover, since: now}
	return nil
}

func (g *Group) failRequest(s *model.Step, reason string) {
	if g.Switching() {
		g.request = request{}
		s.Warn(&g.request.failure, "the switchover failed: "+reason)
	}
}
