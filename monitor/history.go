package monitor

import (
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// maxLineage bounds the histories remembered. A node that is further behind counts as unrelated.
const maxLineage = 16

// inspected takes a node's INFO.
func (g *Group) inspected(s *model.Step, n *node, reply model.NodeReply) {
	askedAt, info := reply.Request.SentAt, reply.Info
	if op := reply.Request.Op; op.IsCommand() && op != model.Survey {
		askedAt = s.Now // Any INFO that is still on its way may predate the change.
	}
	if askedAt < n.AskedAt {
		return
	}
	if n.Info.RunID != "" && n.Info.RunID != info.RunID {
		n.say(s, "+reboot", "its run ID changed")
		if n == g.primary() {
			g.rebootedAt = s.Now
		}
	}
	if !info.Loading {
		if n.Regressed = g.regressed(s, n, info); !n.Regressed {
			n.best = info
		}
	}
	if n.Info.Role != info.Role {
		g.roleChanged(s, n, info.Role)
	}
	n.Info, n.InfoAt, n.AskedAt = info, s.Now, askedAt
	if info.Role == model.RoleReplica {
		n.Priority = info.Priority
	}
	if n != g.primary() {
		g.reviewReplica(s, n)
	}
}

func (g *Group) regressed(s *model.Step, n *node, info model.NodeInfo) bool {
	if info.Membership.Node != "" {
		return n.rolledBack(s, info.Membership)
	}
	place := g.topology.Lineage.Place
	return !info.LinkUp && place(info).Before(place(n.best))
}

func (g *Group) roleChanged(s *model.Step, n *node, role model.Role) {
	n.RoleSince = s.Now
	expected := (role == model.RolePrimary) == (n == g.primary())
	payload := s.Node(n.Addr) + " new reported role is " + role.Wire()
	switch {
	case n.twin:
	case !expected:
		s.Say("-role-change", payload, "")
	case n.Info.Role != model.RoleUnknown:
		s.Say("+role-change", payload, "")
	}
}

func (g *Group) reviewReplica(s *model.Step, n *node) {
	info, lineage := n.Info, g.topology.Lineage
	if info.Loading {
		return
	}
	follows := info.Role == model.RoleReplica && info.Upstream == g.primary().Addr
	// The primary may have died before it was ever asked. A replica that copied from it can tell instead.
	copied := !g.inCluster() && follows && info.LinkDownFor >= 0 && lineage.Index(info.History) < 0
	if !lineage.Covers(g.topology.ConfigEpoch) && (copied || follows && info.LinkUp) {
		g.remember(s, info.History)
		lineage = g.topology.Lineage
	}
	if primary := g.primary(); g.inCluster() && follows && lineage.Index(info.History) < 0 && primary.AskedAt < n.AskedAt {
		primary.inspectedAt = 0 // Its first replica gives a primary a new history.
	}
	if index := lineage.Index(info.History); n.FormerPrimary && index >= 0 && lineage[index].Epoch == g.topology.ConfigEpoch {
		n.FormerPrimary = false
		s.Journal.Change()
	}
	if group := info.Membership.Group; group != "" {
		if n.Stranger = group != g.topology.Durable; n.Stranger && g.primary().AskedAt != 0 {
			s.Warn(&n.warning, n.Addr.String()+" is a member of another group, "+string(group)+", so it is left alone")
		} else if !n.Stranger && !n.Regressed {
			n.warning = "" // A member of a new group may be seen before its primary is.
		}
		return
	}
	if g.belongs(n) {
		n.Stranger, n.memberRun, n.warning = false, info.RunID, ""
		return
	}
	// An unknown node with nothing to lose is most likely one of ours that has restarted.
	n.memberRun = ""
	n.Stranger = info.Keys > 0 || info.LinkUp || len(info.Replicas) > 0 || g.claimed(n.Addr)
	if n.Stranger {
		s.Warn(&n.warning, n.Addr.String()+" holds data that is not this group's, so it is left alone; REPLICAOF "+
			s.Words(g.primary().Addr)+" on it would erase that data and bring it back")
	}
}

// belongs reports whether there is evidence that the node is the group's. Its address is none: addresses get reused.
func (g *Group) belongs(n *node) bool {
	info := n.Info
	upstream := g.find(info.Upstream)
	switch {
	case g.inCluster():
		return true // The cluster has listed it.
	case g.claimed(n.Addr), info.LinkUp && upstream != g.primary() && g.claimed(info.Upstream):
		return false
	case g.topology.Lineage.Place(info).Related():
		return true
	case info.Role == model.RoleReplica && upstream != nil && !upstream.Stranger:
		return true
	case info.LinkUp:
		return false
	default:
		// The configured primary comes back as a primary whenever its own config could not be rewritten.
		return n.FormerPrimary || n.Addr == g.settings.Primary || info.RunID == n.memberRun
	}
}

// reviewPrimary learns from the primary's INFO, and returns why it is down for
// having lost data, or "".
//
// A primary that restarts without its data answers PING like any other, and its
// replicas will copy it within seconds. So a new run is believed only once no
// replica turns out to hold more.
func (g *Group) reviewPrimary(s *model.Step) string {
	n := g.primary()
	info := n.Info
	if n.AskedAt < g.tenureStart || info.Loading {
		return ""
	}
	if g.topology.Durable != "" && info.Membership.Group != g.topology.Durable {
		g.doubtedAt = 0
		return "" // Nothing that it holds is the group's.
	}
	lineage := g.topology.Lineage
	restarted := info.RunID != g.trustedRun && lineage.Covers(g.topology.ConfigEpoch) && lineage[len(lineage)-1].ID != info.History
	if restarted && !g.topology.IsDurable() && (info.Role == model.RolePrimary || info.Parked()) {
		if loss, decided := g.weighRestart(s); !decided || loss != "" {
			return loss
		}
	}
	if g.doubtedAt = 0; info.Role != model.RolePrimary {
		if info.LinkUp {
			g.remember(s, info.History)
			g.overhear(s, info.Upstream, "the primary follows it")
		}
		return ""
	}
	g.trustedRun = info.RunID
	g.rememberParent(s, info.Parent)
	g.remember(s, info.History)
	for _, addr := range info.Replicas {
		g.overhear(s, addr, "")
	}
	if g.unlocated != "" && !slices.ContainsFunc(info.Replicas, func(addr model.Addr) bool { return s.Names.Obstacle(addr) != "" }) {
		g.unlocated = ""
	}
	return ""
}

// Overrule accepts a restarted primary that the other supervisors have long
// accepted. The earlier histories are forgotten, so a node that is the last to
// hold one is reported as a stranger, and not overwritten.
func (g *Group) Overrule(s *model.Step) {
	if primary := g.primary(); g.doubtedAt != 0 && !primary.Suspect {
		s.Note("the other supervisors do not agree that the primary has lost data; accepting it as it is")
		g.topology.Lineage = nil
		for _, n := range g.nodes {
			n.memberRun, n.Stranger, n.inspectedAt = "", n != primary, 0
		}
	}
}

func (g *Group) weighRestart(s *model.Step) (loss string, decided bool) {
	if g.doubtedAt == 0 {
		g.doubtedAt = s.Now
		for _, n := range g.nodes[1:] {
			n.inspectedAt = 0
		}
	}
	decided = true
	for _, n := range g.nodes[1:] {
		if n.Suspect || n.Stranger || n.twin {
			continue
		}
		if g.holdsMore(n) {
			return fmt.Sprintf("it restarted with less history than %v, which holds %d keys", n.Addr, n.Info.Keys), true
		}
		if n.AskedAt < g.doubtedAt && !s.Due(g.doubtedAt.Add(max(g.settings.DownAfter, minTimeout))) {
			decided = false
		}
	}
	return "", decided
}

func (g *Group) holdsMore(replica *node) bool {
	lineage, primary := g.topology.Lineage, g.primary().Info
	theirs, ours := lineage.Place(replica.Info), lineage.Place(primary)
	// A primary that reloads its AOF has all its keys and no history to show for
	// them. If it has a fair share of keys, only a replica that was in step until the end outranks it.
	unsure := !ours.Related() && primary.Keys > replica.Info.Keys/2 && g.topology.Stale(&replica.Sighting, 0)
	return replica.Info.Keys > 0 && !replica.Info.Loading && replica.Info.History != primary.History && !unsure &&
		theirs.Related() && lineage[theirs.Generation].Epoch == g.topology.ConfigEpoch && ours.Before(theirs)
}

// rememberParent notes the history that a new primary was promoted from, if it
// went unseen. Other copies of it are the group's too.
func (g *Group) rememberParent(s *model.Step, id model.HistoryID) {
	lineage := g.topology.Lineage
	if id == "" || len(lineage) == 0 || lineage.Covers(g.topology.ConfigEpoch) || lineage.Index(id) >= 0 {
		return
	}
	g.topology.Lineage = append(lineage, model.History{ID: id, Epoch: lineage[len(lineage)-1].Epoch})
	s.Journal.Change()
}

// remember makes a history the newest of the lineage.
func (g *Group) remember(s *model.Step, id model.HistoryID) {
	lineage, newest := g.topology.Lineage, model.History{ID: id, Epoch: g.topology.ConfigEpoch}
	if id == "" || len(lineage) > 0 && lineage[len(lineage)-1] == newest {
		return
	}
	lineage = append(slices.DeleteFunc(lineage, func(h model.History) bool { return h.ID == id }), newest)
	g.topology.Lineage = lineage[max(0, len(lineage)-maxLineage):]
	s.Journal.Change()
}
