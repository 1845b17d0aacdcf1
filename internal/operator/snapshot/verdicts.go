package snapshot

import "github.com/picket-ha/picket/internal/model"

// stallLimitMS is how long a primary may have waited for a commit and still count as working.
const stallLimitMS = 1000

// FaultAsPrimary says why the node does not work as a group's primary, or is empty.
func (n Node) FaultAsPrimary(majority bool) string {
	switch {
	case n.Down:
		return "the primary is down"
	case n.Role == Unknown:
		return "the primary has yet to answer"
	case n.Loading:
		return "the primary is loading its data"
	case n.Role != Primary:
		return "the primary says that it is a replica"
	case !majority:
		return ""
	case !n.Durability.Leading:
		return "no node leads the group"
	case !n.Durability.Formed:
		return "the group serves nothing until it has durability-group-size members"
	case n.Durability.StalledMS >= stallLimitMS:
		return "the primary cannot reach a majority of the members"
	default:
		return ""
	}
}

// judge adds what follows from the rest, so that every reader draws the same conclusions.
func (g *Group) judge(status *model.GroupStatus) {
	g.Fault = g.Primary.FaultAsPrimary(g.Durable != "" || g.Primary.Durability.Node != "")
	g.VotersNeeded = max(g.Quorum, (len(g.Peers)+1)/2+1)
	g.QuorumMargin = 1 - g.VotersNeeded
	for _, peer := range g.Peers {
		if !peer.Down {
			g.QuorumMargin++
		}
	}
	primary := status.Primary.Info
	for i, replica := range status.Replicas {
		// Offsets compare only within one history. The two INFOs are asked for together, and either may be the later.
		node := &g.Replicas[i]
		if !node.Down && !node.Disconnected && node.Role == Replica && primary.History != "" && replica.Info.History == primary.History {
			node.LagBytes = new(int64(max(primary.Offset-replica.Info.Offset, 0)))
		}
		// A replica may know the primary by another address, so its history speaks for it too.
		node.Linked = !node.Down && !node.Disconnected && node.LinkUp && !node.Loading && (node.Upstream == g.Primary.Addr || node.LagBytes != nil)
	}
}
