package cluster

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// Start resumes from a saved table. An empty one makes a new node.
func Start(now model.Time, config Config, table nodetable.Table, random *rand.Rand) (*Machine, error) {
	m := &Machine{
		now: now, random: random, byID: map[nodetable.ID]*Node{}, banned: map[nodetable.ID]model.Time{}, links: map[LinkID]*link{},
		currentEpoch: max(table.CurrentEpoch, table.LastVoteEpoch), lastVoteEpoch: table.LastVoteEpoch,
	}
	for _, e := range table.Entries {
		m.restoreNode(e)
	}
	switch own := table.Myself(); {
	case own != nil:
		m.self = m.byID[own.ID]
	case len(table.Entries) > 0:
		return nil, errors.New("no node has the flag myself")
	default:
		m.self = m.add(nodetable.ID(m.randomID()), nodetable.Endpoint{}, nodetable.Myself|nodetable.Primary)
	}
	for _, e := range table.Entries {
		if err := m.restoreRole(e); err != nil {
			return nil, fmt.Errorf("node %s: %w", e.ID, err)
		}
	}
	m.self.set(failing, false)
	m.health = health{down: true, startedAt: now, returning: m.self.votes() && len(m.nodes) > 1}
	m.Reconfigure(config)
	m.touch(saveFirst)
	m.holdings.changed = true
	m.out = Output{}
	return m, nil
}

func (m *Machine) restoreNode(e nodetable.Entry) {
	if e.Flags.Has(nodetable.Handshake) && !e.Flags.Has(nodetable.Myself) {
		return
	}
	n := m.add(e.ID, e.Endpoint, e.Flags&^(nodetable.Suspected|nodetable.Handshake))
	n.Hostname, n.Name = e.Hostname, e.Name
	if e.Shard != "" {
		n.Shard = e.Shard
	}
	if !n.Is(nodetable.Replica) { // A replica's line shows its primary's.
		n.epoch = e.ConfigEpoch
	}
	m.currentEpoch = max(m.currentEpoch, e.ConfigEpoch)
}

func (m *Machine) restoreRole(e nodetable.Entry) error {
	n, primary := m.byID[e.ID], m.byID[e.Primary]
	switch {
	case n == nil:
		return nil
	case primary == n:
		return errors.New("it is its own primary")
	case e.Primary != "" && primary == nil && n == m.self:
		return fmt.Errorf("its primary %s is not listed", e.Primary)
	case e.Primary != "" || n.Is(nodetable.Replica):
		n.set(roles, false)
		if m.makeReplica(n, primary); len(e.Slots) > 0 {
			return errors.New("a replica cannot have slots")
		}
		return nil
	case len(e.Slots) > 0 || n == m.self:
		n.set(nodetable.Primary, true)
	}
	for _, r := range e.Slots {
		for s := r.First; s <= r.Last; s++ {
			if owner := m.owners[s]; owner != nil && owner != n {
				return fmt.Errorf("slot %d also belongs to %s", s, owner.ID)
			}
			m.assign(s, n)
		}
	}
	for _, open := range e.Open {
		peer := m.byID[open.Peer]
		if peer == nil {
			peer = &Node{ID: open.Peer}
		}
		if n == m.self {
			m.openMove(open.Slot, open.Importing, peer)
		}
	}
	return nil
}

// Stored returns what nodes.conf keeps. It leaves out the slots that their owners have
// stopped claiming, which after a restart would seem to be held under the owners' latest epochs.
func (m *Machine) Stored() nodetable.Table {
	table := m.Table()
	if m.disowned != (slot.Set{}) {
		for i, n := range m.nodes {
			table.Entries[i].Slots = m.claimedBy(n).Ranges()
		}
	}
	return table
}

// Table returns what CLUSTER NODES shows.
func (m *Machine) Table() nodetable.Table {
	table := nodetable.Table{CurrentEpoch: m.currentEpoch, LastVoteEpoch: m.lastVoteEpoch}
	for _, n := range m.nodes {
		table.Entries = append(table.Entries, m.Entry(n))
	}
	return table
}

// Entry returns one node's line of the table.
func (m *Machine) Entry(n *Node) nodetable.Entry {
	e := nodetable.Entry{
		ID: n.ID, Endpoint: n.Endpoint, Hostname: n.Hostname, Name: n.Name, Shard: n.Shard, Flags: n.Flags, ConfigEpoch: n.Epoch(),
		PingSent: m.wallMillis(n.pingedAt), PongReceived: m.wallMillis(n.pongedAt), Connected: n == m.self || n.connected(),
	}
	if n.Primary != nil {
		e.Primary = n.Primary.ID
	}
	if n.slotCount > 0 {
		e.Slots = n.slots.Ranges()
	}
	if n == m.self {
		e.Open = m.openSlots()
	}
	return e
}

func (m *Machine) openSlots() (open []nodetable.OpenSlot) {
	for _, s := range slices.Sorted(maps.Keys(m.holdings.moves)) {
		if move, isOpen := m.Move(s); isOpen {
			open = append(open, nodetable.OpenSlot{Slot: s, Importing: move.Importing, Peer: move.Peer})
		}
	}
	return open
}

// Run is a range of slots with one owner.
type Run struct {
	slot.Range
	Owner *Node
}

// Runs returns the assigned slots, in order.
func (m *Machine) Runs() (runs []Run) {
	for _, n := range m.nodes {
		if n.slotCount > 0 {
			for _, r := range n.slots.Ranges() {
				runs = append(runs, Run{r, n})
			}
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return int(a.First) - int(b.First) })
	return runs
}
