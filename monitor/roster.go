package monitor

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// maxReplicas bounds what a primary's INFO can make a supervisor watch.
const maxReplicas = 256

// Reset hides the replicas until the primary has been asked again. With the
// primary out of reach they could not be found again, so then nothing changes.
func (g *Group) Reset(now model.Time) (hidden bool) {
	if !g.topology.Sound {
		return false
	}
	g.resetAt = now
	for _, n := range g.nodes[1:] {
		n.Unlisted = true
	}
	return true
}

// Prune ends a Reset, and returns the nodes that are no longer watched. One
// that follows the wrong node of the group is kept: nothing would find it again.
func (g *Group) Prune(s *model.Step) (dropped []model.Addr) {
	primary, sound := g.primary(), g.topology.Sound
	if g.resetAt == 0 || sound && primary.AskedAt <= g.resetAt {
		return nil
	}
	g.resetAt = 0
	for _, n := range slices.Clone(g.nodes[1:]) {
		named := func(addr model.Addr) bool { return s.Names.Same(addr, n.Addr) }
		listed := slices.ContainsFunc(primary.Info.Replicas, named) ||
			slices.ContainsFunc(primary.Info.Membership.Ledger.Members, func(m model.Member) bool { return named(m.Addr) })
		following := !n.Suspect && !n.Stranger && (n.Info.Parked() || g.find(n.Info.Upstream) != nil)
		switch {
		case sound && !listed && !following:
			g.unwatch(s, n, "the primary does not list it")
			dropped = append(dropped, n.Addr)
		case n.Unlisted && !n.twin:
			s.AboutNode("+slave", n.Addr, "")
		}
		n.Unlisted = false
	}
	return dropped
}

// Enrol watches a shard's nodes and no others, but for members with majority durability. It returns those that it drops.
func (g *Group) Enrol(s *model.Step, shard *Shard) (dropped []model.Addr) {
	for _, m := range shard.Members {
		g.discover(s, m.Addr, "")
	}
	for _, n := range slices.Clone(g.nodes[1:]) {
		if shard.At(n.Addr) == nil && !slices.ContainsFunc(g.nodes, func(other *node) bool { return g.listsMember(other, n.Addr) }) {
			g.unwatch(s, n, "it has left the shard")
			dropped = append(dropped, n.Addr)
		}
	}
	return dropped
}

func (g *Group) listsMember(n *node, addr model.Addr) bool {
	member := &n.Info.Membership
	return member.Group == g.topology.Durable && (n == g.primary() || g.primary().Down()) &&
		slices.ContainsFunc(member.Ledger.Members, func(m model.Member) bool { return m.Addr == addr })
}

// Herald says whether a shard publishes hellos.
func (g *Group) Herald(herald bool) { g.herald = herald }

func (g *Group) inCluster() bool { return g.settings.Cluster != "" }

// Close stops watching every node.
func (g *Group) Close(s *model.Step) {
	for _, n := range g.nodes {
		s.Out.UnwatchNodes = append(s.Out.UnwatchNodes, model.NodeKey{Group: s.Group, Addr: n.Addr})
	}
}

// Watches reports whether a node is probed at exactly this address.
func (g *Group) Watches(addr model.Addr) bool { return g.find(addr) != nil }

func (g *Group) find(addr model.Addr) *node {
	for _, n := range g.nodes {
		if n.Addr == addr {
			return n
		}
	}
	return nil
}

func (g *Group) watch(s *model.Step, addr model.Addr) *node {
	n := newNode(s.Now, addr)
	g.nodes = append(g.nodes, n)
	g.relist()
	s.Out.WatchNodes = append(s.Out.WatchNodes, model.NodeKey{Group: s.Group, Addr: addr})
	return n
}

func (g *Group) unwatch(s *model.Step, gone *node, reason string) {
	g.nodes = slices.DeleteFunc(g.nodes, func(n *node) bool { return n == gone })
	g.relist()
	s.Out.UnwatchNodes = append(s.Out.UnwatchNodes, model.NodeKey{Group: s.Group, Addr: gone.Addr})
	s.Journal.Change()
	s.Note(gone.Addr.String() + " is no longer watched: " + reason)
}

func (g *Group) relist() {
	g.topology.Primary, g.topology.Replicas = &g.primary().Sighting, nil
	for _, n := range g.nodes[1:] {
		if !n.twin {
			g.topology.Replicas = append(g.topology.Replicas, &n.Sighting)
		}
	}
}

// overhear is discover for a node that INFO names. A shard has only those that its cluster lists.
func (g *Group) overhear(s *model.Step, addr model.Addr, reason string) {
	if !g.inCluster() {
		g.discover(s, addr, reason)
	}
}

func (g *Group) discover(s *model.Step, addr model.Addr, reason string) {
	if addr.Port == 0 || g.full() || g.find(addr) != nil {
		return
	}
	if !s.Names.Learn(s.Now, addr) {
		if g.unlocated == "" {
			s.Warn(&g.unlocated, s.Names.Obstacle(addr))
		}
		return
	}
	if g.topology.Find(s.Names, addr) != nil || g.claimed(addr) {
		return
	}
	g.watch(s, addr)
	s.Journal.Change()
	s.AboutNode("+slave", addr, reason)
}

func (g *Group) full() bool { return len(g.nodes) > maxReplicas }

// reviewTwins takes a node out of the topology while it is an earlier one under
// another address: a name and its IP, or two interfaces of one host. It is still
// probed, because a name can move and an interface can fail.
func (g *Group) reviewTwins(s *model.Step) {
	for i, n := range g.nodes {
		original := slices.IndexFunc(g.nodes[:i], func(other *node) bool {
			sameRun := n.Info.RunID != "" && n.Info.RunID == other.Info.RunID && (n.Suspect || !other.Down())
			return !other.twin && (sameRun || s.Names.Same(n.Addr, other.Addr))
		})
		if twin := original >= 0; twin != n.twin {
			if n.twin = twin; twin {
				s.Note(n.Addr.String() + " is the same node as " + g.nodes[original].Addr.String())
			}
			g.relist()
			s.Journal.Change()
		}
	}
}
