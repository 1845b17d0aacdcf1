package decide

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// holdMargin is how long before and after +sdown discovery is held in any case.
	holdMargin = time.Second
	// holdLimit ends the holding for a failover that drags on, such as a Sentinel's that has stuck.
	holdLimit = 5 * time.Second
)

func (g *group) status(s *model.Step) *model.GroupStatus {
	status := &model.GroupStatus{
		Settings: g.settings, ConfigEpoch: g.topology.ConfigEpoch, Primary: g.topology.Primary.NodeStatus,
		Replicas: make([]model.NodeStatus, len(g.topology.Replicas)), Peers: g.voters.Peers(),
		ObjectivelyDownSince: g.voters.DownSince(), Phase: g.promoter.Phase(), Unsettled: g.unsettled(s), View: g.view(),
		Durable: g.topology.Durable, Problem: g.promoter.Problem(s.Now), Switching: g.promoter.Switching(),
	}
	for i, replica := range g.topology.Replicas {
		status.Replicas[i] = replica.NodeStatus
		status.Replicas[i].Sync = g.promoter.Sync(replica.Addr)
	}
	if g.election.Activity() == model.Campaigning {
		status.Phase = model.PhaseElection
	}
	return status
}

func (g *group) view() model.View {
	view := model.View{CurrentEpoch: g.owner.epochs.Current(), Activity: g.election.Activity()}
	view.Primary, view.ConfigEpoch = g.latest()
	switch {
	case g.next != nil && g.next.from == model.Voter{}:
		// Until the leader has saved its result, it tells nobody.
		view.Primary, view.ConfigEpoch = g.primary(), g.topology.ConfigEpoch
	case g.next != nil && g.election.Vote().Epoch <= g.next.epoch:
		view.Activity = model.Idle
	case view.Activity == model.Idle && g.promoter.Repointing():
		view.Activity = model.Repointing
	}
	return view
}

// unsettled reports whether a client that asks for the primary now would probably have to ask again.
func (g *group) unsettled(s *model.Step) bool {
	primary, busy := g.topology.Primary, g.election.Activity() != model.Idle
	if !busy {
		g.busySince = 0
	} else if g.busySince == 0 {
		g.busySince = s.Now
	}
	switch {
	case g.next != nil:
		return true
	case primary.Down():
		return !s.Due(primary.Link.DownSince.Add(holdMargin)) || busy && !s.Due(primary.Link.DownSince.Add(holdLimit))
	case primary.Suspect && primary.Link.PingSentAt != 0:
		return busy || s.Due(g.monitor.DownDeadline().Add(-holdMargin))
	default:
		return busy && !s.Due(g.busySince.Add(model.MaxHold)) // A switchover may have stopped the primary.
	}
}
