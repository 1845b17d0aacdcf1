package model

import "time"

// PeerTimeout bounds a request to another supervisor, from when it is written.
const PeerTimeout = time.Second

// PeerOp is something that a supervisor asks of another.
type PeerOp uint8

// The operations on a peer. They share one connection and keep their order.
const (
	// Identify checks that the peer is alive, and returns its Identity.
	Identify PeerOp = iota
	// Greet hands it a hello.
	Greet
	// Ask puts a Question, and returns its Identity, its Answer and then its View of the group.
	Ask
)

// PeerRequest gets exactly one PeerReply, unless the peer is unwatched first.
type PeerRequest struct {
	Peer   Addr
	Op     PeerOp
	SentAt Time
	// Hello is the message for Greet.
	Hello Hello
	// Group and Question are for Ask.
	Group    string
	Question Question
}

// PeerReply is the end of a PeerRequest.
type PeerReply struct {
	Request PeerRequest
	Outcome Outcome
	// Detail is the error's text.
	Detail   string
	Identity Identity
	Answer   Answer
	View     View
}

// Question is SENTINEL IS-MASTER-DOWN-BY-ADDR. With a Candidate, it also asks for a vote.
type Question struct {
	Primary   Addr
	Epoch     Epoch
	Candidate SupervisorID
	// Forget makes it SENTINEL PICKET-CONSENT instead: may this voter of the Group be removed?
	Forget SupervisorID
	Group  string
}

// Answer is the reply to a Question. Vote is zero unless a vote was asked for.
type Answer struct {
	Down     bool
	Vote     Vote
	Consents bool
}

// Kind tells Picket's supervisors from Redis's and Valkey's.
type Kind uint8

// The kinds of supervisor. A peer's kind is unknown until it has answered.
const (
	KindUnknown Kind = iota
	KindPicket
	KindSentinel
)

// Identity says who answered at a peer's address.
type Identity struct {
	Kind Kind
	// ID is empty for a Sentinel that is too old to tell.
	ID SupervisorID
	// GossipPort is 0 if the peer does not gossip.
	GossipPort uint16
}

// Activity is a supervisor's part in a group's failover.
type Activity uint8

// The activities.
const (
	Idle Activity = iota
	// Waiting: it has left the failover to another supervisor.
	Waiting
	// Campaigning: it is collecting votes.
	Campaigning
	// Promoting: it has won, and has not yet announced a primary.
	Promoting
	// Repointing: it has announced, and is moving the other replicas over.
	Repointing
)

// View is what a supervisor believes about a group. It is zero if it does not know the group.
type View struct {
	Primary     Addr
	ConfigEpoch Epoch
	// CurrentEpoch is 0 from a Sentinel, which does not reveal it.
	CurrentEpoch Epoch
	Activity     Activity
	// Forgotten are the voters that it knows to have been removed.
	Forgotten Roll
	// Paused says that it gives no vote, and confirms no repair.
	Paused bool
}
