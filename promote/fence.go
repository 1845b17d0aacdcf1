package promote

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// fenceTimeout allows for a primary that drains first.
	fenceTimeout = 3 * time.Second
	// fenceStragglers is how long a safe promotion waits for more answers. One
	// of them may be further ahead, and would otherwise need a full copy.
	fenceStragglers = 100 * time.Millisecond
	// quorumWait is how long an outbid primary is left to an ordinary election.
	quorumWait = 5 * time.Second
)

// fence stops a group's nodes, so that their answers stay true until one is promoted.
type fence struct {
	order model.Order
	// unsent are the nodes that wait for a leading one to drain, and awaited those yet to answer.
	unsent, awaited []*model.Sighting
	answers         []witness
	// refusal is the last reason for which a node gave no answer.
	refusal string
	safeAt  model.Time
}

// outbid reports whether a primary that still leads can never be followed by one of the
// group's nodes. That is a fact and no opinion, so it needs no quorum; and it may
// never get one, as only this supervisor may know a node that is not a member.
func (g *Group) outbid() bool {
	primary := g.topology.Primary
	leader := &primary.Info.Membership
	return leader.Leading && !primary.Suspect && slices.ContainsFunc(g.topology.Replicas, func(node *model.Sighting) bool {
		return node.Info.Membership.Group == leader.Group && node.Info.Membership.Promise.Epoch > leader.Ledger.Epoch
	})
}

// startFence follows the survey. A fence ends service, so it is raised only if a promotion could follow.
func (g *Group) startFence(s *model.Step) {
	a := &g.attempt
	seen := g.witnesses(a.surveyed)
	plan := g.plan(seen, g.request.Switchover)
	order := model.Order{Group: g.topology.Durable, Promise: model.Promise{Epoch: a.epoch, Attempt: model.Token[model.Attempt](g.random.Uint64())}}
	seen = slices.DeleteFunc(seen, func(w witness) bool { return w.member.Group != order.Group })
	switch {
	case plan.obstacle != "":
		g.findNoCandidate(s, plan.obstacle)
		return
	case g.Switching() && !g.topology.Primary.Down() && (plan.choice.Sighting == g.topology.Primary || plan.choice.Priority == 0):
		g.findNoCandidate(s, "no replica is an intact member that may be promoted")
		return
	case plan.founding:
		order.Group, order.Node, order.Addr = "", plan.choice.member.Node, plan.choice.Addr
		g.sendPromotion(s, plan.choice.Sighting, plan.choice.run, model.NodeRequest{Op: model.Found, Order: &order}, plan.reason)
		return
	case slices.ContainsFunc(seen, func(w witness) bool { return w.member.Promise.Epoch >= a.epoch }):
		g.abandon(s, "a node has promised a later epoch")
		return
	}
	f := &fence{order: order}
	a.fence, a.wasLeading = f, g.topology.Primary.Info.Membership.Leading
	for _, w := range seen {
		// A primary in working order delivers its replies first, so that no client is left in doubt.
		planned := g.Switching() && !g.topology.Primary.Down() || w.Priority == 0
		if planned && w.member.Leading && w.Sighting != plan.choice.Sighting && w.member.Stalled < fenceStragglers && len(f.awaited) == 0 {
			draining := order
			draining.Node = plan.choice.member.Node
			g.sendFence(s, w.Sighting, draining)
		} else {
			f.unsent = append(f.unsent, w.Sighting)
		}
	}
	g.advanceFence(s)
}

func (g *Group) sendFence(s *model.Step, node *model.Sighting, order model.Order) {
	f, e := g.attempt.fence, g.errand(node.Addr)
	if e.fencing {
		f.refusal = node.Addr.String() + " has yet to answer an earlier fence"
		return
	}
	e.fencing, f.awaited = true, append(f.awaited, node)
	send(s, node.Addr, model.NodeRequest{Op: model.Fence, Order: &order, Timeout: fenceTimeout})
}

func (f *fence) observe(reply model.NodeReply) {
	if f == nil || reply.Request.Order.Promise != f.order.Promise {
		return
	}
	index := slices.IndexFunc(f.awaited, func(node *model.Sighting) bool { return node.Addr == reply.Request.Node.Addr })
	if index < 0 {
		return
	}
	node, member := f.awaited[index], reply.Info.Membership
	f.awaited = slices.Delete(f.awaited, index, index+1)
	if reply.Outcome == model.Answered && member.Promise == f.order.Promise && !member.Leading {
		f.answers = append(f.answers, newWitness(node, reply.Info))
	} else {
		f.refusal = node.Addr.String() + " was not fenced: " + reply.Detail
	}
}

func (g *Group) advanceFence(s *model.Step) {
	f := g.attempt.fence
	if len(f.unsent) > 0 {
		if len(f.awaited) > 0 {
			return
		}
		if f.refusal != "" && g.Switching() {
			g.abandon(s, f.refusal) // The primary may well be serving still.
			return
		}
		for _, node := range f.unsent {
			g.sendFence(s, node, f.order)
		}
		f.unsent = nil
	}
	request := g.request.Switchover
	// Accepting loss is for when every answer is in. So is giving up the node that was asked for.
	if len(f.awaited) > 0 {
		request.AcceptDataLoss = false
	} else if g.plan(f.answers, request).obstacle != "" {
		request.To = model.Addr{}
	}
	plan := g.plan(f.answers, request)
	safe := plan.obstacle == "" && !plan.founding
	if safe && f.safeAt == 0 {
		f.safeAt = s.Now
	}
	switch {
	case len(f.awaited) > 0 && (!safe || !s.Due(f.safeAt.Add(fenceStragglers))):
	case !safe:
		g.abort(s, "-failover-abort-no-good-slave", plan.obstacle+"; "+f.refusal)
	default:
		order := f.order
		order.Run, order.Addr, order.Survivors = plan.choice.run, plan.choice.Addr, plan.survivors
		g.sendPromotion(s, plan.choice.Sighting, plan.choice.run, model.NodeRequest{Op: model.Promote, Order: &order}, plan.reason)
	}
}

// relay follows the promotion of a node with priority 0, which alone had every
// commit. Clients are never told of it. The others copy it, and the next election picks one of them.
func (g *Group) relay(s *model.Step, leader model.Membership) {
	chosen := g.attempt.chosen
	for _, node := range g.topology.Nodes() {
		if node != chosen && leader.Leading && node.Info.Membership.Group == leader.Group && !g.errand(node.Addr).following {
			g.sendFollow(s, node, chosen.Addr, leader)
		}
	}
	g.abandon(s, chosen.Addr.String()+" has priority 0, and leads only until another node has its data")
}
