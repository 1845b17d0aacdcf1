package cluster

import (
	"fmt"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// Refusal is why an operator's command may not run, in the words that Redis's tools expect.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, s slot.Slot) error { return Refusal(fmt.Sprintf(format, s)) }

func unknownNode(id nodetable.ID) error { return Refusal("Unknown node " + id) }

const (
	errTargetIsReplica Refusal = "Target node is not a master"
	// ErrNotPrimary refuses a change of slots on a replica.
	ErrNotPrimary Refusal = "Please use SETSLOT only with masters."
)

// Holds reports whether a slot is this node's, or will be once its group has committed that.
func (m *Machine) Holds(s slot.Slot) bool {
	if held := m.holdings.held; held != nil {
		return held.Has(s)
	}
	return m.owners[s] == m.self
}

// CanAdd returns why AddSlots must not be given a slot.
func (m *Machine) CanAdd(s slot.Slot) error {
	switch {
	case m.owners[s] != nil || m.Holds(s):
		return refuse("Slot %d is already busy", s)
	case !m.self.Is(nodetable.Primary):
		return refuse("Slot %d cannot be given to a replica", s)
	}
	return nil
}

// AddSlots takes slots that have no owner.
func (m *Machine) AddSlots(slots *slot.Set) {
	for s := range slots.All() {
		m.closeMove(s)
		m.take(s)
	}
	m.announce()
}

// CanDelete returns why DeleteSlots must not be given a slot.
func (m *Machine) CanDelete(s slot.Slot) error {
	if m.owners[s] == nil && !m.Holds(s) {
		return refuse("Slot %d is already unassigned", s)
	}
	return nil
}

// DeleteSlots makes this node forget who owns some slots.
func (m *Machine) DeleteSlots(slots *slot.Set) {
	for s := range slots.All() {
		if m.holdings.moves[s].Importing {
			m.closeMove(s)
		}
		m.give(s, nil)
	}
}

// Open starts to migrate a slot to a primary, or to import it from one.
func (m *Machine) Open(s slot.Slot, importing bool, id nodetable.ID) error {
	switch peer := m.Find(id); {
	case importing && m.Holds(s):
		return refuse("I'm already the owner of hash slot %d", s)
	case !importing && m.owners[s] != m.self:
		return refuse("I'm not the owner of hash slot %d", s)
	case peer == nil:
		return Refusal("I don't know about node " + id)
	case !peer.Is(nodetable.Primary):
		return errTargetIsReplica
	case peer == m.self:
		return refuse("Slot %d cannot move between a node and itself", s)
	default:
		m.openMove(s, importing, peer)
		return nil
	}
}

// Stabilise closes an open slot, and leaves its owner as it is.
func (m *Machine) Stabilise(s slot.Slot) {
	if m.holdings.held != nil && m.seemsTaken(s) {
		m.give(s, m.owners[s])
	}
	m.closeMove(s)
	m.touch(saveFirst)
}

// Assign ends a move, or overrules the table. hasKeys says whether this node has keys in the slot.
func (m *Machine) Assign(s slot.Slot, id nodetable.ID, hasKeys bool) error {
	self, to, wasMine := m.self, m.Find(id), m.owners[s] == m.self
	move, open := m.holdings.moves[s]
	switch {
	case !self.Is(nodetable.Primary) && (to == nil || m.owners[s] != to || to != self.Primary):
		return ErrNotPrimary
	case !self.Is(nodetable.Primary):
		return nil // It gave away its last slot, and heard of that first from the bus.
	case to == nil:
		return unknownNode(id)
	case !to.Is(nodetable.Primary):
		return errTargetIsReplica
	case to != self && hasKeys && (wasMine || m.Holds(s)):
		return refuse("Can't assign hashslot %d to a different node while I still hold keys for this hash slot.", s)
	}
	if open && !move.Importing && !hasKeys {
		m.closeMove(s)
	}
	if to != self {
		if m.give(s, to); wasMine && m.succeeds(to, self, true) {
			m.follow(to)
		}
		return nil
	}
	if m.take(s); move.Importing && !wasMine && m.holdings.held == nil {
		m.BumpEpoch()
		m.announce()
	}
	return nil
}

// Replicate makes this node follow a primary.
func (m *Machine) Replicate(id nodetable.ID) error {
	switch self, primary := m.self, m.Find(id); {
	case primary == nil:
		return unknownNode(id)
	case primary == self:
		return Refusal("Can't replicate myself")
	case primary.Is(nodetable.Replica):
		return Refusal("I can only replicate a master, not a replica.")
	case self.Is(nodetable.Primary) && (self.slotCount > 0 || m.local.HasKeys):
		return Refusal("To set a master the node must be empty and without assigned slots.")
	case primary == self.Primary:
		return nil
	case m.local.Member && primary.Shard != self.Shard:
		return Refusal("this node is a member of a group with majority durability, and cannot move to another shard; CLUSTER RESET leaves the group")
	default:
		m.follow(primary)
		return nil
	}
}

// MaxFirstEpoch leaves the epochs room to grow within what the bus accepts.
const MaxFirstEpoch = 1 << 61

// SetEpoch gives a new node its first config epoch.
func (m *Machine) SetEpoch(epoch model.Epoch) error {
	switch {
	case len(m.nodes) > 1:
		return Refusal("The user can assign a config epoch only when the node does not know any other node.")
	case m.self.epoch != 0:
		return Refusal("Node config epoch is already non-zero")
	}
	m.self.epoch, m.currentEpoch = epoch, max(m.currentEpoch, epoch)
	m.touch(saveFirst)
	return nil
}

// Adopt accounts for a slot in which a primary that has just started has keys: it takes one that has no owner, and imports another's.
func (m *Machine) Adopt(s slot.Slot) {
	_, open := m.holdings.moves[s]
	switch owner := m.owners[s]; {
	case !m.self.Is(nodetable.Primary) || owner == m.self || open:
	case owner == nil:
		m.take(s)
	default:
		m.openMove(s, true, owner)
	}
}
