package clustersim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// operator is the work that somebody has begun on the cluster.
type operator struct {
	// moved has every slot that has been given an order.
	moved     []slot.Slot
	move      *move
	joining   []*host
	forgotten []*host
}

// move is one slot on its way between two shards, in the steps that the tools take.
type move struct {
	slot           slot.Slot
	source, target nodetable.ShardID
	step           int
	// asked is the leader whose answer waits for the commit of entry.
	asked *host
	entry *entry
}

// The steps.
const (
	markImporting = iota
	markMigrating
	assignOnTarget
	assignOnSource
	assignOnOthers
	moveSteps
)

// order runs a command on a host.
func (h *host) order(what string, command func() error) (err error) {
	h.input(func() { err = command() })
	if err == nil {
		h.world.note(what, h)
	}
	return err
}

// primaryOf returns the node that takes orders for a shard, or nil.
func (w *world) primaryOf(shard nodetable.ShardID) (found *host) {
	for _, h := range w.hosts {
		if h.isPrimary() && h.Myself().Shard == shard && (h.group == nil || h.term != 0) && (found == nil || h.Myself().Epoch() > found.Myself().Epoch()) {
			found = h
		}
	}
	return found
}

func (w *world) startMove(s slot.Slot, source, target *host) {
	w.logf("slot %d is to move from %v to %v", s, source, target)
	if w.move = (&move{slot: s, source: source.Myself().Shard, target: target.Myself().Shard}); !slices.Contains(w.moved, s) {
		w.moved = append(w.moved, s)
	}
}

// advanceMove takes the next step if it can. A step that fails makes the move start again.
func (w *world) advanceMove() {
	m := w.move
	if m == nil {
		return
	}
	if h := m.asked; h != nil {
		switch {
		case h.term != m.entry.at.Epoch:
			m.asked, m.step = nil, markImporting
		case h.committed >= m.entry.at.Offset:
			m.asked = nil
		}
		return
	}
	if m.step == moveSteps {
		w.note("finish a move")
		w.move = nil
		return
	}
	source, target := w.primaryOf(m.source), w.primaryOf(m.target)
	if target == nil || source == nil && m.step < assignOnSource {
		return
	}
	h, err := m.take(source, target)
	if m.step++; err != nil {
		m.step = markImporting
	} else if h != nil && h.group != nil {
		h.append(h.last.log) // A reply waits for a commit that follows the command.
		m.asked, m.entry = h, h.last
	}
}

func (m *move) take(source, target *host) (*host, error) {
	assignOn := func(h *host) (*host, error) {
		return h, h.order("SETSLOT NODE", func() error { return h.Assign(m.slot, target.id, false) })
	}
	switch {
	case m.step < assignOnTarget && target.Holds(m.slot):
		return target, nil
	case m.step == markImporting:
		return target, target.order("SETSLOT IMPORTING", func() error { return target.Open(m.slot, true, source.id) })
	case m.step == markMigrating:
		return source, source.order("SETSLOT MIGRATING", func() error { return source.Open(m.slot, false, target.id) })
	case m.step == assignOnTarget:
		return assignOn(target)
	case m.step == assignOnSource && source != nil:
		return assignOn(source)
	case m.step == assignOnSource && target.group != nil:
		return nil, errors.New("the source has no leader")
	case m.step == assignOnOthers:
		for _, h := range target.world.hosts {
			if h != source && h != target && h.isPrimary() && (h.group == nil || h.term != 0) && h.world.chance(0.5) {
				_, _ = assignOn(h) // The bus tells those that refuse, or are left out.
			}
		}
	}
	return nil, nil
}

// join starts a new node, which the operator goes on introducing until all know it.
func (w *world) join() *host {
	h := w.addHost()
	h.boot(nodetable.Table{})
	w.joining = append(w.joining, h)
	w.introduce(h)
	return h
}

func (w *world) introduce(h *host) {
	member := w.pick(func(other *host) bool { return other.awake() && !slices.Contains(w.joining, other) })
	if member != nil && h.awake() && (member.Find(h.id) == nil || h.Find(member.id) == nil) {
		_ = h.order("MEET", func() error { return h.Meet(member.endpoint()) })
	}
}

// forget tells a host to forget another, if it knows it.
func (h *host) forget(other *host) {
	if h.awake() && h.Find(other.id) != nil {
		_ = h.order("FORGET", func() error { return h.Forget(other.id) }) // It is repeated if it is refused.
	}
}

// chores does what is left of the operator's work, and returns an error while there is any.
func (w *world) chores() (left error) {
	for _, h := range w.joining {
		w.introduce(h)
	}
	for _, gone := range w.forgotten {
		for _, h := range w.hosts {
			if h.forget(gone); h.up() && h.Find(gone.id) != nil {
				left = fmt.Errorf("%v cannot forget %v", h, gone)
			}
		}
	}
	if w.advanceMove(); !w.durable && w.rolesAmiss() == nil {
		w.repair()
	}
	if w.move != nil {
		left = fmt.Errorf("the move of slot %d stays at step %d", w.move.slot, w.move.step)
	}
	return left
}

// repair deals with what async shards can forget in a failover.
func (w *world) repair() {
	if m := w.move; m != nil {
		source, target := w.primaryOf(m.source), w.primaryOf(m.target)
		if target == nil || !target.Holds(m.slot) && (source == nil || !source.Holds(m.slot)) || source == nil && m.step < assignOnSource {
			w.note("give up a move")
			w.move = nil
		}
		return
	}
	for _, s := range w.moved {
		if w.pick(func(h *host) bool { return h.isPrimary() && h.Holds(s) }) == nil {
			h := w.pick((*host).isVoter)
			_ = h.order("repair", func() error {
				defer h.BumpEpoch()
				return h.Assign(s, h.id, false)
			})
		}
	}
}
