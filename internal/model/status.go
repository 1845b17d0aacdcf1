package model

import "time"

// GroupStatus is an immutable snapshot of one group, for clients.
type GroupStatus struct {
	Settings    Settings
	ConfigEpoch Epoch
	Primary     NodeStatus
	Replicas    []NodeStatus
	Peers       []PeerStatus
	// ObjectivelyDownSince is zero unless a quorum sees the primary down.
	ObjectivelyDownSince Time
	// Phase is this supervisor's own failover, up to the announcement.
	Phase Phase
	// Unsettled means that the primary may be about to change, so discovery replies should wait.
	Unsettled bool
	// Durable is the group's ID if it has majority durability.
	Durable GroupID
	// Problem says why the primary is down, and what keeps it from being replaced; or why the last switchover failed.
	Problem string
	// Switching is set from an accepted Switchover until it has succeeded or failed.
	Switching bool
	// View is what peers are told. It is ahead of Primary while a switch is being saved.
	View View
}

// Phase is Sentinel's failover-state, or empty outside a failover.
type Phase string

// The phases that clients can see.
const (
	PhaseNone      Phase = ""
	PhaseElection  Phase = "wait_start"
	PhaseSelection Phase = "select_slave"
	PhasePromotion Phase = "wait_promotion"
)

// LinkStatus describes the probing of a node or a peer.
type LinkStatus struct {
	Disconnected bool
	Pending      int
	// PingSentAt is the oldest unanswered PING, or zero.
	PingSentAt Time
	// GoodReplyAt and ReplyAt start at the time that watching began.
	GoodReplyAt Time
	ReplyAt     Time
	// DownSince is zero unless it is subjectively down.
	DownSince Time
}

// Sync is a replica's progress towards a new primary, under the failover's leader.
type Sync uint8

// The steps of repointing a replica.
const (
	SyncNone Sync = iota
	SyncSent
	SyncInProgress
	SyncDone
)

// NodeStatus describes a data node.
type NodeStatus struct {
	Addr Addr
	Link LinkStatus
	// Info is zero, and so is InfoAt, until the first INFO.
	Info      NodeInfo
	InfoAt    Time
	RoleSince Time
	Sync      Sync
}

// PeerStatus describes another supervisor of the group.
type PeerStatus struct {
	Voter
	Identity Identity
	Link     LinkStatus
	// SharedBy counts the groups that use the link.
	SharedBy int
	HelloAt  Time
	// SeesDown is its current report on the primary.
	SeesDown bool
	Vote     Vote
}

// MaxHold bounds how long one discovery reply waits for an Unsettled group.
const MaxHold = 2 * time.Second
