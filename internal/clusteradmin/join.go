package clusteradmin

import (
	"context"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
)

// Role is the part that a new node is to play. The zero value is a primary without slots.
type Role struct {
	// Replica without Of picks the primary that most needs one.
	Replica bool
	// Of is the address or ID of any node of the shard to join.
	Of string
}

// AddNode makes an empty node a member.
func (a *Admin) AddNode(ctx context.Context, addr model.Addr, role Role) (Health, error) {
	n, err := a.newcomer(ctx, addr)
	if err != nil {
		return Health{}, operator.Unasked(err)
	}
	err = a.run(ctx, func(survey *plan.Survey) error {
		primary, err := admit(survey, n, role)
		if err != nil {
			return err
		}
		if primary == nil {
			err = a.copyFunctions(ctx, survey.Adopter(""), n)
		}
		if err == nil {
			err = a.meet(ctx, n, survey.Nodes)
		}
		if a.known[n.ID] = n.Addr; err != nil || primary == nil {
			return err
		}
		a.note("Making %s a replica of %s", n, primary)
		return a.follow(ctx, n, primary.ID)
	})
	if err != nil {
		return Health{}, err
	}
	return a.settle(ctx)
}

// admit checks a new node, which may be halfway in already, and returns the primary that it is to follow.
func admit(survey *plan.Survey, n *plan.Node, role Role) (primary *plan.Node, err error) {
	primary = survey.Adopter(n.IP, survey.Node(n.ID))
	switch {
	case primary == nil:
		return nil, refusal("no primary with slots answers; name a member of the cluster first, and the new node second")
	case role.Of != "":
		if primary, err = survey.Find(role.Of); err == nil {
			primary, err = survey.PrimaryOf(primary.ID)
		}
		if err != nil {
			return nil, err
		}
	case !role.Replica:
		primary = nil
	}
	isStranger := func(e nodetable.Entry) bool {
		return !e.Flags.Has(nodetable.Myself|nodetable.Handshake) && survey.Node(e.ID) == nil
	}
	switch {
	case slices.ContainsFunc(n.Table.Entries, isStranger):
		return nil, refusal("%s is in another cluster", n)
	case primary != nil && primary.ID == n.ID:
		return nil, refusal("%s cannot be its own replica", n)
	case primary != nil && n.Primary == primary.ID:
	case n.Primary != "":
		return nil, refusal("%s is a replica in this cluster already", n)
	case n.Keys > 0 || n.Slots.Len() > 0:
		return nil, refusal("%s has keys or slots", n)
	case primary != nil && (n.Membership.Node == "") != (primary.Membership.Node == ""):
		return nil, refusal("%s and %s would share a shard, and only one has durability majority", n, primary)
	}
	return primary, nil
}

// copyFunctions gives a new primary the cluster's libraries, which nothing else spreads.
func (a *Admin) copyFunctions(ctx context.Context, from, to *plan.Node) error {
	replies, err := a.ask(ctx, from.Addr, command{"FUNCTION", "LIST"}, command{"FUNCTION", "DUMP"})
	// Redis 6 has no functions.
	if libraries, _ := replies[0].Slice(); len(libraries) == 0 {
		return nil
	}
	if err == nil {
		_, err = a.ask(ctx, to.Addr, command{"FUNCTION", "RESTORE", replies[1].Val(), "REPLACE"})
	}
	if err != nil {
		return fmt.Errorf("copying the cluster's functions: %w", err)
	}
	return nil
}

// meet introduces a node to each of the others, which is quicker than gossip.
func (a *Admin) meet(ctx context.Context, n *plan.Node, others []*plan.Node) error {
	var commands []command
	for _, other := range others {
		if other.ID == n.ID || other.Silent() {
			continue
		}
		ip := other.IP
		if ip == "" { // A node that is alone does not know it.
			found, err := a.newcomer(ctx, other.Addr)
			if err != nil {
				return err
			}
			ip = found.IP
		}
		commands = append(commands, command{"CLUSTER", "MEET", ip, int(other.Port), int(other.BusPort)})
	}
	return a.order(ctx, n, commands...)
}

// follow makes a node that has no slots a replica in the shard of another.
func (a *Admin) follow(ctx context.Context, n *plan.Node, shard nodetable.ID) error {
	return a.reconcile(ctx, func(survey *plan.Survey) error {
		now, err := a.inspect(ctx, n.Addr)
		if err != nil {
			return err
		}
		// The survey leaves out a node that nobody has met yet.
		if survey.Node(shard) == nil {
			return fmt.Errorf("%s has yet to meet %s", n, shard)
		}
		primary, err := survey.PrimaryOf(shard)
		switch group := now.Membership.Group; {
		case err != nil:
			return err
		case now.Primary == primary.ID || now.ID == primary.ID:
			return nil
		case now.Slots.Len() > 0:
			return refusal("%s has slots", n)
		case group != "" && group != primary.Membership.Group:
			// A member of another group follows nobody else until it has left that.
			if err := a.order(ctx, n, command{"CLUSTER", "RESET", "SOFT"}); err != nil {
				return err
			}
			fallthrough
		case len(now.Table.Entries) == 1:
			if err := a.meet(ctx, n, survey.Nodes); err != nil {
				return err
			}
		}
		return a.order(ctx, n, command{"CLUSTER", "REPLICATE", string(primary.ID)})
	})
}
