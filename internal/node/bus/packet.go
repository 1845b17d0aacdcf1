// Package bus is the format of the packets that a cluster's nodes exchange,
// version 1, as Redis and Valkey speak it. It is pure.
//
// Decode accepts only IDs, addresses and names that are safe to put in
// nodes.conf, a reply or a log. Read allocates no more than has arrived.
package bus

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// Type is a packet's number on the wire.
type Type uint16

// The types.
const (
	TypePing Type = iota
	TypePong
	TypeMeet
	TypeFail
	TypePublish
	TypeVoteRequest
	TypeVote
	TypeUpdate
	TypePauseRequest
	TypeModule
	TypeShardPublish
	Types
)

// String returns the name that CLUSTER INFO uses.
func (t Type) String() string {
	if t >= Types {
		return "unknown"
	}
	return [Types]string{"ping", "pong", "meet", "fail", "publish", "auth-req", "auth-ack", "update", "mfstart", "module", "publishshard"}[t]
}

// Packet is one message. Nobody changes it, or what it points to, once it has been handed on.
type Packet struct {
	Header
	Body Body
}

// Header describes the sender.
type Header struct {
	Sender nodetable.ID
	// Endpoint has no IP unless the sender announces one.
	nodetable.Endpoint
	Flags nodetable.Flags
	// Primary is set by a replica, whose ConfigEpoch and Slots are then its primary's.
	Primary                   nodetable.ID
	CurrentEpoch, ConfigEpoch model.Epoch
	Slots                     *slot.Set
	Offset                    model.Offset
	ClusterDown               bool
	Marks                     Marks
}

// Marks are the header's three bytes of message flags.
type Marks uint32

// The marks. Picket's own are at the far end of the last byte, which Redis and Valkey ignore.
const (
	// Paused: the primary takes no writes, so Offset is final.
	Paused Marks = 1 << iota
	// Forced asks for a vote although the primary has not failed.
	Forced
	// TakesExtensions lets the receiver send extensions back.
	TakesExtensions

	// Durable: the sender has majority durability.
	Durable Marks = 1 << 22
	// VotesAgain: a vote does not keep the sender from voting for the same candidate in a later epoch.
	VotesAgain Marks = 1 << 23
)

// Body is what follows the header.
type Body interface{ Type() Type }

// Heartbeat is a PING, a PONG or a MEET.
type Heartbeat struct {
	Kind   Type
	Gossip []Rumour
	// The rest are extensions. A node that sends any sends its Shard.
	Shard          nodetable.ShardID
	Hostname, Name string
	Bans           []Ban
}

// Rumour is what the sender knows of a third node.
type Rumour struct {
	ID nodetable.ID
	nodetable.Endpoint
	Flags nodetable.Flags
	// The times are in Unix seconds.
	PingSent, PongReceived uint32
}

// Ban names a node that has been forgotten.
type Ban struct {
	ID   nodetable.ID
	Left time.Duration
}

// Fail says that a majority finds a node down.
type Fail struct{ Node nodetable.ID }

// Publish carries a message to a channel's subscribers.
type Publish struct {
	Sharded          bool
	Channel, Message []byte
}

// Update corrects a node that claims slots under an old epoch.
type Update struct {
	Owner       nodetable.ID
	ConfigEpoch model.Epoch
	Slots       *slot.Set
}

type (
	// VoteRequest asks for a vote in the header's CurrentEpoch.
	VoteRequest struct{}
	// Vote grants one in the header's CurrentEpoch.
	Vote struct{}
	// PauseRequest starts a manual failover.
	PauseRequest struct{}
	// Other is a packet that Picket has no use for, such as a module's.
	Other struct{ Kind Type }
)

func (b *Heartbeat) Type() Type { return b.Kind }
func (Fail) Type() Type         { return TypeFail }
func (Update) Type() Type       { return TypeUpdate }
func (VoteRequest) Type() Type  { return TypeVoteRequest }
func (Vote) Type() Type         { return TypeVote }
func (PauseRequest) Type() Type { return TypePauseRequest }
func (b Other) Type() Type      { return b.Kind }

func (b Publish) Type() Type {
	if b.Sharded {
		return TypeShardPublish
	}
	return TypePublish
}
