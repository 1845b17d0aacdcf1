package model

import (
	"time"

	"github.com/picket-ha/picket/internal/slot"
)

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
	// Slots are a shard's.
	Slots []slot.Range
	// Problem says why the primary is down, and what keeps it from being replaced; or why the last switchover failed.
	Problem string
	// Warnings say what could keep a failover from working, or what has been left alone.
	Warnings []string
	// Forgetting is the voter that is being removed, and ForgetFailure why the last one was not.
	Forgetting    SupervisorID
	ForgetFailure string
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
	// Unlisted hides a replica from clients, from a SENTINEL RESET until it is found again.
	Unlisted bool
	// Rebooting is set while master-reboot-down-after-period runs, and ScriptKilled from a SCRIPT KILL until it answers.
	Rebooting, ScriptKilled bool
	Access                  Access
}

// Access is what a node does not let this supervisor do.
type Access struct {
	// Denial is a warning about the login, and Lack one about the commands of a failover, which Barred lists.
	Denial, Lack string
	Barred       []string
	// TurnedAway is set while its probes are denied, and LockedOut while a new connection is.
	TurnedAway, LockedOut bool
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
	// Unlisted hides it from clients, from a SENTINEL RESET until its next hello. It is a voter all the same.
	Unlisted bool
}

// MaxHold bounds how long one discovery reply waits for an Unsettled group.
const MaxHold = 2 * time.Second
