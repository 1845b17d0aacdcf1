package model

import (
	"reflect"
	"slices"
)

// State is all that a supervisor must remember across a restart.
type State struct {
	ID           SupervisorID
	CurrentEpoch Epoch
	Groups       []GroupState
	// Hosts lets a supervisor start while its resolver is down.
	Hosts      []Host
	Amendments []Amendment
	Shared     Shared
}

// Amendment is a run-time change to the configuration. The decision code only has it saved.
type Amendment struct {
	// Group is empty for a setting of the supervisor itself.
	Group string
	// Name is a directive's, and Values are its arguments. Any of them may be a password.
	Name   string
	Values []Secret
	// Base identifies what the config file said at the time. The change holds until that differs.
	Base string
}

// GroupState is the durable part of one group.
type GroupState struct {
	Name string
	// Configured is the address that the config file gave when this was saved.
	// It shows whether the operator has since edited the file.
	Configured Addr
	// Listing is a digest of the replicas and voters that the file listed, or zero if it listed none.
	Listing     uint32
	Primary     Addr
	ConfigEpoch Epoch
	Vote        Vote
	Replicas    []KnownReplica
	// Voters are the other supervisors.
	Voters []Voter
	// Forgotten are the voters that an operator has removed.
	Forgotten Roll
	Lineage   Lineage
	// Durable is the ID of a group with majority durability, as learned from its nodes.
	Durable GroupID
	// Cluster is set if this stands for a whole cluster. Only Name and Configured then matter.
	Cluster *ClusterState
}

// Equal is what reflect.DeepEqual would say, but for empty slices, at a cost that a save can pay for each group.
func (g *GroupState) Equal(other *GroupState) bool {
	return g.Name == other.Name && g.Configured == other.Configured && g.Listing == other.Listing &&
		g.Primary == other.Primary && g.ConfigEpoch == other.ConfigEpoch && g.Vote == other.Vote &&
		slices.Equal(g.Replicas, other.Replicas) && slices.Equal(g.Voters, other.Voters) && g.Forgotten == other.Forgotten &&
		slices.Equal(g.Lineage, other.Lineage) && g.Durable == other.Durable &&
		(g.Cluster == nil && other.Cluster == nil || reflect.DeepEqual(g.Cluster, other.Cluster))
}

// Vote is the last vote that a supervisor cast in a group.
// For is empty when only the epoch is known; that epoch is spent all the same.
type Vote struct {
	Epoch Epoch
	For   SupervisorID
}

// KnownReplica is a node of the group other than its primary.
type KnownReplica struct {
	Addr Addr
	// FormerPrimary is set from a failover until the node follows the new primary.
	FormerPrimary bool
}

// Voter is a supervisor that counts towards a group's majority, dead or alive.
type Voter struct {
	ID   SupervisorID
	Addr Addr
}

// History is a replication history, with the last config epoch in which the primary held it.
type History struct {
	ID    HistoryID
	Epoch Epoch
}
