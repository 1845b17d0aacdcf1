package monitor

import (
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// reviewDurability learns, from the nodes alone, whether the group has majority durability and under which ID.
func (g *Group) reviewDurability(s *model.Step) {
	primary := g.primary()
	if primary.Info.Membership.Leading {
		g.leadingRun = primary.Info.RunID
	}
	if group := g.durableID(s); group != g.topology.Durable {
		g.topology.Durable = group
		s.Journal.Change()
		if group == "" {
			s.Note("majority durability has been turned off")
		} else {
			s.Note("the group has majority durability, as " + string(group))
		}
		for _, n := range g.nodes[1:] {
			if n.inspectedAt = 0; n.AskedAt != 0 {
				g.reviewReplica(s, n)
			}
		}
	}
	g.discoverMembers(s, primary)
	if primary.Down() {
		// It may have added a member since it was last asked, and a majority may now need that one.
		for _, n := range g.nodes[1:] {
			g.discoverMembers(s, n)
		}
	}
}

func (g *Group) discoverMembers(s *model.Step, n *node) {
	if member := &n.Info.Membership; member.Group != "" && member.Group == g.topology.Durable {
		for _, other := range member.Ledger.Members {
			if other.ID != member.Node {
				g.discover(s, other.Addr, "it is a member")
			}
		}
	}
}

func (g *Group) durableID(s *model.Step) model.GroupID {
	known, primary := g.topology.Durable, g.primary()
	member, current := primary.Info.Membership, primary.AskedAt >= g.tenureStart && !primary.Info.Loading
	// abandoned: no node can be in the known group any more.
	abandoned := func() bool {
		return !slices.ContainsFunc(g.nodes, func(n *node) bool {
			return !n.Stranger && (n.Suspect || n.AskedAt == 0 || n.Info.Loading || n.Info.Membership.Group == known)
		})
	}
	switch {
	case known == "" && member.Group != "":
		return member.Group
	case known == "" && (member.Node != "" || primary.Down()):
		for _, n := range g.nodes[1:] {
			other := n.Info.Membership
			listed := slices.ContainsFunc(other.Ledger.Members, func(m model.Member) bool { return s.Names.Same(m.Addr, primary.Addr) })
			if other.Group != "" && (listed || n.Info.Upstream == primary.Addr) {
				return other.Group
			}
		}
	case known == "" || !current || member.Group == known:
	case member.Node == "" && primary.Info.Role == model.RolePrimary && (primary.Info.RunID == g.leadingRun || abandoned()):
		return "" // The operator has turned it off.
	case member.Leading && member.Ledger.Epoch == g.topology.ConfigEpoch && abandoned():
		return member.Group // The operator has accepted the loss of everything.
	}
	return known
}

// leaderless returns why a group with majority durability is down although its primary answers, or "".
func (g *Group) leaderless() string {
	primary := g.primary()
	member := primary.Info.Membership
	switch {
	case !g.topology.IsDurable() || primary.AskedAt < g.tenureStart:
		return ""
	case primary.Info.Loading:
		return "it has restarted"
	case g.topology.Durable == "":
		return "the group has yet to be founded"
	case member.Group != g.topology.Durable:
		return "it is not a member of the group; it may have lost its disk"
	case !member.Leading:
		return "it has restarted or been fenced, and does not lead"
	case member.Stalled >= g.settings.DownAfter:
		return "it has been unable to commit for " + g.settings.DownAfter.String()
	}
	for _, n := range g.nodes[1:] {
		if other := n.Info.Membership; other.Group == member.Group && other.Promise.Epoch > member.Ledger.Epoch {
			return fmt.Sprintf("%v has promised epoch %v, after the primary's %v", n.Addr, other.Promise.Epoch, member.Ledger.Epoch)
		}
	}
	return ""
}

// rolledBack reports whether a member calls itself intact with less than it was
// seen to hold. It cannot know: its whole folder has been restored from a backup.
func (n *node) rolledBack(s *model.Step, member model.Membership) bool {
	seen := n.best.Membership
	rolledBack := member.Node == seen.Node && member.Intact &&
		(member.Promise.Epoch < seen.Promise.Epoch || seen.Intact && member.Position.Compare(seen.Held) < 0)
	if rolledBack {
		s.Warn(&n.warning, n.Addr.String()+" has gone back in time, as if restored from a backup; it does not count until it has caught up")
	}
	return rolledBack
}
