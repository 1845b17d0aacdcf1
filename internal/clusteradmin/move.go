package clusteradmin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/slot"
)

// Slots move in batches, which share their round trips and the nodes' syncs. Clients of an
// open slot pay a redirection, so a batch has several slots only while they have few keys.
const (
	batchSlots = 64
	batchKeys  = 2000
	// migrateKeys go in one MIGRATE, for which a stock node serves nobody else.
	migrateKeys = 100
	// maxStallDoublings bounds how far the time for a MIGRATE grows, in case its keys are just large.
	maxStallDoublings = 4
)

// Moved is the outcome of a command that moves slots.
type Moved struct {
	// Resumed slots were found open. They count in Slots too.
	Resumed int `json:"resumed_slots"`
	Slots   int `json:"moved_slots"`
	// Keys may miss some that moved just as a node failed.
	Keys int `json:"moved_keys"`
}

// String is for a terminal.
func (m Moved) String() string {
	if m.Slots == 0 {
		return "No slot had to move.\n"
	}
	return fmt.Sprintf("Moved %d slots and %d keys.\n", m.Slots, m.Keys)
}

// Resume finishes the moves that are under way.
func (a *Admin) Resume(ctx context.Context) (moved Moved, err error) {
	err = a.run(ctx, func(*plan.Survey) error { return a.resume(ctx, &moved) })
	return moved, err
}

// Move finishes the moves that are under way, and then moves slots to the shard
// of a node, which is named by its address or its ID.
func (a *Admin) Move(ctx context.Context, slots *slot.Set, to string) (moved Moved, err error) {
	err = a.run(ctx, func(first *plan.Survey) error {
		target, err := first.Find(to)
		if err == nil {
			err = a.resume(ctx, &moved)
		}
		if err != nil {
			return err
		}
		return a.carryOut(ctx, []plan.Move{{Slots: *slots, To: target.ID}}, &moved)
	})
	return moved, err
}

func (a *Admin) resume(ctx context.Context, moved *Moved) error {
	var moves []plan.Move
	err := a.reconcile(ctx, func(survey *plan.Survey) (err error) {
		if err = a.findStrays(ctx, survey); err == nil {
			err = a.uncoverStrays(ctx, survey)
		}
		if err != nil {
			return err
		}
		// A primary that is away may have a slot open. One that nobody owns may be about to be adopted.
		if moves, err = survey.Unfinished(); err == nil && len(moves) == 0 {
			err = survey.Covered()
		}
		return err
	})
	if err != nil || len(moves) == 0 {
		return err
	}
	moved.Resumed = countSlots(moves)
	a.note("Finishing an earlier move; open slots: %d", moved.Resumed)
	return a.carryOut(ctx, moves, moved)
}

func countSlots(moves []plan.Move) (count int) {
	for _, move := range moves {
		count += move.Slots.Len()
	}
	return count
}

// job is a set of moves in progress.
type job struct {
	*Admin
	moved   *Moved
	arrived slot.Set
	total   int
}

// carryOut makes the moves, and waits for the nodes to agree on them. A node
// that had missed one could undo it, once the old owner's epoch rises again.
func (a *Admin) carryOut(ctx context.Context, moves []plan.Move, moved *Moved) error {
	if len(moves) == 0 {
		return nil
	}
	j := &job{Admin: a, moved: moved, total: countSlots(moves)}
	a.options.Progress.Moved(0, j.total)
	return a.reconcile(ctx, func(survey *plan.Survey) error {
		var steps []plan.Step
		for _, move := range moves {
			more, err := survey.Steps(move)
			if err != nil {
				return err
			}
			steps = append(steps, more...)
		}
		for _, step := range steps {
			if slots := step.Misplaced(); len(slots) > 0 {
				if err := j.assign(ctx, step.Target, step.Source, slots); err != nil {
					return err
				}
			}
		}
		for _, step := range steps {
			if err := j.perform(ctx, step); err != nil {
				return err
			}
		}
		if len(steps) > 0 {
			return errAgain
		}
		for _, move := range moves {
			j.count(slices.Collect(move.Slots.All()))
		}
		return survey.Agreed()
	})
}

// count notes slots as arrived. Only the first time counts as progress.
func (j *job) count(slots []slot.Slot) {
	before := j.arrived.Len()
	for _, s := range slots {
		j.arrived.Add(s)
	}
	if now := j.arrived.Len(); now > before {
		j.moved.Slots += now - before
		j.progressAt = time.Now()
		j.options.Progress.Moved(now, j.total)
	}
}

func (j *job) perform(ctx context.Context, step plan.Step) error {
	source, target := step.Source, step.Target
	for left := step.Slots; len(left) > 0; {
		slots := left[:min(len(left), batchSlots)]
		var err error
		switch step.Stage {
		case plan.Transfer:
			if slots, err = j.fewKeys(ctx, source, slots); err == nil {
				err = j.transfer(ctx, source, target, slots)
			}
		case plan.Adopt:
			// Only the end of an import raises the epoch.
			if err = j.order(ctx, target, each(slots, "SETSLOT", "IMPORTING", string(source.ID))...); err == nil {
				err = j.assign(ctx, target, target, slots)
			}
		case plan.Release:
			err = j.release(ctx, source, target, slots)
		case plan.Close:
			err = j.order(ctx, target, each(slots, "SETSLOT", "STABLE")...)
		}
		if err != nil {
			return err
		}
		left = left[len(slots):]
	}
	return nil
}

func (j *job) assign(ctx context.Context, on, owner *plan.Node, slots []slot.Slot) error {
	return j.order(ctx, on, each(slots, "SETSLOT", "NODE", string(owner.ID))...)
}

// fewKeys returns as many of the first slots as make a batch.
func (j *job) fewKeys(ctx context.Context, source *plan.Node, slots []slot.Slot) ([]slot.Slot, error) {
	counts, err := j.countKeys(ctx, source, slots)
	var keys int64
	for i, count := range counts {
		if keys += count; keys > batchKeys {
			return slots[:max(i, 1)], err
		}
	}
	return slots, err
}

// transfer opens and closes on the target first, so that a client that the source sends there is not sent back.
func (j *job) transfer(ctx context.Context, source, target *plan.Node, slots []slot.Slot) error {
	if err := j.order(ctx, target, each(slots, "SETSLOT", "IMPORTING", string(source.ID))...); err != nil {
		return err
	}
	if err := j.order(ctx, source, each(slots, "SETSLOT", "MIGRATING", string(target.ID))...); err != nil {
		return err
	}
	// While the source owns the slot, its copy of a key is the one that clients
	// see. The target's is left from a MIGRATE whose reply was lost.
	if err := j.empty(ctx, source, target, slots, "REPLACE"); err != nil {
		return err
	}
	sourceNow, err := j.reread(ctx, source)
	if err != nil {
		return err
	}
	targetNow, err := j.reread(ctx, target)
	if err == nil {
		err = plan.MayTake(sourceNow, targetNow, slots)
	}
	if err == nil {
		err = j.assign(ctx, target, target, slots)
	}
	if err != nil {
		return err
	}
	j.count(slots)
	// This fails if gossip came first and made a replica of a source that has no slot left. The next survey sees that.
	return j.assign(ctx, source, target, slots)
}

// release sends on any keys that are left, in case another tool had the target take the slots too early.
func (j *job) release(ctx context.Context, source, target *plan.Node, slots []slot.Slot) error {
	err := j.empty(ctx, source, target, slots)
	if err == nil {
		err = j.assign(ctx, source, target, slots)
	}
	if err != nil {
		return err
	}
	return j.order(ctx, source, each(slots, "SETSLOT", "STABLE")...)
}

func (j *job) empty(ctx context.Context, source, target *plan.Node, slots []slot.Slot, options ...any) (err error) {
	for len(slots) > 0 && err == nil {
		slots, err = j.migrateSome(ctx, source, target, slots, options)
	}
	return err
}

func (j *job) reread(ctx context.Context, n *plan.Node) (*plan.Node, error) {
	replies, err := j.ask(ctx, n.Addr, command{"CLUSTER", "NODES"})
	if err != nil {
		return nil, err
	}
	text, _ := replies[0].Text()
	table, err := parseTable(n.Addr, text)
	if err != nil {
		return nil, err
	}
	return plan.NewNode(n.Addr, plan.Report{Table: table}), nil
}

// migrateSome moves some keys of each slot, and returns the slots that were not yet empty.
func (j *job) migrateSome(ctx context.Context, source, target *plan.Node, slots []slot.Slot, options command) (left []slot.Slot, err error) {
	replies, err := j.ask(ctx, source.Addr, each(slots, "GETKEYSINSLOT", migrateKeys)...)
	if err != nil {
		return nil, err
	}
	for i, reply := range replies {
		keys, err := reply.Slice()
		if err == nil && len(keys) > 0 {
			left, err = append(left, slots[i]), j.migrate(ctx, source, target, keys, options)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(left) > 0 && time.Since(j.progressAt) > j.options.Patience {
		return nil, fmt.Errorf("%s lists keys in slot %d that it does not move", source, left[0])
	}
	return left, nil
}

func (j *job) migrate(ctx context.Context, source, target *plan.Node, keys []any, options command) error {
	listed := source.Listed(target.ID)
	if listed == nil {
		return errors.New(source.String() + " does not know " + target.String())
	}
	timeout := j.options.RequestTimeout << min(j.stalls, maxStallDoublings)
	words := command{"MIGRATE", listed.IP, int(listed.Port), "", 0, timeout.Milliseconds()}
	if login := j.options.Login; login.User != "" {
		words = append(words, "AUTH2", login.User, string(login.Password))
	} else if login.Password != "" {
		words = append(words, "AUTH", string(login.Password))
	}
	began := time.Now()
	replies, err := j.links.exchange(ctx, source.Addr, 2*timeout, slices.Concat(words, options, command{"KEYS"}, keys))
	switch {
	case err != nil && time.Since(began) >= timeout:
		j.stalls++
	case err == nil && replies[0].Val() == "OK":
		j.stalls, j.progressAt = 0, time.Now()
		j.moved.Keys += len(keys)
	}
	return err
}
