package model

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/slot"
)

// ClusterNodeID names a node on a cluster's bus.
type ClusterNodeID string

// ClusterEntry is one line of CLUSTER NODES.
type ClusterEntry struct {
	ID ClusterNodeID
	// Addr is zero if it is not known.
	Addr Addr
	// Follows is empty for a primary, and for a replica whose primary is not known.
	Follows ClusterNodeID
	Primary bool
	Epoch   Epoch
	Slots   []slot.Range
	// Open is set while a slot moves in or out. Only a node's own line tells.
	Open       bool
	NoFailover bool
	// Failed is the verdict of a majority of the primaries.
	Failed bool
	// Linked is set if the bus has a link to it, and does not suspect it.
	Linked bool
	// PingSent identifies a ping on the bus that it has yet to answer, or is zero.
	PingSent int64
}

// Owns reports whether it is a primary with slots, and so has a vote.
func (e *ClusterEntry) Owns() bool { return e.Primary && len(e.Slots) > 0 }

// Overlaps reports whether both claim some slot. Ranges must be in order.
func (e *ClusterEntry) Overlaps(other *ClusterEntry) bool {
	for ours, theirs := e.Slots, other.Slots; len(ours) > 0 && len(theirs) > 0; {
		switch {
		case ours[0].Last < theirs[0].First:
			ours = ours[1:]
		case theirs[0].Last < ours[0].First:
			theirs = theirs[1:]
		default:
			return true
		}
	}
	return false
}

// ClusterView is what one node says of its cluster.
type ClusterView struct {
	// Entries holds the node's own line first.
	Entries      []ClusterEntry
	CurrentEpoch Epoch
	// ShardID is empty before Redis 7.2.
	ShardID string
	// VotesAsked counts the requests for a vote that this run has sent.
	VotesAsked  int64
	NodeTimeout time.Duration
	// Rations is set for Redis, which votes on a primary's successor only once in twice NodeTimeout.
	Rations bool
}

// Self returns the node's own line.
func (v *ClusterView) Self() *ClusterEntry { return &v.Entries[0] }

// Find returns a node's line, or nil.
func (v *ClusterView) Find(id ClusterNodeID) *ClusterEntry {
	if index := slices.IndexFunc(v.Entries, func(e ClusterEntry) bool { return e.ID == id }); index >= 0 {
		return &v.Entries[index]
	}
	return nil
}

// ClusterState is the durable part of a supervised cluster.
type ClusterState struct {
	Nodes  []KnownClusterNode
	Shards []GroupState
}

// KnownClusterNode is a node to ask after a restart.
type KnownClusterNode struct {
	ID   ClusterNodeID
	Addr Addr
	// Shard is the name of its group, if it has one. Head marks the cluster's primary of that shard, and Epoch is the head's.
	Shard string
	Head  bool
	Epoch Epoch
}

// ShardChange tells the driver that a shard's group has come or gone.
type ShardChange struct {
	Cluster, Group string
	Gone           bool
}
