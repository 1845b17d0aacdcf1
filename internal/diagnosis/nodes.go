package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

func (g *group) checkNodes() {
	for _, node := range g.nodes() {
		switch reading, asked := g.facts.Nodes[node.Addr]; {
		case !asked:
		case reading.Unread != "":
			g.find(Warning, Unchecked, "the lag and the settings of "+node.Addr+" were not checked: "+reading.Unread,
				"Run picket doctor where it can reach the nodes, with --node-password-file, --node-user and --node-tls as they need")
		case reading.Config == nil:
			g.find(Warning, Unchecked, "the settings of "+node.Addr+" were not checked: "+reading.Withheld, "Name a --node-user that has +info +config|get")
		}
	}
	if fault := g.Fault; fault != "" {
		g.find(Critical, NoPrimary, strings.TrimSuffix(g.Primary.Addr+" does not serve: "+fault+"; "+g.Problem, "; "),
			"Start the nodes that are down, and mend the other findings. picket status shows how the failover goes")
		return
	}
	for _, node := range g.Replicas {
		g.checkReplica(node)
	}
	if backers := g.backers(); g.durable() && len(backers) < g.majority() {
		g.find(Critical, TooFewMembers, fmt.Sprintf("without the primary, a safe promotion takes %d intact members of %d, and there would be %d",
			g.majority(), len(g.Primary.Durability.Members), len(backers)),
			"Start or add nodes until three are intact members, and remove one that is gone for good with picket member remove")
	} else if len(g.candidates()) == 0 {
		g.findNoCandidate()
	}
}

func (g *group) checkReplica(node snapshot.Node) {
	switch {
	case node.Down:
		fix := "Start it. If it is gone for good, run SENTINEL RESET on each supervisor"
		if g.Cluster != "" {
			fix = "Start it. If it is gone for good, run picket cluster remove-node"
		} else if g.durable() {
			fix = "Start it. If it is gone for good, run picket member remove, and SENTINEL RESET on each supervisor"
		}
		g.find(Warning, ReplicaDown, "the replica "+node.Addr+" is down", fix)
	case node.Role == snapshot.Unknown && !g.obeys(node):
	case g.astray(node) != "":
		g.find(Warning, ReplicaUnlinked, node.Addr+" gets no writes: it "+g.astray(node),
			"Unless it is making a full copy, see its log. The usual causes are masterauth, TLS and a firewall")
	case g.durable() && !g.isMember(node):
		g.find(Warning, NotAMember, node.Addr+" is no member, so it counts towards no commit and is never promoted",
			"If it is meant to be one, make it a Picket node with durability majority. It joins once it has caught up")
	}
}

// astray says why a replica is not following the primary, or is empty.
func (g *group) astray(node snapshot.Node) string {
	switch {
	case node.Linked:
		return ""
	case node.Role == snapshot.Unknown:
		return "has yet to answer"
	case node.Loading:
		return "is loading its data"
	case node.Role != snapshot.Replica:
		return "acts as a primary"
	case node.Upstream != g.Primary.Addr:
		return "follows " + node.Upstream
	default:
		return "has no link to the primary"
	}
}

func (g *group) isMember(node snapshot.Node) bool {
	return slices.ContainsFunc(g.Primary.Durability.Members, func(m snapshot.Member) bool { return m.ID == node.Durability.Node })
}

func (g *group) majority() int { return len(g.Primary.Durability.Members)/2 + 1 }

// backers are the members that could vouch for a promotion once the primary is gone.
func (g *group) backers() []snapshot.Node {
	return g.nodesWhere(func(node snapshot.Node) bool {
		return node.Addr != g.Primary.Addr && !node.Down && g.isMember(node) && node.Durability.Intact && g.obeys(node)
	})
}

// unfit says why a replica would not be promoted, or is empty.
func (g *group) unfit(node snapshot.Node) string {
	switch reading, _ := g.reading(node); {
	case node.Down:
		return "is down"
	case !g.obeys(node):
		return "would refuse the supervisors"
	case g.durable() && (!g.isMember(node) || !node.Durability.Intact):
		return "is no intact member"
	case g.durable(): // Priority 0 only puts a member last.
		return ""
	case slices.Contains(g.views[0].Unwilling, node.Addr):
		return "has replica-priority 0"
	case g.Cluster != "" && reading.Config != nil && reading.Config.NeverStands:
		return "has cluster-replica-no-failover"
	default:
		return g.astray(node)
	}
}

func (g *group) candidates() []snapshot.Node {
	return slices.DeleteFunc(slices.Clone(g.Replicas), func(node snapshot.Node) bool { return g.unfit(node) != "" })
}

func (g *group) findNoCandidate() {
	var reasons []string
	for _, node := range g.Replicas {
		reasons = append(reasons, node.Addr+" "+g.unfit(node))
	}
	fix := "Mend a replica, or start another node with replicaof the primary"
	if g.Cluster != "" {
		fix = "Mend a replica, or add one with picket cluster add-node --replica-of " + shellWord(g.Primary.Addr)
	}
	g.find(Critical, NoCandidate, "no replica could take over with the primary's data: "+cmp.Or(strings.Join(reasons, "; "), "there is none"), fix)
}

// checkShards takes the shards that have slots, as their primaries are the cluster's voters.
func (g *group) checkShards(shards []*group) {
	others := 0
	for _, shard := range shards {
		if shard != g && !shard.Primary.Down {
			others++
		}
	}
	if needed := len(shards)/2 + 1; g.SlotCount > 0 && others < needed {
		g.find(Critical, TooFewShards, fmt.Sprintf("a new primary takes the votes of %d of the cluster's %d primaries, and %d would be left", needed, len(shards), others),
			"Keep at least three shards with slots working: see picket cluster add-node and rebalance")
	}
}
