package clusteradmin

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/slot"
)

// findStrays fills in the Strays and Hidden of each primary. When both ends of a
// move have failed over, such keys are the only trace of it on stock nodes.
func (a *Admin) findStrays(ctx context.Context, survey *plan.Survey) error {
	var running errgroup.Group
	running.SetLimit(maxParallelNodes)
	for _, n := range survey.Primaries() {
		// Under majority durability no failover loses a mark.
		if n.Keys > 0 && n.Membership.Node == "" {
			running.Go(func() error { return a.countAll(ctx, n) })
		}
	}
	return running.Wait()
}

// countAll compares the counts by slot with the whole, at one instant.
func (a *Admin) countAll(ctx context.Context, n *plan.Node) error {
	all := slices.Collect(slot.SetOf(slot.Range{Last: slot.Count - 1}).All())
	replies, err := a.transact(ctx, n, append(each(all, "COUNTKEYSINSLOT"), command{"INFO", "keyspace"}))
	if err != nil {
		return err
	}
	info, _ := replies[slot.Count].(string)
	_, _ = fmt.Sscanf(parseFields(info)["db0"], "keys=%d", &n.Hidden) // An empty database has no line.
	for _, s := range all {
		count, _ := replies[s].(int64)
		if n.Hidden -= count; count > 0 && !n.Slots.Has(s) {
			n.Strays.Add(s)
		}
	}
	return nil
}

// uncoverStrays finds the slots of hidden keys. Recent Redis counts only the
// slots that a node owns or imports, so each is imported for an instant.
func (a *Admin) uncoverStrays(ctx context.Context, survey *plan.Survey) error {
	open := survey.Open()
	for _, n := range survey.Primaries() {
		for _, owner := range survey.Primaries() {
			if n.Hidden <= 0 || owner == n {
				continue
			}
			var slots []slot.Slot
			for s := range owner.Slots.Without(open) {
				if !n.Slots.Has(s) {
					slots = append(slots, s)
				}
			}
			replies, err := a.transact(ctx, n, slices.Concat(
				each(slots, "SETSLOT", "IMPORTING", string(owner.ID)), each(slots, "COUNTKEYSINSLOT"), each(slots, "SETSLOT", "STABLE")))
			if err != nil {
				return err
			}
			for i, s := range slots {
				if count, _ := replies[len(slots)+i].(int64); count > 0 {
					n.Strays.Add(s)
				}
			}
		}
	}
	return nil
}

// transact returns one reply for each command.
func (a *Admin) transact(ctx context.Context, n *plan.Node, commands []command) ([]any, error) {
	replies, err := a.ask(ctx, n.Addr, slices.Concat([]command{{"MULTI"}}, commands, []command{{"EXEC"}})...)
	if err != nil {
		return nil, err
	}
	results, _ := replies[len(replies)-1].Slice()
	if len(results) != len(commands) {
		return nil, fmt.Errorf("%s gave %d replies to %d commands", n, len(results), len(commands))
	}
	for _, result := range results {
		if err, failed := result.(error); failed {
			return nil, a.links.explain(n.Addr, err)
		}
	}
	return results, nil
}
