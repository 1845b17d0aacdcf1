package model

import "time"

// Outcome says how a request to a node or a peer ended.
type Outcome uint8

// The outcomes of a request.
const (
	// Answered: the request did its job. For a PING, LOADING and MASTERDOWN count too.
	Answered Outcome = iota
	// Rejected: the other side sent an error, or a reply that makes no sense.
	Rejected
	// Denied: a node answered that this supervisor is not logged in, or may not run the command.
	Denied
	// Refused: its host refused the connection, so the process is gone.
	Refused
	// Lost: a timeout or a broken connection. The request may or may not have run.
	Lost
)

// NodeOp is something that a supervisor asks of a data node.
type NodeOp uint8

// The operations on a node. Those on different connections never wait for each other.
const (
	// Ping and Inspect (INFO) share the probe connection.
	Ping NodeOp = iota
	Inspect
	// Redial is a PING on a new connection, for when the probe connection may be stuck.
	Redial
	// Vet asks, on a new connection and without running them, whether the commands of a failover
	// would be accepted. If it is Answered, Detail names those that would not.
	Vet
	// KillScript is SCRIPT KILL, on a new connection.
	KillScript
	// Announce publishes a hello. It has its own connection, as a write pause blocks PUBLISH.
	Announce
	// Survey (INFO), Promote and Follow share the command connection. Promote
	// and Follow also disconnect the node's clients, and return its INFO afterwards.
	Survey
	Promote
	Follow
	// Found and Fence are for majority durability. They use the command connection too, and return INFO.
	Found
	Fence
	// So do Pause and Unpause, which hold and release writes, and Park, which makes a primary the replica of nobody.
	Pause
	Unpause
	Park
	// Consult asks a node about its cluster, and Stand is CLUSTER FAILOVER. Both use the command connection, and return INFO.
	Consult
	Stand
)

// IsCommand reports whether the operation uses the command connection, and so returns INFO.
// The others are the monitor's probes. It goes by the order of the constants.
func (op NodeOp) IsCommand() bool { return op >= Survey }

// NodeKey names a node within a group.
type NodeKey struct {
	Group string
	Addr  Addr
}

// NodeRequest gets exactly one NodeReply, within Timeout, unless the node is unwatched first.
type NodeRequest struct {
	Node    NodeKey
	Op      NodeOp
	SentAt  Time
	Timeout time.Duration
	// Primary is the node to follow, for Follow.
	Primary Addr
	// Hello is the message for Announce.
	Hello Hello
	// PauseFor is the length of a Pause. Unpause ends one along with a Promote or a Follow.
	PauseFor time.Duration
	Unpause  bool
	// DropReplicas makes a Park disconnect the node's replicas too.
	DropReplicas bool
	// Order is set for a node with majority durability, which takes it in place of REPLICAOF.
	Order *Order
	// Force makes a Stand go ahead without the primary. InCluster makes a Vet check a cluster's commands.
	Force, InCluster bool
}

// NodeReply is the end of a NodeRequest.
type NodeReply struct {
	Request NodeRequest
	Outcome Outcome
	// Detail is the error's text, or a warning about a request that was Answered.
	Detail string
	// Info is set when an Inspect, or an operation that IsCommand, was Answered.
	// For a PING, only its Loading is.
	Info NodeInfo
	// Barred has the commands that the Detail of a Vet names.
	Barred []string
	// Busy marks a PING that was Rejected because a script is running.
	Busy bool
	// Reconnected marks a PING that took a new connection, so that another run of the node may have answered it.
	Reconnected bool
	// Cluster is set when a Consult was Answered.
	Cluster *ClusterView
}

// Declined reports whether the node answered, with an error.
func (r NodeReply) Declined() bool { return r.Outcome == Rejected || r.Outcome == Denied }

// Role is the part that a node says it plays.
type Role uint8

// The roles. A node's role is unknown until its first INFO.
const (
	RoleUnknown Role = iota
	RolePrimary
	RoleReplica
)

// Wire returns Redis's word for the role.
func (r Role) Wire() string {
	switch r {
	case RolePrimary:
		return "master"
	case RoleReplica:
		return "slave"
	default:
		return "unknown"
	}
}

// DefaultPriority is the priority of a replica that reports none.
const DefaultPriority = 100

// NodeInfo is what a supervisor takes from a node's INFO.
type NodeInfo struct {
	RunID   RunID
	Role    Role
	Loading bool
	// Keys counts the keys of all databases.
	Keys int64

	// History (master_replid) and Offset say what data the node holds.
	History HistoryID
	Offset  Offset
	// Parent (master_replid2, empty if all zeros) is the history that History
	// grew out of, and Fork (second_repl_offset - 1) how much of it the node holds.
	Parent HistoryID
	Fork   Offset

	// Replicas are the nodes that follow this one.
	Replicas []Addr

	// The rest is about a replica. Upstream is the node that it follows; its port may be 0.
	Upstream Addr
	LinkUp   bool
	// LinkDownFor is negative if the link has never been up.
	LinkDownFor time.Duration
	Priority    int
	// Hidden is set by replica-announced no.
	Hidden bool

	Membership Membership
	// Text is the whole INFO, for SENTINEL INFO-CACHE.
	Text string
}

// Parked reports whether the node has been made the replica of nobody.
func (i NodeInfo) Parked() bool { return i.Role == RoleReplica && i.Upstream.Port == 0 }
