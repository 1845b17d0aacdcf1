package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// Conflict is a state that waiting will not mend.
type Conflict string

func (c Conflict) Error() string { return string(c) }

func conflict(format string, args ...any) error { return Conflict(fmt.Sprintf(format, args...)) }

// Report is what a node has said.
type Report struct {
	// Table has an entry for the node itself.
	Table nodetable.Table
	// Kin are the nodes that it counts as its shard, which include a primary that it has replaced.
	Kin     []nodetable.ID
	Serving bool
	Keys    int64
	// OtherDatabases is set if it has keys outside database 0.
	OtherDatabases bool
	// Strays are the slots of which a primary holds keys without owning them.
	Strays slot.Set
	// Hidden counts the keys that it holds in slots that it will not name.
	Hidden int64
	// Membership is zero without majority durability.
	Membership model.Membership
}

// Node is one member of a cluster.
type Node struct {
	Addr model.Addr
	// Entry is its own line or, if it is silent, another node's.
	nodetable.Entry
	Report
	// Silence says why there is no Report.
	Silence error
	// Slots are those of Entry.
	Slots slot.Set
}

// NewNode describes a node that has answered.
func NewNode(addr model.Addr, report Report) *Node {
	self := *report.Table.Myself()
	return &Node{Addr: addr, Entry: self, Report: report, Slots: *slot.SetOf(self.Slots...)}
}

// SilentNode describes a node that is known only from another's table.
func SilentNode(addr model.Addr, listed nodetable.Entry, why error) *Node {
	return &Node{Addr: addr, Entry: listed, Silence: why, Slots: *slot.SetOf(listed.Slots...)}
}

func (n *Node) String() string { return n.Addr.String() }

// Silent reports whether the node gave no answer.
func (n *Node) Silent() bool { return n.Silence != nil }

// IsPrimary reports whether the node has said that it is one.
func (n *Node) IsPrimary() bool { return !n.Silent() && n.Flags.Has(nodetable.Primary) }

// Listed returns this node's line for another, or nil.
func (n *Node) Listed(id nodetable.ID) *nodetable.Entry {
	if i := slices.IndexFunc(n.Table.Entries, func(e nodetable.Entry) bool { return e.ID == id }); i >= 0 {
		return &n.Table.Entries[i]
	}
	return nil
}

// replaces reports whether n has taken over from another primary of its shard, which has yet to hear of it.
func (n *Node) replaces(other *Node) bool {
	if own, theirs := n.Membership, other.Membership; own.Group != "" && own.Group == theirs.Group && own.Position.Epoch > theirs.Position.Epoch {
		return true // The other's slots may be those of long ago.
	}
	if !n.IsPrimary() || n.ConfigEpoch <= other.ConfigEpoch || !slices.Contains(n.Kin, other.ID) {
		return false
	}
	listed := n.Listed(other.ID)
	return listed == nil || len(listed.Slots) == 0
}

// Survey is a cluster as its nodes describe it, each at a slightly different time.
type Survey struct {
	Nodes     []*Node
	primaries []*Node
}

// NewSurvey sorts the nodes by address.
func NewSurvey(nodes []*Node) *Survey {
	s := &Survey{Nodes: slices.SortedFunc(slices.Values(nodes), func(a, b *Node) int {
		return strings.Compare(a.String()+string(a.ID), b.String()+string(b.ID))
	})}
	for _, n := range s.Nodes {
		if n.IsPrimary() && !slices.ContainsFunc(s.Nodes, func(other *Node) bool { return other.replaces(n) }) {
			s.primaries = append(s.primaries, n)
		}
	}
	return s
}

// Primaries returns the primaries that have answered, without any that has been replaced.
func (s *Survey) Primaries() []*Node { return s.primaries }

// Node returns the node with an ID, or nil.
func (s *Survey) Node(id nodetable.ID) *Node {
	if i := slices.IndexFunc(s.Nodes, func(n *Node) bool { return n.ID == id }); i >= 0 {
		return s.Nodes[i]
	}
	return nil
}

// ReplicasOf returns a primary's replicas, silent ones included.
func (s *Survey) ReplicasOf(primary *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *Node) bool { return !n.Flags.Has(nodetable.Replica) || n.Primary != primary.ID })
}

// Find returns the one node that has this address, or whose ID starts like this.
func (s *Survey) Find(name string) (*Node, error) {
	const shortestPrefix = 4
	name = strings.ToLower(strings.TrimSpace(name))
	found := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *Node) bool {
		names := []string{n.String(), n.Entry.Addr().String(), model.Addr{Host: n.Hostname, Port: n.Port}.String()}
		return !slices.ContainsFunc(names, func(own string) bool { return strings.EqualFold(own, name) }) &&
			(len(name) < shortestPrefix || !strings.HasPrefix(string(n.ID), name))
	})
	switch len(found) {
	case 0:
		return nil, conflict("the cluster has no node %.64q; picket cluster check lists the addresses and IDs", name)
	case 1:
		return found[0], nil
	}
	return nil, conflict("%.64q fits both %s and %s; give a whole ID", name, found[0].ID, found[1].ID)
}

// PrimaryOf returns the primary of the shard that a node is in, or was in when it failed.
func (s *Survey) PrimaryOf(id nodetable.ID) (*Node, error) {
	n := s.Node(id)
	if n == nil {
		return nil, conflict("the cluster has no node %s", id)
	}
	if followed := s.Node(n.Primary); followed != nil && n.Flags.Has(nodetable.Replica) {
		n = followed
	}
	if slices.Contains(s.primaries, n) {
		return n, nil
	}
	for _, primary := range s.primaries {
		if slices.Contains(primary.Kin, n.ID) {
			return primary, nil
		}
	}
	if n.Silent() {
		return nil, fmt.Errorf("%s does not answer, and no replica has taken over: %w", n, n.Silence)
	}
	return nil, fmt.Errorf("the shard of %s has no primary", n)
}

// owner returns the primary whose claim to a slot has the highest epoch, or nil.
func (s *Survey) owner(of slot.Slot) (owner *Node) {
	for _, n := range s.primaries {
		if n.Slots.Has(of) && (owner == nil || n.ConfigEpoch > owner.ConfigEpoch) {
			owner = n
		}
	}
	return owner
}
