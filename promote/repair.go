package promote

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// leaderHeadStart is how long the others leave the replicas to the leader without asking.
	leaderHeadStart = 250 * time.Millisecond
	followRetry     = time.Second
)

// fault is what is wrong with a node. A different fault needs a new confirmation.
type fault struct {
	run      model.RunID
	role     model.Role
	upstream model.Addr
}

// Repair makes the group's nodes follow its primary. calm says that this
// supervisor knows of no election or failover under way.
func (g *Group) Repair(s *model.Step, calm bool) {
	syncing := g.trackSyncs(s)
	var strays []*model.Sighting
	// A failover that a pause has overtaken is finished, or it would leave the replicas without a primary.
	if !g.settings.Paused || g.Repointing() {
		strays = g.findStrays(s, g.settings.ParallelSyncs-syncing)
	}
	if len(strays) == 0 || !calm || !g.topology.Sound {
		g.round = round{}
	} else {
		for _, node := range g.confirmed(s, strays) {
			g.tell(s, node)
		}
	}
	g.finishLead(s)
	if calm {
		g.honourPriority(s)
	}
}

// findStrays returns the nodes to put right next: every false primary, and as many replicas as there are slots.
func (g *Group) findStrays(s *model.Step, slots int) []*model.Sighting {
	var strays []*model.Sighting
	for _, node := range g.topology.Replicas {
		e := g.errand(node.Addr)
		if !g.astray(node) {
			e.fault, e.faultAt = fault{}, 0
			continue
		}
		if seen := (fault{node.Info.RunID, node.Info.Role, node.Info.Upstream}); seen != e.fault {
			e.fault, e.faultAt = seen, s.Now
		}
		if node.Suspect || node.Info.Loading || e.following || e.promoting || !s.Due(e.retryAt) {
			continue
		}
		if member := node.Info.Membership; member.Group != "" {
			// A member refuses a primary that is out of date, so it needs no confirmation. It also
			// cannot wait for its turn under parallel-syncs: nothing commits without it.
			if primary := g.topology.Primary.Info.Membership; g.topology.Sound && primary.Leading && member.Promise.Epoch <= primary.Ledger.Epoch {
				g.tell(s, node)
			}
			continue
		}
		if g.lastCopy(node) {
			s.Warn(&e.warning, node.Addr.String()+" is not told to follow: it holds keys, and the primary has none of their history")
			continue
		}
		if node.Info.Role == model.RoleReplica && !g.lead.overdue {
			if slots <= 0 || !g.Repointing() && !s.Due(g.switchedAt.Add(leaderHeadStart)) {
				continue
			}
			slots--
		}
		strays = append(strays, node)
	}
	return strays
}

func (g *Group) astray(node *model.Sighting) bool {
	info, primary := node.Info, g.topology.Primary
	switch {
	case node.Stranger, info.Role == model.RoleUnknown:
		return false
	case g.shard != nil && info.Membership.Group == "":
		return false // The cluster repoints its own nodes.
	case info.RunID == primary.Info.RunID:
		return false // It is the primary, at another of its addresses.
	case info.Role == model.RolePrimary:
		return true
	case info.Upstream == primary.Addr:
		return false
	default:
		// It may know the primary by another name.
		listed := slices.Contains(primary.Info.Replicas, node.Addr)
		return !listed || !info.LinkUp || info.History != primary.Info.History || info.Upstream.Port != primary.Addr.Port
	}
}

// lastCopy reports whether following the primary would swap the node's keys for an empty dataset that never had them.
func (g *Group) lastCopy(node *model.Sighting) bool {
	primary := g.topology.Primary.Info
	held := model.Lineage{{ID: primary.History}}
	if primary.Parent != "" {
		held = append(held, model.History{ID: primary.Parent})
	}
	return g.topology.Sound && primary.Keys == 0 && node.Info.Keys > 0 && !held.Place(node.Info).Related()
}

func (g *Group) tell(s *model.Step, node *model.Sighting) {
	e := g.errand(node.Addr)
	e.sync, e.toldAt, e.checkedAt = model.SyncSent, s.Now, s.Now
	g.sendFollow(s, node, s.Primary, g.topology.Primary.Info.Membership)
	switch {
	case node.Info.Role == model.RolePrimary:
		s.AboutNode("+convert-to-slave", node.Addr, "it acts as a primary, and is not the group's")
	case node.Addr == g.lead.old:
		s.AboutNode("+convert-to-slave", node.Addr, "it has stood down")
	case g.lead.overdue:
		g.lead.voice(s).AboutNode("+slave-reconf-sent-be", node.Addr, "")
	case g.Repointing():
		g.lead.voice(s).AboutNode("+slave-reconf-sent", node.Addr, "")
	default:
		s.AboutNode("+fix-slave-config", node.Addr, "it follows "+node.Info.Upstream.String())
	}
	e.converted = node.Info.Role == model.RolePrimary
}

func (g *Group) sendFollow(s *model.Step, node *model.Sighting, primary model.Addr, leader model.Membership) {
	request := model.NodeRequest{Op: model.Follow, Primary: primary, Timeout: g.commandTimeout()}
	// Only a pause that a supervisor may have made is ended: on a primary, or on one that has just been parked.
	request.Unpause = node.Info.Role == model.RolePrimary && g.settings.FenceIsolated || node.Info.Parked()
	if node.Info.Membership.Group != "" {
		request.Order = &model.Order{Group: leader.Group, Promise: model.Promise{Epoch: leader.Ledger.Epoch}, Addr: primary}
	}
	g.errand(node.Addr).following = true
	send(s, node.Addr, request)
}

func (g *Group) followed(s *model.Step, e *errand, reply model.NodeReply) {
	problem := reply.Detail
	if problem != "" {
		problem = "REPLICAOF to " + reply.Request.Node.Addr.String() + ": " + problem
	}
	s.Warn(&e.warning, problem)
	// The pause also keeps two authorities that disagree from fighting over a node at full speed.
	if reply.Request.SentAt >= g.switchedAt {
		e.retryAt = s.Now.Add(followRetry)
	}
	if reply.Outcome != model.Answered || reply.Request.Primary != s.Primary {
		e.sync = model.SyncNone
	}
}
