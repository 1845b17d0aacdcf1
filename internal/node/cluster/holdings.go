package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// reclaimPeriod bounds the epochs that two shards use up if an operator has given both one slot.
const reclaimPeriod = 250 * time.Millisecond

// Move is an open slot.
type Move struct {
	Importing bool
	// Peer is the other shard's primary, and Shard lets its successor be found.
	Peer  nodetable.ID
	Shard nodetable.ShardID
}

// Holdings is what a shard's next primary must know of its slots.
type Holdings struct {
	// Owned is nil unless the shard is a group with majority durability.
	Owned *slot.Set
	Moves map[slot.Slot]Move
}

type holdings struct {
	moves map[slot.Slot]Move
	// imported has when each import ended. It is kept for a while: a replica of the
	// source that has not heard may still win the slot back, and so may this node's own not know.
	imported map[slot.Slot]model.Time
	// held has the slots that the group's log owns, while this node leads the group.
	held *slot.Set
	// changed says that Holdings has yet to return the latest, and unclaimed that held may have slots which the table does not.
	changed, unclaimed bool
	reclaimedAt        model.Time
}

// Move returns how a slot is open, if it is. It needs no Observe.
func (m *Machine) Move(s slot.Slot) (Move, bool) {
	if len(m.holdings.moves) == 0 {
		return Move{}, false
	}
	move, open := m.holdings.moves[s]
	return move, open && (!move.Importing || m.owners[s] != m.self) && m.self.Is(nodetable.Primary)
}

// Holdings returns what the shard's stream must have, if that has changed since the last call. It is valid until the next input.
func (m *Machine) Holdings() (_ Holdings, changed bool) {
	h := &m.holdings
	changed, h.changed = h.changed, false
	if changed {
		m.local.Committed = false
	}
	return Holdings{h.held, h.moves}, changed
}

// Inherit gives a replica that has just become the primary the open slots of its stream.
func (m *Machine) Inherit(moves map[slot.Slot]Move) {
	h := &m.holdings
	h.moves, h.imported, h.changed = map[slot.Slot]Move{}, nil, true
	for s, move := range moves {
		if move.Importing != (m.owners[s] == m.self) {
			h.moves[s] = move
		}
	}
	m.touch(saveFirst)
}

// Lead reports that this node leads its group, whose log has these holdings. The log of a new group takes the node's own.
func (m *Machine) Lead(log Holdings) {
	h := &m.holdings
	h.held, h.changed, h.unclaimed = new(*m.self.Head().Slots()), true, true
	if log.Owned != nil {
		h.held = new(*log.Owned)
	}
	if log.Owned != nil || m.self.Primary != nil {
		h.moves, h.imported = maps.Clone(log.Moves), nil
		maps.DeleteFunc(h.moves, func(s slot.Slot, move Move) bool { return move.Importing && h.held.Has(s) })
	}
	for s := range m.self.Slots().Without(h.held) {
		m.assign(s, nil)
	}
	m.touch(saveSoon)
}

// StopLeading reports that this node no longer leads its group.
func (m *Machine) StopLeading() {
	h := &m.holdings
	if h.held, h.changed, h.unclaimed = nil, true, false; !m.self.Is(nodetable.Primary) {
		h.moves = nil
	}
	m.out.Rerouted = true
	m.touch(saveSoon)
}

// AwaitsCommit reports whether Step has work to do once Local changes. It needs no Observe.
func (m *Machine) AwaitsCommit() bool { return m.holdings.unclaimed || m.manual.paused }

func (m *Machine) openMove(s slot.Slot, importing bool, peer *Node) {
	h := &m.holdings
	if h.moves == nil {
		h.moves = map[slot.Slot]Move{}
	}
	delete(h.imported, s)
	h.moves[s], h.changed = Move{importing, peer.ID, peer.Shard}, true
	m.touch(saveFirst)
}

func (m *Machine) closeMove(s slot.Slot) {
	h := &m.holdings
	if _, open := h.moves[s]; open {
		delete(h.moves, s)
		delete(h.imported, s)
		h.changed, m.out.Rerouted = true, true
		m.touch(saveSoon)
	}
}

// take makes a slot this node's. A group's leader claims it only once its log has committed that.
func (m *Machine) take(s slot.Slot) {
	h := &m.holdings
	if h.moves[s].Importing {
		if h.imported == nil {
			h.imported = map[slot.Slot]model.Time{}
		}
		h.imported[s] = m.now
	}
	if h.held == nil {
		m.assign(s, m.self)
		return
	}
	h.held.Add(s)
	h.changed, h.unclaimed, h.reclaimedAt = true, true, 0
}

// give assigns a slot to another node, or to none, on an operator's word.
func (m *Machine) give(s slot.Slot, to *Node) {
	h := &m.holdings
	if _, imported := h.imported[s]; imported {
		m.closeMove(s)
	}
	if h.held != nil && h.held.Has(s) {
		h.held.Remove(s)
		h.changed = true
	}
	m.assign(s, to)
	m.touch(saveFirst)
}

// lose follows another shard's winning claim to a slot of this node.
func (m *Machine) lose(s slot.Slot, to *Node) {
	h := &m.holdings
	move, open := h.moves[s]
	switch {
	case h.held != nil:
		h.unclaimed = true
	case open && move.Importing:
		m.openMove(s, true, to) // The keys stay, and the move can be ended again.
	default:
		m.noteLost(s)
	}
}

// claimHeld makes the table agree with the group's log.
func (m *Machine) claimHeld(alarm *model.Alarm) {
	h := &m.holdings
	if !h.unclaimed || h.changed || !m.self.Is(nodetable.Primary) || !m.local.Committed || !m.local.Confirmed {
		return
	}
	if h.reclaimedAt != 0 && !alarm.Due(h.reclaimedAt.Add(reclaimPeriod)) {
		return
	}
	h.unclaimed = false
	claimed, contested, reclaimed := false, false, false
	for s := range h.held.Without(m.self.Slots()) {
		owner := m.owners[s]
		if m.seemsTaken(s) {
			continue
		}
		claimed, contested = true, contested || owner != nil || h.moves[s].Importing
		reclaimed = reclaimed || owner != nil && !h.moves[s].Importing
		m.assign(s, m.self)
	}
	if contested {
		h.reclaimedAt = m.now
		m.BumpEpoch()
	}
	if reclaimed {
		m.emit(Reclaimed, m.self)
	}
	if claimed {
		m.announce()
	}
}

// seemsTaken reports whether another shard claims a slot that this group is migrating.
//
// The group then does not contest it, but keeps it in its log until an operator
// ends the move: the claim may date from before the slot came here.
func (m *Machine) seemsTaken(s slot.Slot) bool {
	move, open := m.holdings.moves[s]
	owner := m.owners[s]
	return open && !move.Importing && owner != nil && owner.Shard != m.self.Shard && !m.disowned.Has(s) && m.PrimaryOf(owner.Shard) == owner
}

func (m *Machine) importsAny() bool {
	for s, move := range m.holdings.moves {
		if move.Importing && m.owners[s] != m.self {
			return true
		}
	}
	return false
}

func (m *Machine) expireImports() {
	for s, at := range m.holdings.imported {
		if m.owners[s] == m.self && (m.since(at) > 2*m.config.NodeTimeout || m.holdings.held != nil) {
			m.closeMove(s)
		}
	}
}

// reviewMoves points each open slot at its other shard's present primary, and notices a claim that has been withdrawn.
func (m *Machine) reviewMoves() {
	h := &m.holdings
	for s, move := range h.moves {
		if h.held != nil && h.held.Has(s) && m.owners[s] != m.self && !m.seemsTaken(s) {
			h.unclaimed = true
		}
		peer, next := m.Find(move.Peer), move
		if peer != nil && peer.Is(nodetable.Primary) {
			next.Shard = peer.Shard
		}
		if peer == nil || !peer.votes() || peer.Is(failing) {
			if head := m.PrimaryOf(next.Shard); head != nil && head != m.self {
				next.Peer = head.ID
			}
		}
		if next != move {
			h.moves[s], h.changed, m.unsaved = next, true, max(m.unsaved, saveSoon)
		}
	}
}

// PrimaryOf returns a shard's latest primary, or nil.
func (m *Machine) PrimaryOf(shard nodetable.ShardID) (head *Node) {
	for _, n := range m.nodes {
		if n.Shard == shard && n.Is(nodetable.Primary) && (head == nil || n.epoch > head.epoch) {
			head = n
		}
	}
	return head
}

// abandonMovesWith closes the slots that are open to a forgotten node, unless its shard lives on.
func (m *Machine) abandonMovesWith(n *Node) {
	if slices.ContainsFunc(m.nodes, func(other *Node) bool { return other.Shard == n.Shard }) {
		return
	}
	for s, move := range m.holdings.moves {
		if move.Peer == n.ID {
			m.closeMove(s)
		}
	}
}
