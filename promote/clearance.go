package promote

import (
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/monitor"
)

// A replica that asks for votes and does not get them cannot ask again for four
// node timeouts, and Redis's voters refuse its siblings for two. That is longer
// than the cluster takes by itself. So a replica is told to stand only when
// the nodes' own tables show that it will win.

// veto returns why no replica is told to stand, by what is already known, or "". An operator's order lifts some reasons.
func (g *Group) veto(now model.Time, ordered bool) string {
	head := g.shard.Head
	var owners, answering int
	var timeout time.Duration
	rationed := false
	for _, m := range g.cluster.Members() {
		if m.View != nil {
			timeout, rationed = max(timeout, m.View.NodeTimeout), rationed || m.View.Rations && m.Owns()
		}
		if m.Owns() {
			if owners++; m.Answers {
				answering++
			}
		}
	}
	recent := func(at model.Time) bool { return at != 0 && now.Sub(at) < 2*timeout }
	switch {
	case !head.Owns():
		return "a shard without slots holds no election"
	case rationed && recent(head.DeposedAt):
		return "Redis votes on a primary's successor only once in twice cluster-node-timeout"
	case ordered:
		return ""
	case head.Failed:
		return "the cluster has found the primary failed, and holds its own election"
	case slices.ContainsFunc(g.shard.Members, func(m *monitor.Member) bool { return recent(m.StoodAt) }):
		return "a replica has already asked the cluster for votes"
	case answering <= owners/2 && g.attempt.phase == model.PhaseNone:
		return noMajority(answering, owners)
	default:
		return ""
	}
}

func noMajority(ready, owners int) string {
	return fmt.Sprintf("an election takes %d of the %d primaries with slots, and %d can vote", owners/2+1, owners, ready)
}

// hindrance returns why a replica might not win, by the views that were asked for at since or later, or "".
func (g *Group) hindrance(replica *monitor.Member, since model.Time) string {
	fresh := func(m *monitor.Member) bool { return m.Answers && m.AskedAt >= since }
	if !fresh(replica) {
		return replica.Addr.String() + " does not describe the cluster"
	}
	view := replica.View
	primary := view.Find(g.shard.Head.ID)
	if primary == nil || !primary.Owns() || view.Self().Follows != primary.ID {
		return replica.Addr.String() + " does not follow the owner of the shard's slots"
	}
	owners, ready := 0, 0
	var voters []*monitor.Member
	for i := range view.Entries {
		if view.Entries[i].Owns() {
			owners++
		}
	}
	for _, m := range g.cluster.Members() {
		if m.Epoch > primary.Epoch && m.Overlaps(primary) {
			// Even a voter that has yet to hear of it may do so before it is asked.
			return fmt.Sprintf("%v has yet to hear of the claim of %v in epoch %v", replica.Addr, m.Addr, m.Epoch)
		}
		if !fresh(m) || !m.Owns() || m == g.shard.Head && g.topology.Primary.Silent {
			continue
		}
		if m.View.CurrentEpoch > view.CurrentEpoch {
			return fmt.Sprintf("%v knows epoch %v, and the cluster is in %v", replica.Addr, view.CurrentEpoch, m.View.CurrentEpoch)
		}
		voters = append(voters, m)
	}
	for _, m := range voters {
		// The tables are searched only once enough of them are in.
		if len(voters) <= owners/2 || wouldVote(m.View, view, primary) {
			ready++
		}
	}
	if ready <= owners/2 {
		return noMajority(ready, owners)
	}
	return ""
}

// wouldVote reports whether a request would reach a voter and be granted, and the vote come back.
func wouldVote(voter, replica *model.ClusterView, primary *model.ClusterEntry) bool {
	there, back := replica.Find(voter.Self().ID), voter.Find(replica.Self().ID)
	open := func(e *model.ClusterEntry) bool { return e != nil && e.Linked && e.PingSent == 0 }
	return open(there) && open(back) && there.Owns() && back.Follows == primary.ID &&
		!slices.ContainsFunc(voter.Entries, func(e model.ClusterEntry) bool { return e.Epoch > primary.Epoch && e.Overlaps(primary) })
}

// turn returns how long to wait for other shards that may be about to hold an election. Two in one
// epoch would split the votes, and each shard has its own leader, so all go by the order of names.
func (g *Group) turn(since model.Time) time.Duration {
	var earlier, later time.Duration
	for _, other := range g.cluster.Shards() {
		head := other.Head
		switch {
		case other == g.shard, !head.Owns(), head.Answers && head.AskedAt >= since:
		case !slices.ContainsFunc(other.Members, func(m *monitor.Member) bool { return m != head && m.Answers }):
		case g.progress(other) == model.PhasePromotion, other.Name < g.shard.Name && g.progress(other) != model.PhaseNone:
			earlier += busyShardTurn
		case other.Name < g.shard.Name:
			earlier += shardTurn
		default:
			later = standDelay // It may have failed first, and been told to stand already.
		}
	}
	return earlier + later
}

// unfit returns why a node of a shard cannot stand in the cluster's election, or "".
func (g *Group) unfit(node *model.Sighting) string {
	if g.shard == nil || node == g.topology.Primary {
		return ""
	}
	switch m := g.shard.At(node.Addr); {
	case m == nil || node.Info.Role != model.RoleReplica:
		return "is not a replica in this shard"
	case m.NoFailover && !g.Switching():
		return "has cluster-replica-no-failover"
	default:
		return ""
	}
}
