package clusteradmin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
)

// Removed is the outcome of RemoveNode.
type Removed struct {
	Nodes []string `json:"removed"`
	Moved
}

// String is for a terminal.
func (r Removed) String() (text string) {
	if r.Slots > 0 {
		text = r.Moved.String()
	}
	for _, addr := range r.Nodes {
		text += fmt.Sprintf("Removed %s.\n", operator.Escape(addr))
	}
	return text
}

// RemoveNode takes a node, named by its address or its ID, out of the cluster. A primary first
// gives its slots to the others. Its replicas go with it if wholeShard is set, and else to other primaries.
func (a *Admin) RemoveNode(ctx context.Context, name string, wholeShard bool) (removed Removed, err error) {
	err = a.run(ctx, func(survey *plan.Survey) error {
		n, err := survey.Find(name)
		if err != nil {
			return err
		}
		if wholeShard {
			if n, err = survey.PrimaryOf(n.ID); err != nil {
				return err
			}
		}
		if len(survey.Nodes) == 1 {
			return refusal("%s is the only node", n)
		}
		if n.Silent() && n.Slots.Len() > 0 {
			return refusal("%s owns slots and does not answer; start it, or let a replica take over: %v", n, n.Silence)
		}
		// Once drained, a stock shard follows another, and can no longer be told from it.
		shard := append(survey.ReplicasOf(n), n)
		if n.IsPrimary() {
			if err := a.drain(ctx, n, &removed.Moved); err != nil {
				return err
			}
		}
		leaving := shard
		if !wholeShard {
			if leaving, err = shard[len(shard)-1:], a.rehome(ctx, n, shard[:len(shard)-1]); err != nil {
				return err
			}
		}
		for _, n := range leaving {
			removed.Nodes = append(removed.Nodes, n.String())
		}
		return a.expel(ctx, leaving)
	})
	return removed, err
}

func (a *Admin) drain(ctx context.Context, n *plan.Node, moved *Moved) error {
	if err := a.resume(ctx, moved); err != nil {
		return err
	}
	var moves []plan.Move
	err := a.reconcile(ctx, func(survey *plan.Survey) (err error) {
		if err := survey.Covered(); err != nil {
			return err
		}
		// A node that has become a replica has nothing to give: its last slot has gone, or a replica has them all.
		var leaving plan.Holding
		var staying []plan.Holding
		for _, primary := range survey.Primaries() {
			if holding := (plan.Holding{ID: primary.ID, Slots: primary.Slots}); primary.ID == n.ID {
				leaving = holding
			} else if primary.Slots.Len() > 0 {
				staying = append(staying, holding)
			}
		}
		if moves, err = plan.Drain(leaving, staying); err != nil {
			return refusal("%s: %v", n, err)
		}
		a.announce(survey, moves)
		return nil
	})
	if err != nil {
		return err
	}
	return a.carryOut(ctx, moves, moved)
}

// rehome gives the replicas of a primary that is leaving to those that most need them.
func (a *Admin) rehome(ctx context.Context, leaving *plan.Node, replicas []*plan.Node) error {
	for i, replica := range replicas {
		var adopter *plan.Node
		err := a.reconcile(ctx, func(survey *plan.Survey) error {
			now := survey.Node(replica.ID)
			if now == nil || now.Silent() || now.Slots.Len() > 0 {
				return nil
			}
			// A failover before the drain has left the shard its slots, and so a need for its members.
			if primary, err := survey.PrimaryOf(now.ID); now.Membership.Group != "" && (err != nil || primary.Slots.Len() > 0) {
				return err
			}
			except := []*plan.Node{survey.Node(leaving.ID)}
			for _, homeless := range replicas[i:] {
				except = append(except, survey.Node(homeless.ID))
			}
			if adopter = survey.Adopter(replica.Addr.Host, except...); adopter == nil {
				return fmt.Errorf("no primary can take the replica %s", replica)
			}
			return nil
		})
		if err == nil && adopter != nil {
			a.note("Making %s a replica of %s", replica, adopter)
			err = a.follow(ctx, replica, adopter.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expel resets the nodes before the others forget them, so that an interrupted run can still find them.
func (a *Admin) expel(ctx context.Context, leaving []*plan.Node) error {
	isLeaving := func(id nodetable.ID) bool {
		return slices.ContainsFunc(leaving, func(n *plan.Node) bool { return n.ID == id })
	}
	return a.reconcile(ctx, func(survey *plan.Survey) error {
		var resets []*plan.Node
		for _, n := range survey.Nodes {
			switch {
			case isLeaving(n.ID) && n.Slots.Len() > 0:
				return refusal("%s has become a primary with slots", n)
			case !isLeaving(n.ID) && !n.Silent() && isLeaving(n.Primary):
				return fmt.Errorf("%s still follows %s", n, n.Primary)
			case isLeaving(n.ID) && !n.Silent() && len(n.Table.Entries) > 1:
				resets = append(resets, n)
			}
		}
		for _, n := range resets {
			if err := a.order(ctx, n, command{"CLUSTER", "RESET", "SOFT"}); err != nil {
				return err
			}
		}
		if err := a.dismiss(ctx, survey, leaving); err != nil {
			return err
		}
		var again error
		for _, n := range survey.Nodes {
			for _, gone := range leaving {
				if !isLeaving(n.ID) && n.Listed(gone.ID) != nil {
					// This fails if gossip has had it forget already.
					if err := a.order(ctx, n, command{"CLUSTER", "FORGET", string(gone.ID)}); err != nil || again == nil {
						again = fmt.Errorf("%s still knows %s: %w", n, gone, cmp.Or(err, errAgain))
					}
				}
			}
		}
		if again == nil {
			a.noteAbsent(survey, leaving)
		}
		return again
	})
}

func (a *Admin) noteAbsent(survey *plan.Survey, leaving []*plan.Node) {
	for _, gone := range leaving {
		if delete(a.known, gone.ID); gone.Silent() {
			a.note("%s does not answer, so it was not reset. Delete its nodes.conf before it starts again", gone)
		}
	}
	for _, n := range survey.Nodes {
		if n.Silent() {
			a.note("%s does not answer, so it was not told. If it brings the node back, run this again", n)
		}
	}
}

// dismiss takes replicas that have left out of their shard's members, where they would count against every majority.
func (a *Admin) dismiss(ctx context.Context, survey *plan.Survey, gone []*plan.Node) error {
	for _, primary := range survey.Primaries() {
		if slices.ContainsFunc(gone, func(n *plan.Node) bool { return n.ID == primary.ID }) {
			continue
		}
		for _, member := range primary.Membership.Ledger.Members {
			isMember := func(n *plan.Node) bool {
				// One that is silent is known by its address, unless another node has taken that.
				heir := slices.ContainsFunc(survey.Nodes, func(other *plan.Node) bool { return other.ID != n.ID && other.Membership.Node == member.ID })
				return member.ID == n.Membership.Node || member.Addr == n.Addr && !heir
			}
			if slices.ContainsFunc(gone, isMember) {
				return cmp.Or(a.order(ctx, primary, command{"PICKET", "REMOVE", string(member.ID)}), errAgain)
			}
		}
	}
	return nil
}
