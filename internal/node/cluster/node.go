package cluster

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	roles   = nodetable.Primary | nodetable.Replica
	failing = nodetable.Suspected | nodetable.Failed
)

// Node is what this node knows of one node.
type Node struct {
	ID nodetable.ID
	nodetable.Endpoint
	Hostname, Name string
	Shard          nodetable.ShardID
	Flags          nodetable.Flags
	// Primary is nil for a primary, and for a replica whose primary is unknown.
	Primary  *Node
	Replicas []*Node
	// Offset is from its last packet.
	Offset model.Offset

	// epoch is its config epoch as a primary, and epochAt when this node learnt that.
	epoch   model.Epoch
	epochAt model.Time
	// slots is nil if it never had any. While shared is set a packet points to it, so it is copied before a change.
	slots     *slot.Set
	shared    bool
	slotCount int
	marks     bus.Marks
	// namedShard is set once it has named its shard itself. Until then Shard may be made up.
	namedShard bool

	out, in *link
	// pingedAt is when the oldest unanswered ping was sent, and heardAt when any packet came.
	addedAt, pingedAt, pongedAt, heardAt, failedAt, orphanedAt model.Time
	// reports has when each voter last said that it is failing.
	reports map[*Node]model.Time
	// granted is this node's last vote to replace it, and spent its last vote for this node.
	granted, spent ballot
	// grantedAgain says that granted repeated a vote for the same replica.
	grantedAgain bool
}

// ballot is a vote, with the other node that it concerns.
type ballot struct {
	node *Node
	at   model.Time
}

// Is reports whether the node has any of the flags.
func (n *Node) Is(flags nodetable.Flags) bool { return n.Flags.Has(flags) }

// Head returns a replica's primary, or else the node itself.
func (n *Node) Head() *Node {
	if n.Primary != nil {
		return n.Primary
	}
	return n
}

// Epoch returns the config epoch that the node shows: a replica's is its primary's.
func (n *Node) Epoch() model.Epoch { return n.Head().epoch }

// SlotCount returns how many slots the node owns.
func (n *Node) SlotCount() int { return n.slotCount }

// Slots returns the node's slots, which will not change.
func (n *Node) Slots() *slot.Set {
	if n.slots == nil {
		n.slots = &slot.Set{}
	}
	n.shared = true
	return n.slots
}

// Durable reports whether the node has said that it has majority durability.
func (n *Node) Durable() bool { return n.marks&bus.Durable != 0 }

// HasNamedShard reports whether Shard is known from the node itself, since this one started.
func (n *Node) HasNamedShard() bool { return n.namedShard }

// HasAnswered reports whether the node has answered a ping since this one started.
func (n *Node) HasAnswered() bool { return n.pongedAt != 0 }

func (n *Node) isPicket() bool { return n.marks&bus.VotesAgain != 0 }

func (n *Node) votes() bool { return n.slotCount > 0 && n.Is(nodetable.Primary) }

func (n *Node) connected() bool { return n.out != nil && n.out.up }

func (n *Node) set(flags nodetable.Flags, on bool) {
	if n.Flags &^= flags; on {
		n.Flags |= flags
	}
}

func (n *Node) editSlots() *slot.Set {
	if n.slots == nil || n.shared {
		n.slots, n.shared = new(*n.Slots()), false
	}
	return n.slots
}

func (n *Node) workingReplicas() (count int) {
	for _, r := range n.Replicas {
		if !r.Is(failing) {
			count++
		}
	}
	return count
}

func (n *Node) leavePrimary() {
	if p := n.Primary; p != nil {
		n.Primary, p.Replicas = nil, slices.DeleteFunc(p.Replicas, func(r *Node) bool { return r == n })
		p.set(nodetable.HadReplicas, len(p.Replicas) > 0)
	}
}

func (m *Machine) add(id nodetable.ID, endpoint nodetable.Endpoint, flags nodetable.Flags) *Node {
	n := &Node{ID: id, Endpoint: endpoint, Flags: flags, Shard: nodetable.ShardID(m.randomID()), addedAt: m.now, heardAt: m.now}
	m.nodes, m.byID[id] = append(m.nodes, n), n
	return n
}

func (m *Machine) remove(n *Node) {
	m.unassignAll(n)
	n.leavePrimary()
	for _, r := range n.Replicas {
		r.Primary = nil
	}
	m.close(n.out)
	m.close(n.in)
	m.nodes = slices.DeleteFunc(m.nodes, func(other *Node) bool { return other == n })
	delete(m.byID, n.ID)
	for _, other := range m.nodes {
		delete(other.reports, n)
	}
}

func (m *Machine) makePrimary(n *Node) {
	if n.Is(nodetable.Primary) {
		return
	}
	if n.Is(nodetable.Replica) {
		n.set(nodetable.Failed, false) // It has been alive since. If it is silent again, it is soon judged again.
	}
	n.set(nodetable.HadReplicas, n.Primary != nil)
	n.leavePrimary()
	n.Flags = n.Flags&^roles | nodetable.Primary
	m.touchNode(n)
}

// makeReplica takes nil for a primary that is unknown.
func (m *Machine) makeReplica(n, primary *Node) {
	if n.Is(nodetable.Replica) && n.Primary == primary {
		return
	}
	m.unassignAll(n)
	n.leavePrimary()
	n.Flags = n.Flags&^(roles|nodetable.HadReplicas) | nodetable.Replica
	if primary != nil {
		n.Primary, primary.Replicas = primary, append(primary.Replicas, n)
		m.setShard(n, primary.Shard) // It may have replicas of its own, for a moment.
		primary.set(nodetable.HadReplicas, true)
	}
	m.touchNode(n)
}

func (m *Machine) setShard(primary *Node, shard nodetable.ShardID) {
	if primary.Shard != shard {
		primary.Shard = shard
		m.touch(saveSoon)
	}
	for _, r := range primary.Replicas {
		r.Shard = shard
	}
}

// follow makes this node a replica.
func (m *Machine) follow(primary *Node) {
	m.makeReplica(m.self, primary)
	if m.holdings.held == nil { // A group's leader will be the primary again, or lose its term.
		m.holdings.moves = nil
	}
	m.election, m.manual, m.pause = election{}, manual{}, pause{}
	m.health.returning, m.health.yieldUntil, m.local.Confirmed, m.local.Followed = false, 0, false, false
	m.out.Rerouted = true
	m.emit(Following, primary)
	m.announce()
}
