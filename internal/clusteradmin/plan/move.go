package plan

import (
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// Stage is how far the move of a slot has come.
type Stage int

// The stages.
const (
	// Transfer: the source owns the slot. It is opened on both, emptied, taken and released.
	Transfer Stage = iota
	// Adopt: all agree that the slot is the target shard's, whose primary failed
	// over before it heard so. Source is just some other primary.
	Adopt
	// Release: the target has taken the slot, and the source still claims it or has it open.
	Release
	// Close: the target owns the slot and still has it open. It is also the Source.
	Close
)

// Step is the work that is left on some slots.
type Step struct {
	Stage          Stage
	Source, Target *Node
	Slots          []slot.Slot
}

// Misplaced returns the slots that the target imports and credits to another node than their source. A stock
// node ignores gossip about those, so after the source's failover it would take the cluster for down.
func (s Step) Misplaced() (slots []slot.Slot) {
	listed := s.Target.Listed(s.Source.ID)
	if s.Stage != Transfer || listed == nil {
		return nil
	}
	credited := slot.SetOf(listed.Slots...)
	for _, moving := range s.Slots {
		if mark, _ := s.Target.mark(moving); mark.Importing && !credited.Has(moving) {
			slots = append(slots, moving)
		}
	}
	return slots
}

func (n *Node) mark(on slot.Slot) (nodetable.OpenSlot, bool) {
	if i := slices.IndexFunc(n.Open, func(open nodetable.OpenSlot) bool { return open.Slot == on }); i >= 0 {
		return n.Open[i], true
	}
	return nodetable.OpenSlot{}, false
}

// Open returns the slots that have started to move. A failover of a stock node
// loses its marks, so keys on a node that does not own them count as one too.
func (s *Survey) Open() *slot.Set {
	var open slot.Set
	for _, n := range s.primaries {
		for _, mark := range n.Open {
			open.Add(mark.Slot)
		}
		for stray := range n.Strays.All() {
			open.Add(stray)
		}
	}
	return &open
}

// Unfinished returns the moves that close every open slot.
func (s *Survey) Unfinished() (moves []Move, err error) {
	for open := range s.Open().All() {
		to, err := s.destination(open)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(moves, func(m Move) bool { return m.To == to.ID })
		if i < 0 {
			i, moves = len(moves), append(moves, Move{To: to.ID})
		}
		moves[i].Slots.Add(open)
	}
	return moves, nil
}

// destination returns where an open slot is going, which is its owner if only marks are left.
func (s *Survey) destination(of slot.Slot) (*Node, error) {
	owner := s.owner(of)
	var found *Node
	for _, n := range s.primaries {
		mark, marked := n.mark(of)
		to := n
		switch {
		case marked && !mark.Importing && (n == owner || owner == nil) && s.Node(mark.Peer) != nil:
			var err error
			if to, err = s.PrimaryOf(mark.Peer); err != nil {
				return nil, fmt.Errorf("slot %d is on its way to another shard: %w", of, err)
			}
		case marked && mark.Importing:
		case marked || !n.Strays.Has(of):
			continue
		}
		if to != owner && found != nil && found != to {
			return nil, conflict("slot %d is on its way to both %s and %s; run CLUSTER SETSLOT %[1]d STABLE on one that has none of its keys", of, found, to)
		}
		if to != owner {
			found = to
		}
	}
	switch {
	case found != nil:
		return found, nil
	case owner == nil:
		return nil, fmt.Errorf("no primary that answers owns slot %d", of)
	}
	return owner, nil
}

// Steps returns what is left of a move, which is nothing once it is done.
func (s *Survey) Steps(move Move) (steps []Step, err error) {
	target, err := s.PrimaryOf(move.To)
	if err != nil {
		return nil, err
	}
	open := s.Open()
	for moving := range move.Slots.All() {
		if open.Has(moving) {
			to, err := s.destination(moving)
			if err != nil {
				return nil, err
			}
			if to != target && to != s.owner(moving) {
				return nil, conflict("slot %d is on its way to %s, not %s; is another tool at work?", moving, to, target)
			}
		}
		stage, source, err := s.stage(moving, target)
		if err != nil {
			return nil, err
		}
		if source == nil {
			continue
		}
		i := slices.IndexFunc(steps, func(step Step) bool { return step.Stage == stage && step.Source == source })
		if i < 0 {
			i, steps = len(steps), append(steps, Step{Stage: stage, Source: source, Target: target})
		}
		steps[i].Slots = append(steps[i].Slots, moving)
	}
	return steps, nil
}

// stage returns no source for a slot that has arrived.
func (s *Survey) stage(of slot.Slot, target *Node) (Stage, *Node, error) {
	owner := s.owner(of)
	switch {
	case owner == nil:
		other, err := s.mayAdopt(of, target)
		return Adopt, other, err
	case !target.Slots.Has(of) && owner.OtherDatabases:
		return 0, nil, conflict("%s has keys outside database 0, which a move would leave behind", owner)
	case !target.Slots.Has(of):
		return Transfer, owner, nil
	}
	for _, n := range s.primaries {
		_, marked := n.mark(of)
		switch {
		case n == target:
		case n == owner && !marked:
			return 0, nil, fmt.Errorf("%s and %s both claim slot %d", owner, target, of)
		case marked || n.Slots.Has(of):
			return Release, n, nil
		}
	}
	if _, marked := target.mark(of); marked {
		return Close, target, nil
	}
	return 0, nil, nil
}

// mayAdopt guards against taking a slot from a shard that is between two primaries, which would then drop its keys.
func (s *Survey) mayAdopt(orphan slot.Slot, target *Node) (other *Node, err error) {
	_, meant := target.mark(orphan)
	for _, n := range s.Nodes {
		if mark, marked := n.mark(orphan); marked && !mark.Importing && n.Membership.Leading {
			return nil, fmt.Errorf("%s has yet to claim slot %d, which its group still holds", n, orphan)
		}
		for _, e := range n.Table.Entries {
			if !slices.ContainsFunc(e.Slots, func(r slot.Range) bool { return r.First <= orphan && orphan <= r.Last }) {
				continue
			}
			primary, err := s.PrimaryOf(e.ID)
			if err != nil {
				return nil, err
			}
			if meant = primary == target; !meant {
				return nil, fmt.Errorf("%s gives slot %d to %s, which does not claim it", n, orphan, primary)
			}
		}
	}
	i := slices.IndexFunc(s.primaries, func(n *Node) bool { return n != target })
	if !meant || i < 0 {
		return nil, fmt.Errorf("slot %d has no owner", orphan)
	}
	return s.primaries[i], nil
}

// MayTake checks that a target can take slots from a source that has just been
// found empty. Both must have been asked since.
//
// Without its mark, the source may have let in a new key. And the target raises
// its epoch only above those that it knows: if the source's were higher, the
// source would win the slots back, and the target would drop their keys.
func MayTake(source, target *Node, slots []slot.Slot) error {
	for _, s := range slots {
		if mark, marked := source.mark(s); !source.IsPrimary() || !source.Slots.Has(s) || !marked || mark.Importing || mark.Peer != target.ID {
			return fmt.Errorf("%s no longer has slot %d open for %s", source, s, target)
		}
		if mark, marked := target.mark(s); !target.IsPrimary() || !marked || !mark.Importing {
			return fmt.Errorf("%s no longer has slot %d open", target, s)
		}
	}
	if known := target.Listed(source.ID); known == nil || known.ConfigEpoch < source.ConfigEpoch {
		return fmt.Errorf("%s has yet to hear the epoch of %s", target, source)
	}
	if target.ConfigEpoch == source.ConfigEpoch && source.ConfigEpoch != 0 {
		return fmt.Errorf("%s and %s have the same epoch", target, source)
	}
	return nil
}
