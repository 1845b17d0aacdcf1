package promote

import "github.com/picket-ha/picket/internal/model"

// Quarantine keeps replicas from copying a primary that has restarted with less
// than they hold, for however long the failover takes. A replica of nobody serves
// no copy. That also stops its writes, so it takes a majority that sees it down.
// A cluster's node cannot be made one.
func (g *Group) Quarantine(s *model.Step) {
	primary := g.topology.Primary
	if primary.Info.Parked() {
		// If this run leads again, a leader has chosen it, and its announcement is on the way.
		g.quarantined = primary.Info.RunID
	}
	if g.shard != nil || g.settings.Paused || !g.topology.Amnesic || primary.Info.Role != model.RolePrimary || primary.Info.RunID == g.quarantined ||
		g.voters.Agreeing() < g.voters.Majority() {
		return
	}
	g.quarantined = primary.Info.RunID
	s.Note("making " + primary.Addr.String() + " stand down, so that no replica copies it")
	send(s, primary.Addr, model.NodeRequest{Op: model.Park, DropReplicas: true, Timeout: surveyTimeout})
}
