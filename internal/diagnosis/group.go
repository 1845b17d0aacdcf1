package diagnosis

import (
	"cmp"
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

// group is one group as its best informed supervisor sees it, beside all else that is known of it.
type group struct {
	snapshot.Group
	tuning snapshot.Tuning
	// views has the best informed first.
	views    []view
	voters   []voter
	facts    *Facts
	findings []Finding
}

// view is one supervisor's account of the group.
type view struct {
	snapshot.GroupCheckup
	from *Supervisor
}

type voter struct {
	snapshot.Peer
	sentinel bool
	// misled marks one that has another primary in the same epoch. Votes go by the primary's address.
	misled bool
	// self is nil if it did not answer, and view also if it does not watch the group.
	self *Supervisor
	view *view
}

func gather(facts Facts) (groups []*group) {
	byName := map[string]*group{}
	for i := range facts.Supervisors {
		from := &facts.Supervisors[i]
		for _, checkup := range from.Groups {
			g := byName[checkup.Group.Name]
			if g == nil {
				g = &group{facts: &facts}
				byName[checkup.Group.Name], groups = g, append(groups, g)
			}
			g.views = append(g.views, view{checkup, from})
		}
	}
	for _, g := range groups {
		slices.SortStableFunc(g.views, func(a, b view) int {
			return cmp.Or(cmp.Compare(b.Group.Epoch, a.Group.Epoch), cmp.Compare(b.peersUp(), a.peersUp()), cmp.Compare(len(a.Obstacles), len(b.Obstacles)))
		})
		g.Group, g.tuning = g.views[0].Group, g.views[0].Tuning
		for _, peer := range append([]snapshot.Peer{{ID: g.views[0].from.ID, Addr: g.views[0].from.Addr}}, g.Peers...) {
			g.voters = append(g.voters, g.describeVoter(peer))
		}
		slices.SortStableFunc(g.voters, func(a, b voter) int { return cmp.Compare(a.Addr, b.Addr) })
	}
	return groups
}

func (v view) peersUp() (count int) {
	for _, peer := range v.Group.Peers {
		if !peer.Down {
			count++
		}
	}
	return count
}

func (v view) voterIDs() []model.SupervisorID {
	ids := []model.SupervisorID{v.from.ID}
	for _, peer := range v.Group.Peers {
		ids = append(ids, peer.ID)
	}
	slices.Sort(ids)
	return ids
}

func (g *group) describeVoter(peer snapshot.Peer) voter {
	v := voter{Peer: peer}
	if i := slices.IndexFunc(g.facts.Supervisors, func(s Supervisor) bool { return s.ID == peer.ID }); i >= 0 {
		v.self = &g.facts.Supervisors[i]
	}
	// Backwards, so that the best view has the last word on the address. Ours may be loopback, where the peers' is not.
	for i, view := range slices.Backward(g.views) {
		if view.from.ID == peer.ID {
			v.view, v.misled = &g.views[i], view.Group.Epoch == g.Epoch && view.Group.Primary.Addr != g.Primary.Addr
		}
		if at := slices.IndexFunc(view.Group.Peers, func(p snapshot.Peer) bool { return p.ID == peer.ID }); at >= 0 {
			v.Addr = view.Group.Peers[at].Addr
		}
		v.sentinel = v.sentinel || slices.Contains(view.Sentinels, peer.ID)
	}
	return v
}

func (g *group) find(severity Severity, check Check, problem, fix string) {
	g.findings = append(g.findings, Finding{Check: check, Severity: severity, Problem: problem, Fix: fix})
}

func (g *group) durable() bool { return g.Durable != "" || g.Primary.Durability.Node != "" }

func (g *group) nodes() []snapshot.Node { return append([]snapshot.Node{g.Primary}, g.Replicas...) }

func (g *group) nodesWhere(holds func(snapshot.Node) bool) []snapshot.Node {
	return slices.DeleteFunc(g.nodes(), func(node snapshot.Node) bool { return !holds(node) })
}

func (g *group) votersWhere(holds func(voter) bool) (addrs []string) {
	for _, v := range g.voters {
		if holds(v) {
			addrs = append(addrs, v.Addr)
		}
	}
	return addrs
}

func (g *group) reading(node snapshot.Node) (_ Reading, read bool) {
	reading, asked := g.facts.Nodes[node.Addr]
	return reading, asked && reading.Unread == ""
}

// configured lists the nodes whose configuration is known, and passes a test.
func (g *group) configured(holds func(Reading) bool) []string {
	return addrs(g.nodesWhere(func(node snapshot.Node) bool {
		reading, read := g.reading(node)
		return read && reading.Config != nil && holds(reading)
	}))
}
