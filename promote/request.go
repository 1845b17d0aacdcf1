package promote

import (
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

// Request accepts a switchover if the nodes' latest INFO shows that it could succeed.
func (g *Group) Request(now model.Time, switchover model.Switchover) error {
	top := g.topology
	switch {
	case !top.IsDurable():
		return model.Rejection("ERR a switchover needs a group with majority durability")
	case switchover.To == top.Primary.Addr && !top.Primary.Down():
		return model.Rejection("ERR " + switchover.To.String() + " is already the primary")
	}
	previous := g.request
	g.request = request{Switchover: switchover, since: now}
	p := g.plan(g.witnesses(reachable), switchover)
	switch {
	case p.obstacle != "":
	case p.choice.Sighting == top.Primary && !top.Primary.Down():
		p.obstacle = "no replica is an intact member"
	case p.choice.Priority == 0 && !top.Primary.Down():
		p.obstacle = p.choice.Addr.String() + " has priority 0"
	default:
		return nil
	}
	g.request = previous
	return model.Rejection("NOGOODSLAVE No suitable replica to promote: " + p.obstacle)
}

func (g *Group) failRequest(s *model.Step, reason string) {
	if g.Switching() {
		g.request = request{}
		s.Warn(&g.request.failure, "the switchover failed: "+reason)
	}
}
