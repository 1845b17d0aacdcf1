package promote

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// passedOver returns the replica that priority alone would have chosen, if it is not the one promoted.
//
// A switchover that fails ends with the primary promoted again. To follow that
// up would repeat the switchover, and stop the writes, for ever.
func (g *Group) passedOver(s *model.Step, promoted *model.Sighting) (favourite model.Addr) {
	if g.Switching() || promoted == g.topology.Primary {
		return favourite
	}
	best := promoted.Priority
	for _, node := range g.topology.Replicas {
		if node.Priority != 0 && node.Priority < best && g.attempt.surveyed(node) && !node.Stranger && g.claim(s.Now, node).doubt == "" {
			favourite, best = node.Addr, node.Priority
		}
	}
	return favourite
}

// honourPriority switches over to the favourite, once it holds what it was missing. It gets one try.
func (g *Group) honourPriority(s *model.Step) {
	if g.favourite == (model.Addr{}) || g.Repointing() || g.Switching() || !g.topology.Sound {
		return
	}
	index := slices.IndexFunc(g.topology.Replicas, func(node *model.Sighting) bool { return node.Addr == g.favourite })
	primary := g.topology.Primary
	if index < 0 || g.topology.Replicas[index].Priority >= primary.Priority {
		g.favourite = model.Addr{}
		return
	}
	held := g.topology.Replicas[index].Info
	if !held.LinkUp || held.History != primary.Info.History || held.Offset < primary.Info.Fork {
		return
	}
	if g.Request(s.Now, model.Switchover{To: g.favourite}) == nil {
		s.Note("switching over to " + g.favourite.String() + ", which has the better priority and has caught up")
		s.Due(s.Now.Add(1))
	}
	g.favourite = model.Addr{}
}
