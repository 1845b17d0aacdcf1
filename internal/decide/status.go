package decide

import (
	"slices"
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
		Settings: g.settings, ConfigEpoch: g.topology.ConfigEpoch, Primary: publicNode(s, g.topology.Primary),
		Replicas: make([]model.NodeStatus, len(g.topology.Replicas)), Peers: g.voters.Peers(),
		ObjectivelyDownSince: g.voters.DownSince(), Phase: g.promoter.Phase(), Unsettled: g.unsettled(s), View: g.view(),
		Durable: g.topology.Durable, Problem: g.promoter.Problem(s.Now), Switching: g.promoter.Switching(), Warnings: g.warnings(s),
	}
	if g.shard != nil {
		status.Slots = g.shard.Head.Slots
	}
	status.Forgetting, status.ForgetFailure = g.voters.Removal()
	status.View.Primary = s.Names.Public(status.View.Primary)
	for i := range status.Peers {
		status.Peers[i].Addr = s.Names.Public(status.Peers[i].Addr)
	}
	for i, replica := range g.topology.Replicas {
		status.Replicas[i] = publicNode(s, replica)
		status.Replicas[i].Sync = g.promoter.Sync(replica.Addr)
	}
	if g.election.Activity() == model.Campaigning {
		status.Phase = model.PhaseElection
	}
	return status
}

func publicNode(s *model.Step, node *model.Sighting) model.NodeStatus {
	status := node.NodeStatus
	status.Addr, status.Info.Upstream = s.Names.Public(status.Addr), s.Names.Public(status.Info.Upstream)
	return status
}

func (g *group) warnings(s *model.Step) (warnings []string) {
	if s.Now.Sub(g.conflictAt) > conflictLifetime {
		g.conflict = ""
	}
	all := append(g.owner.scratch[:0], g.owner.storage.warning, g.conflict)
	if g.cluster != nil {
		all = append(all, g.cluster.monitor.Warning())
	}
	if g.voters.Forgotten().Has(g.owner.self.ID) {
		all = append(all, "the other supervisors have forgotten this one; to rejoin, it needs a new ID: remove its state file, and any myid line")
	}
	g.owner.scratch = g.promoter.Warnings(g.voters.Warnings(g.monitor.Warnings(s, all)))
	for _, warning := range g.owner.scratch {
		if warning != "" && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (g *group) view() model.View {
	view := model.View{CurrentEpoch: g.owner.epochs.Current(), Activity: g.election.Activity(), Forgotten: g.voters.Forgotten(), Paused: g.settings.Paused}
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
	case g.settings.Paused && g.shard == nil && !busy:
		return false
	case primary.Down():
		return !s.Due(primary.Link.DownSince.Add(holdMargin)) || busy && !s.Due(primary.Link.DownSince.Add(holdLimit))
	case primary.Suspect && primary.Link.PingSentAt != 0:
		return busy || s.Due(g.monitor.DownDeadline().Add(-holdMargin))
	default:
		return busy && !s.Due(g.busySince.Add(model.MaxHold)) // A switchover may have stopped the primary.
	}
}
