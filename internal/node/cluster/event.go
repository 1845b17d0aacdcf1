package cluster

import (
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
)

// Event is something that an operator may want to know.
type Event struct {
	Kind EventKind
	// Node is whom it is about, and Epoch the current epoch, or that of the election.
	Node  nodetable.ID
	Epoch model.Epoch
}

// EventKind is a sentence for the log.
type EventKind string

// The events.
const (
	Joined        EventKind = "a node has joined the cluster"
	Forgotten     EventKind = "a node has been forgotten"
	Moved         EventKind = "a node has a new address"
	Displaced     EventKind = "another node answers at a node's address"
	Suspected     EventKind = "a node has been silent for cluster-node-timeout"
	Failed        EventKind = "a node has failed"
	Recovered     EventKind = "a failed node is back"
	ClusterUp     EventKind = "the cluster is up"
	ClusterDown   EventKind = "the cluster is down"
	Stalled       EventKind = "this node has stood still for cluster-node-timeout"
	Collided      EventKind = "this node takes a new epoch, as another primary has the same"
	Split         EventKind = "this primary starts a new shard, with the slots that its successor did not know of"
	Following     EventKind = "this node becomes a replica"
	Migrating     EventKind = "this replica moves to a primary that has none"
	Yielding      EventKind = "this primary has restarted with less than its replica holds, and asks to be replaced"
	Standing      EventKind = "this replica asks for votes"
	TooStale      EventKind = "this replica's data is too old for it to stand; see cluster-replica-validity-factor"
	Won           EventKind = "this node has won an election"
	TookOver      EventKind = "this node takes over without an election"
	Reclaimed     EventKind = "this node takes back slots that its group's log owns"
	Voted         EventKind = "this node votes for a replica"
	RefusedEpoch  EventKind = "no vote for a replica: its epoch is old, or has had this node's vote"
	RefusedAlive  EventKind = "no vote for a replica: its primary has not failed"
	RefusedRival  EventKind = "no vote for a replica: another of its shard has just had one"
	RefusedClaim  EventKind = "no vote for a replica: its slots are held under a higher epoch"
	RefusedAsync  EventKind = "no vote for a replica: it is no member of its primary's group"
	Pausing       EventKind = "writes pause for a replica's manual failover"
	ManualExpired EventKind = "a manual failover has timed out"
)

func (m *Machine) emit(kind EventKind, about *Node) { m.emitIn(m.currentEpoch, kind, about) }

func (m *Machine) emitIn(epoch model.Epoch, kind EventKind, about *Node) {
	m.out.Events = append(m.out.Events, Event{kind, about.ID, epoch})
}
