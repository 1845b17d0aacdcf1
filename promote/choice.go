package promote

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// claim is one node's case for promotion.
type claim struct {
	*model.Sighting
	place model.Place
	// weight is the most keys on any node with the same history. It orders
	// histories whose offsets cannot be compared.
	weight  int64
	shunned bool
	// barred is set by priority 0, which does not keep a parked primary from getting its own role back.
	barred bool
	// doubt is why a node that has not answered might hold a better copy than this one.
	doubt string
}

// choose returns the node to promote, or nil, and the reasons for and against each node.
func (g *Group) choose(now model.Time, answered func(*model.Sighting) bool) (*model.Sighting, string) {
	claims, best := g.compare(now, answered)
	var reasons []string
	for _, c := range claims {
		if c.Sighting == best {
			reasons = slices.Insert(reasons, 0, "chose "+c.describe())
		} else {
			reasons = append(reasons, c.describe()+" "+c.objection())
		}
	}
	for _, node := range g.topology.Nodes() {
		if why := g.exclusion(node, answered); why != "" {
			reasons = append(reasons, node.Addr.String()+" "+why)
		}
	}
	return best, strings.Join(reasons, "; ")
}

// compare ranks the nodes that can be considered, and returns the one to promote, or nil.
func (g *Group) compare(now model.Time, answered func(*model.Sighting) bool) (claims []claim, best *model.Sighting) {
	allSeen := true
	for _, node := range g.topology.Nodes() {
		if !answered(node) || node.Info.Loading {
			allSeen = false
		}
		if g.exclusion(node, answered) == "" {
			claims = append(claims, g.claim(now, node))
		}
	}
	rank(claims)
	winner := slices.IndexFunc(claims, func(c claim) bool { return c.doubt == "" && !c.barred })
	if winner < 0 && g.request.AcceptDataLoss {
		winner = slices.IndexFunc(claims, func(c claim) bool { return !c.barred })
	}
	if winner < 0 && allSeen && len(claims) > 0 && !claims[0].barred {
		winner = 0 // Nothing better exists anywhere.
	}
	if winner < 0 {
		return claims, nil
	}
	return claims, claims[winner].Sighting
}

// exclusion returns why a node is not considered, or "".
func (g *Group) exclusion(node *model.Sighting, answered func(*model.Sighting) bool) string {
	switch {
	case !answered(node):
		return "did not answer"
	case node.Info.Loading:
		return "is loading"
	case g.request.To != model.Addr{} && node.Addr != g.request.To && g.request.AcceptDataLoss:
		return "was not asked for"
	case node.Stranger:
		return "is not of this group"
	default:
		return g.unfit(node)
	}
}

func (g *Group) claim(now model.Time, node *model.Sighting) claim {
	top, info := g.topology, node.Info
	c := claim{Sighting: node, place: top.Lineage.Place(info), shunned: now < g.errand(node.Addr).shunnedUntil}
	c.barred = node.Priority == 0 && (node != top.Primary || !info.Parked())
	// The primary's history may have changed unseen. But not a copy of what it restarted with.
	// In a cluster, such a replica may just have come from another shard, with that one's keys.
	copied := g.shard == nil && info.Role == model.RoleReplica && info.Upstream == top.Primary.Addr && info.LinkDownFor >= 0 &&
		info.Keys > 0 && info.History != top.Primary.Info.History
	switch {
	case node == top.Primary && info.Role == model.RolePrimary:
		c.doubt = "is the primary that failed"
	case !c.place.Related() && !copied:
		c.doubt = "lacks the group's history"
	case node.FormerPrimary, c.place.Related() && !top.Lineage.Covers(top.Lineage[c.place.Generation].Epoch):
		c.doubt = "predates the last failover"
	case node.Regressed:
		c.doubt = "restarted with less than it held"
	case top.Stale(node, g.settings.DownAfter):
		c.doubt = "stopped replicating long before the primary failed"
	}
	return c
}

// rank puts the best copy first. Priority only breaks ties.
func rank(claims []claim) {
	weights := map[model.HistoryID]int64{}
	for _, c := range claims {
		weights[c.Info.History] = max(weights[c.Info.History], c.Info.Keys)
	}
	for i := range claims {
		claims[i].weight = weights[claims[i].Info.History]
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(
			prefer(!a.shunned, !b.shunned),
			cmp.Compare(b.place.Generation, a.place.Generation),
			cmp.Compare(b.place.Offset, a.place.Offset),
			// A branch with all that the others hold is a promotion whose leader died. It may have taken writes.
			prefer(a.place.Branched, b.place.Branched),
			cmp.Compare(b.weight, a.weight),
			cmp.Compare(a.Info.History, b.Info.History),
			prefer(a.Info.Role == model.RolePrimary, b.Info.Role == model.RolePrimary),
			cmp.Compare(b.Info.Offset, a.Info.Offset),
			cmp.Compare(a.preference(), b.preference()),
			cmp.Compare(a.Info.RunID, b.Info.RunID),
		)
	})
}

// prefer sorts true before false.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

func (c claim) preference() int {
	if c.Priority == 0 {
		return math.MaxInt
	}
	return c.Priority
}

func (c claim) describe() string {
	return fmt.Sprintf("%v (offset %d, priority %d)", c.Addr, c.Info.Offset, c.Priority)
}

func (c claim) objection() string {
	switch {
	case c.barred:
		return "may never be promoted"
	case c.doubt != "":
		return c.doubt
	case c.shunned:
		return "refused an earlier promotion"
	default:
		return "ranks lower"
	}
}
