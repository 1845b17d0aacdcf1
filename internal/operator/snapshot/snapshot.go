package snapshot

import (
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

// Supervisor is what one supervisor believes.
type Supervisor struct {
	ID      model.SupervisorID `json:"id"`
	Version string             `json:"version"`
	Groups  []Group            `json:"groups"`
}

// Group is one group.
type Group struct {
	Name   string      `json:"name"`
	Epoch  model.Epoch `json:"epoch"`
	Quorum int         `json:"quorum"`
	Shard
	// Durable is the group's ID, once it has been founded with majority durability.
	Durable   model.GroupID `json:"durable_group,omitempty"`
	Problem   string        `json:"problem,omitempty"`
	Warnings  []string      `json:"warnings,omitempty"`
	Switching bool          `json:"switching"`
	// Paused is set while an operator has paused automatic failover and repair.
	Paused   bool   `json:"paused"`
	Primary  Node   `json:"primary"`
	Replicas []Node `json:"replicas"`
	Peers    []Peer `json:"peers"`
	// Fault says why the primary does not work, or is empty.
	Fault string `json:"fault,omitempty"`
	// VotersNeeded is what an election takes, and QuorumMargin how many more than that are up.
	VotersNeeded int `json:"voters_needed"`
	QuorumMargin int `json:"quorum_margin"`
}

// Shard is zero for a group that is not part of a cluster.
type Shard struct {
	Cluster   string `json:"cluster,omitempty"`
	Slots     string `json:"slots,omitempty"`
	SlotCount int    `json:"slot_count,omitempty"`
}

// Role is the part that a node says it plays.
type Role string

// The roles. Until a node's first INFO, only its address and whether it is down are known.
const (
	Unknown Role = "unknown"
	Primary Role = "primary"
	Replica Role = "replica"
)

// Node is a data node, as of its last INFO.
type Node struct {
	Addr      string       `json:"addr"`
	Down      bool         `json:"down"`
	Role      Role         `json:"role"`
	InfoAgeMS int64        `json:"info_age_ms"`
	Loading   bool         `json:"loading"`
	Offset    model.Offset `json:"offset"`
	Upstream  string       `json:"upstream,omitempty"`
	LinkUp    bool         `json:"link_up"`
	// Disconnected is set from a lost probe on, before the node counts as down.
	Disconnected bool `json:"disconnected"`
	// Linked is set for a replica that is up and receiving the stream of the group's primary.
	Linked bool `json:"linked"`
	// LagBytes is how far a replica is behind. It is absent if the offsets do not compare.
	LagBytes *int64 `json:"lag_bytes,omitempty"`
	// Durability is zero for an async node.
	Durability Durability `json:"durability,omitzero"`
}

// Durability is what a node with majority durability says of itself.
type Durability struct {
	Node        model.NodeID  `json:"node"`
	Group       model.GroupID `json:"group"`
	Intact      bool          `json:"intact"`
	Leading     bool          `json:"leading"`
	StalledMS   int64         `json:"stalled_ms"`
	LedgerEpoch model.Epoch   `json:"ledger_epoch"`
	Formed      bool          `json:"formed"`
	Members     []Member      `json:"members,omitempty"`
}

// Member is an entry in a ledger.
type Member struct {
	ID   model.NodeID `json:"id"`
	Addr string       `json:"addr"`
}

// Peer is another supervisor of the group.
type Peer struct {
	ID   model.SupervisorID `json:"id"`
	Addr string             `json:"addr"`
	Down bool               `json:"down"`
}

// OfGroup describes a group.
func OfGroup(status *model.GroupStatus, now model.Time) Group {
	group := Group{
		Name: status.Settings.Name, Epoch: status.ConfigEpoch, Quorum: status.Settings.Quorum, Durable: status.Durable,
		Problem: status.Problem, Warnings: status.Warnings, Switching: status.Switching, Paused: status.Settings.Paused,
		Primary: OfNode(status.Primary, now), Replicas: []Node{}, Peers: []Peer{},
	}
	if status.Settings.Cluster != "" {
		slots := slot.SetOf(status.Slots...)
		group.Shard = Shard{Cluster: status.Settings.Cluster, Slots: slots.String(), SlotCount: slots.Len()}
	}
	for _, replica := range status.Replicas {
		group.Replicas = append(group.Replicas, OfNode(replica, now))
	}
	for _, peer := range status.Peers {
		group.Peers = append(group.Peers, Peer{ID: peer.ID, Addr: peer.Addr.String(), Down: peer.Link.DownSince != 0})
	}
	group.judge(status)
	return group
}

// OfNode describes a node.
func OfNode(status model.NodeStatus, now model.Time) Node {
	info, member := status.Info, status.Info.Membership
	node := Node{Addr: status.Addr.String(), Down: status.Link.DownSince != 0, Disconnected: status.Link.Disconnected, Role: Unknown}
	switch info.Role {
	case model.RolePrimary:
		node.Role = Primary
	case model.RoleReplica:
		node.Role, node.Upstream, node.LinkUp = Replica, info.Upstream.String(), info.LinkUp
	default:
		return node
	}
	node.InfoAgeMS, node.Loading, node.Offset = now.Sub(status.InfoAt).Milliseconds(), info.Loading, info.Offset
	node.Durability = Durability{
		Node: member.Node, Group: member.Group, Intact: member.Intact, Leading: member.Leading,
		StalledMS: member.Stalled.Milliseconds(), LedgerEpoch: member.Ledger.Epoch, Formed: member.Ledger.Formed,
	}
	for _, entry := range member.Ledger.Members {
		node.Durability.Members = append(node.Durability.Members, Member{ID: entry.ID, Addr: entry.Addr.String()})
	}
	return node
}
