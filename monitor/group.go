package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// Group watches the nodes of one group.
type Group struct {
	settings *model.Settings
	topology model.Topology
	// nodes holds the primary first.
	nodes []*node
	// claimed reports whether an address is the primary of another group.
	claimed func(model.Addr) bool
	// tenureStart is when the primary became the primary, as far as this supervisor knows.
	tenureStart model.Time
	// trustedRun is the run of the primary that is known to hold the group's data.
	trustedRun model.RunID
	// leadingRun is the run of the primary that was last seen to lead with majority durability.
	leadingRun model.RunID
	// doubtedAt is when another run was first seen, until it is trusted.
	doubtedAt model.Time
	// rebootedAt is when the primary was seen to have restarted, until it has loaded its data.
	rebootedAt model.Time
	// resetAt is when the replicas were unlisted, until the primary has said which are left.
	resetAt model.Time
	// unlocated is why a node that the primary names is not watched.
	unlocated string
	// herald is set for the shard whose primary carries a cluster's hellos.
	herald bool
}

// New starts watching the nodes in a group's saved state.
func New(s *model.Step, settings *model.Settings, saved model.GroupState, claimed func(model.Addr) bool) *Group {
	g := &Group{settings: settings, claimed: claimed, tenureStart: s.Now}
	g.topology = model.Topology{ConfigEpoch: saved.ConfigEpoch, Lineage: slices.Clone(saved.Lineage), Durable: saved.Durable, SoundAt: s.Now}
	g.watch(s, saved.Primary)
	for _, replica := range saved.Replicas {
		if g.find(replica.Addr) == nil {
			g.watch(s, replica.Addr).FormerPrimary = replica.FormerPrimary
		}
	}
	return g
}

// Topology returns the live picture of the group. Callers must not change it.
func (g *Group) Topology() *model.Topology { return &g.topology }

// Advance sends the probes that are due, with hello as the announcement, and judges each node.
func (g *Group) Advance(s *model.Step, hello model.Hello) {
	g.reviewTwins(s)
	g.reviewDurability(s)
	loss := g.reviewPrimary(s)
	g.topology.Amnesic = loss != ""
	for _, n := range g.nodes {
		fault := g.silence(s, n)
		n.Silent = fault != ""
		if n == g.primary() && fault == "" {
			fault = cmp.Or(g.leaderless(), loss, g.demotion(s), g.slowReboot(s))
		}
		n.judge(s, fault)
		s.Names.Use(s.Now, n.Addr, n.Suspect)
		g.probe(s, n, hello)
	}
	primary := g.primary()
	g.topology.Sound = !primary.Down() && !primary.Suspect && g.doubtedAt == 0 &&
		primary.AskedAt >= max(g.tenureStart, primary.returnedAt) && primary.Info.Role == model.RolePrimary && !primary.Info.Loading
	if g.topology.Sound {
		g.topology.SoundAt = primary.Link.GoodReplyAt
	}
}

// Switch makes addr the primary of the given config epoch, and announces it.
func (g *Group) Switch(s *model.Step, addr model.Addr, epoch model.Epoch, reason string) {
	old, next := g.primary(), g.find(addr)
	if next == nil {
		next = g.watch(s, addr)
	}
	// What was seen of the node while this supervisor was behind says nothing about it now.
	next.forgive(s)
	next.FormerPrimary, next.Stranger, next.Unlisted, next.twin, next.warning = false, false, false, false, ""
	old.Rebooting, g.rebootedAt, g.resetAt = false, 0, 0
	g.topology.ConfigEpoch, g.topology.SoundAt = epoch, s.Now
	g.tenureStart, g.trustedRun, g.doubtedAt = s.Now, "", 0
	for _, n := range g.nodes {
		n.inspectedAt, n.announcedAt, n.Unlisted = 0, 0, false
	}
	s.Journal.Change()
	if next == old {
		s.Note("the primary stays in epoch " + epoch.String() + ": " + reason)
		return
	}
	old.FormerPrimary = true
	others := slices.DeleteFunc(g.nodes[1:], func(n *node) bool { return n == next })
	g.nodes = slices.Concat([]*node{next}, others, []*node{old})
	g.relist()
	s.Primary = addr
	s.Say("+switch-master", s.Group+" "+s.Words(old.Addr)+" "+s.Words(addr), reason)
	for _, n := range g.topology.Replicas {
		s.AboutNode("+slave", n.Addr, "")
	}
	for _, n := range g.topology.Replicas {
		if n.Down() {
			s.AboutNode("+sdown", n.Addr, "it was already down")
		}
	}
}

// Resume discounts a stall of the supervisor itself: replies may have been waiting all along.
func (g *Group) Resume(s *model.Step, stall time.Duration) {
	for _, n := range g.nodes {
		if n.Link.PingSentAt != 0 && n.outcome != model.Refused {
			n.Link.PingSentAt = min(n.Link.PingSentAt.Add(stall), s.Now)
		}
	}
}

func (g *Group) primary() *node { return g.nodes[0] }

// Warnings appends what could keep a failover from working, and what is being left alone.
func (g *Group) Warnings(s *model.Step, warnings []string) []string {
	warnings = append(warnings, g.unlocated)
	if g.full() {
		warnings = append(warnings, fmt.Sprintf("%d replicas are known, so no more are found; SENTINEL RESET drops the dead ones", maxReplicas))
	}
	for _, n := range g.nodes {
		warnings = append(warnings, n.warning, n.Access.Denial, n.Access.Lack, s.Names.Obstacle(n.Addr))
	}
	return warnings
}
