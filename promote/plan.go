package promote

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// witness is a node with majority durability, as it was at one moment.
type witness struct {
	*model.Sighting
	member model.Membership
	run    model.RunID
}

func newWitness(node *model.Sighting, info model.NodeInfo) witness {
	w := witness{Sighting: node, member: info.Membership, run: info.RunID}
	w.member.Intact = w.member.Intact && !node.Regressed
	return w
}

func (g *Group) witnesses(answered func(*model.Sighting) bool) (seen []witness) {
	for _, node := range g.topology.Nodes() {
		if answered(node) && node.Info.Membership.Node != "" && !node.Info.Loading && !node.Stranger {
			seen = append(seen, newWitness(node, node.Info))
		}
	}
	return seen
}

// plan is whom to promote in a group with majority durability, or the obstacle to promoting anyone.
type plan struct {
	choice   witness
	founding bool
	// survivors is set if the promotion may lose data.
	survivors        []model.Member
	reason, obstacle string
}

func (g *Group) plan(seen []witness, request model.Switchover) plan {
	members := slices.DeleteFunc(slices.Clone(seen), func(w witness) bool { return w.member.Group == "" || w.member.Group != g.topology.Durable })
	if g.topology.Durable == "" || len(members) == 0 && request.AcceptDataLoss {
		return g.planFounding(seen)
	}
	g.rankWitnesses(members, request)
	answers := make([]model.Membership, len(members))
	for i, w := range members {
		answers[i] = w.member
	}
	for _, w := range members {
		if request.To != (model.Addr{}) && w.Addr != request.To {
			continue
		}
		// Under writes the primary is always ahead, until it has drained.
		heir := w.member
		if leader := g.topology.Primary.Info.Membership; g.attempt.fence == nil && g.topology.Sound && g.Switching() && w.Info.LinkUp {
			heir.Position = model.Position{Epoch: leader.Ledger.Epoch + 1}
		}
		if heir.CanLead(answers) {
			return plan{choice: w, reason: fmt.Sprintf("chose %v at position %v: %d of its %d members are intact and hold no more",
				w.Addr, w.member.Position, heir.Backing(answers), len(w.member.Ledger.Members))}
		}
	}
	if request.AcceptDataLoss {
		return planLoss(members, request.To)
	}
	return plan{obstacle: whatIsMissing(members, answers)}
}

// rankWitnesses orders the candidates by choice alone. Whether one is safe is another question.
func (g *Group) rankWitnesses(members []witness, request model.Switchover) {
	// The primary is either what failed, or what the operator wants to move away from.
	deposed := func(w witness) bool {
		return w.Sighting == g.topology.Primary && (g.Switching() && !request.AcceptDataLoss || w.member.Leading || g.attempt.wasLeading)
	}
	slices.SortStableFunc(members, func(a, b witness) int {
		return cmp.Or(
			prefer(a.Priority != 0, b.Priority != 0),
			prefer(a.member.Ledger.Has(a.member.Node), b.member.Ledger.Has(b.member.Node)),
			prefer(!deposed(a), !deposed(b)),
			b.member.Position.Compare(a.member.Position),
			cmp.Compare(a.Priority, b.Priority),
			prefer(a.Sighting == g.topology.Primary, b.Sighting == g.topology.Primary), // A restart of the whole group moves no client.
		)
	})
}

// planFounding never picks: only the configured primary may found a group, or two could.
func (g *Group) planFounding(seen []witness) plan {
	if len(seen) == 0 || seen[0].Sighting != g.topology.Primary || seen[0].Info.Role != model.RolePrimary || seen[0].member.Group != "" {
		return plan{obstacle: "only " + g.topology.Primary.Addr.String() + " can found the group, and it must be running as a primary with no group"}
	}
	return plan{choice: seen[0], founding: true, reason: "it founds the group"}
}

func planLoss(members []witness, to model.Addr) plan {
	var p plan
	for _, w := range members {
		if len(p.survivors) < model.MaxMembers && !(model.Ledger{Members: p.survivors}).Has(w.member.Node) {
			p.survivors = append(p.survivors, model.Member{ID: w.member.Node, Addr: w.Addr})
		}
		better := p.choice.Sighting == nil || w.member.Position.Compare(p.choice.member.Position) > 0
		if w.Addr == to || to == (model.Addr{}) && better {
			p.choice = w
		}
	}
	if p.choice.Sighting == nil {
		return plan{obstacle: to.String() + " is not a member that answers"}
	}
	p.reason = fmt.Sprintf("the operator accepts data loss; chose %v at position %v", p.choice.Addr, p.choice.member.Position)
	return p
}

// whatIsMissing explains, by the latest ledger that any node has, why no promotion is safe.
func whatIsMissing(members []witness, answers []model.Membership) string {
	const wayOut = ". Start what is missing, or run picket switchover --accept-data-loss"
	if len(members) == 0 {
		return "no member of the group answers" + wayOut
	}
	best := slices.MaxFunc(answers, func(a, b model.Membership) int { return a.Position.Compare(b.Position) })
	if len(best.Ledger.Members) == 0 {
		return "every member that answers has restarted without the group's data" + wayOut
	}
	var missing []string
	for _, member := range best.Ledger.Members {
		switch index := slices.IndexFunc(answers, func(a model.Membership) bool { return a.Node == member.ID }); {
		case index < 0:
			missing = append(missing, member.Addr.String()+" does not answer as member "+string(member.ID))
		case !answers[index].Intact:
			missing = append(missing, member.Addr.String()+" has restarted and may lack writes that it acknowledged")
		}
	}
	if len(best.Ledger.Members)-len(missing) >= best.Ledger.Majority() {
		return "the node that was asked for is not intact, or is behind"
	}
	return fmt.Sprintf("a safe promotion takes %d intact members of %d, but %s%s",
		best.Ledger.Majority(), len(best.Ledger.Members), strings.Join(missing, ", and "), wayOut)
}
