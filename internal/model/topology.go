package model

import (
	"slices"
	"time"
)

// Sighting is what a supervisor knows about one node.
type Sighting struct {
	NodeStatus
	// AskedAt is a time before which Info cannot have been true: when it was requested.
	AskedAt Time
	// Fault says why the node is down.
	Fault string
	// Suspect is set from the first sign of silence, long before the node counts as down.
	Suspect bool
	// Silent is set while it is down for not answering. A primary can be down for other faults.
	Silent bool
	// Stranger marks a node at one of the group's addresses that holds somebody else's data.
	Stranger      bool
	FormerPrimary bool
	// Regressed marks a node that has restarted with less than it was seen to hold.
	Regressed bool
	// Priority is the last one that the node reported as a replica. A primary reports none.
	Priority int
}

// Down reports whether the node is subjectively down.
func (n *Sighting) Down() bool { return n.Link.DownSince != 0 }

// Topology is one supervisor's picture of a group. Only the monitor changes it.
type Topology struct {
	Primary     *Sighting
	Replicas    []*Sighting
	ConfigEpoch Epoch
	Lineage     Lineage
	// Durable is the group's ID if it has majority durability.
	Durable GroupID
	// Sound is set while the primary answers, acts as one, and holds the group's data.
	Sound bool
	// SoundAt is when it last did, or when watching began.
	SoundAt Time
	// Amnesic is set while the primary has restarted with less than a replica holds.
	Amnesic bool
}

// Nodes returns the primary, then the replicas.
func (t *Topology) Nodes() []*Sighting { return append([]*Sighting{t.Primary}, t.Replicas...) }

// Find returns the node that an address leads to, by whichever name, or nil.
func (t *Topology) Find(names *Names, addr Addr) *Sighting {
	if names.Same(t.Primary.Addr, addr) {
		return t.Primary
	}
	for _, node := range t.Replicas {
		if names.Same(node.Addr, addr) {
			return node
		}
	}
	return nil
}

// IsDurable reports whether the group has majority durability, or is about to be founded with it.
func (t *Topology) IsDurable() bool { return t.Durable != "" || t.Primary.Info.Membership.Node != "" }

// Stale reports whether a node had stopped receiving writes long before the
// primary failed: ten times DownAfter, as in Sentinel, plus INFO's rounding.
func (t *Topology) Stale(node *Sighting, downAfter time.Duration) bool {
	cutoff := t.SoundAt.Add(-10*downAfter - 2*time.Second)
	if node.Info.Role == RolePrimary {
		return node.RoleSince < cutoff
	}
	return !node.Info.LinkUp && node.Info.LinkDownFor >= 0 && node.InfoAt.Add(-node.Info.LinkDownFor) < cutoff
}

// Lineage lists the histories that a group's primaries have held, oldest first.
type Lineage []History

// Place locates a node's data in a Lineage.
type Place struct {
	// Generation is an index into the lineage, or -1 for unrelated data.
	Generation int
	// Offset is how much of that generation the node holds.
	Offset Offset
	// Branched is set if the node has since gone on to a history of its own.
	Branched bool
}

// Related reports whether the data comes from the group.
func (p Place) Related() bool { return p.Generation >= 0 }

// Before reports whether the data is older than the other's.
func (p Place) Before(other Place) bool {
	return p.Generation < other.Generation || p.Generation == other.Generation && p.Offset < other.Offset
}

// Place locates the data that a node holds.
func (l Lineage) Place(info NodeInfo) Place {
	if index := l.Index(info.History); index >= 0 {
		return Place{Generation: index, Offset: info.Offset}
	}
	if index := l.Index(info.Parent); index >= 0 {
		return Place{Generation: index, Offset: info.Fork, Branched: true}
	}
	return Place{Generation: -1}
}

// Index returns a history's generation, or -1.
func (l Lineage) Index(id HistoryID) int {
	return slices.IndexFunc(l, func(h History) bool { return h.ID == id })
}

// Covers reports whether a history is known for the given config epoch.
func (l Lineage) Covers(epoch Epoch) bool { return len(l) > 0 && l[len(l)-1].Epoch == epoch }

// Report is the latest word from another voter about a group.
type Report struct {
	Voter
	Kind Kind
	// AskedAt is when the question behind SeesDown and View was sent; zero if there is no answer.
	AskedAt  Time
	SeesDown bool
	View     View
	// FailedAt is when the last question that got no answer was sent.
	FailedAt Time
	// Gone is set if that failed because the voter's process no longer runs at its address.
	Gone bool
	// Vote is the last vote that it revealed. Canvassed is the last epoch in
	// which a request for its vote has ended, one way or the other.
	Vote      Vote
	Canvassed Epoch

	// The rest is about the link, which all groups share. HeardAt is when it last answered any question.
	HeardAt Time
	// SilentSince is the oldest probe that it has not answered, or zero.
	SilentSince Time
	Reachable   bool
	RoundTrip   time.Duration
}
