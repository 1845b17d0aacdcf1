package member

import (
	"errors"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// joiningLag is how far behind a node may be and still become a member, whom commits then wait for.
	joiningLag = 1 << 20
	// maxFollowers bounds the nodes that a primary remembers.
	maxFollowers = 64
)

// follower is a node that has asked this primary for its stream.
type follower struct {
	model.Member
	// acked outlives the link. A node that has lost it is not intact until it has it again.
	acked      model.Offset
	welcomedAt model.Offset
	links      int
}

func (t *term) follower(id model.NodeID) *follower {
	for _, f := range t.followers {
		if f.ID == id {
			return f
		}
	}
	return nil
}

// Admit checks a node that asks for the stream. Append what is Due, and then send it Welcome.
// Each success must be paired with a Dropped.
func (m *Member) Admit(caller model.Membership, addr model.Addr) (rolledBack bool, err error) {
	t := m.term
	switch {
	case t == nil || m.unsaved || t.markerEnd == unappended:
		return false, errors.New("this node does not lead a group")
	case caller.Group != "" && caller.Group != m.record.Group:
		return false, fmt.Errorf("this node leads group %s, and the caller belongs to %s", m.record.Group, caller.Group)
	case caller.Promise.Epoch > m.ledger.Epoch:
		return false, fmt.Errorf("this primary is of epoch %v, and the caller has promised %v", m.ledger.Epoch, caller.Promise.Epoch)
	}
	t.followers = slices.DeleteFunc(t.followers, func(f *follower) bool { return f.links == 0 && !m.ledger.Has(f.ID) })
	f := t.follower(caller.Node)
	switch {
	case caller.Node == m.record.Node || f != nil && f.links > 0 && f.Addr != addr:
		return false, fmt.Errorf("another node has the ID %s; a data folder must not be copied to a second node", caller.Node)
	case f == nil && len(t.followers) >= maxFollowers:
		return false, errors.New("this primary has too many followers")
	case f == nil:
		f = &follower{}
		t.followers = append(t.followers, f)
	}
	f.Member, f.welcomedAt = model.Member{ID: caller.Node, Addr: addr}, m.offset
	f.links++
	// A node that resumes may have got this far without the ledger, as a plain replica.
	t.wantsEntry = true
	return caller.Intact && caller.Position.Offset < f.acked, nil
}

// Welcome returns the answer for a node that Admit has passed.
func (m *Member) Welcome(rolledBack bool) Welcome {
	return Welcome{Group: m.record.Group, Position: m.Position(), RolledBack: rolledBack}
}

// Dropped reports the end of a link that was admitted in the given epoch.
func (m *Member) Dropped(id model.NodeID, epoch model.Epoch) {
	if f := m.linked(id, epoch); f != nil {
		f.links--
	}
}

// Acked takes an acknowledgement on a link that was admitted in the given epoch.
func (m *Member) Acked(now model.Time, id model.NodeID, epoch model.Epoch, offset model.Offset) {
	if f := m.linked(id, epoch); f != nil && offset > f.acked && offset <= m.offset {
		f.acked = offset
		m.commit(now)
	}
}

func (m *Member) linked(id model.NodeID, epoch model.Epoch) *follower {
	if m.term == nil || epoch != m.ledger.Epoch {
		return nil
	}
	return m.term.follower(id)
}

// Followers counts the other members that are connected.
func (m *Member) Followers() (n int) {
	for _, member := range m.ledger.Members {
		if member.ID != m.record.Node && m.present(member.ID) {
			n++
		}
	}
	return n
}

// Dismiss asks for a member that has been stopped to be removed.
func (m *Member) Dismiss(id model.NodeID) error {
	switch {
	case m.term == nil:
		return errors.New("only the primary can remove a member")
	case !m.ledger.Has(id):
		return fmt.Errorf("%s is not a member", id)
	case m.present(id):
		return fmt.Errorf("member %s is running, and would join again; stop it first", id)
	case len(m.ledger.Members) <= m.config.GroupSize:
		return fmt.Errorf("the group would fall below durability-group-size %d; start the replacement first", m.config.GroupSize)
	}
	m.term.dismissed = id
	return nil
}

func (m *Member) present(id model.NodeID) bool {
	if m.term == nil {
		return false
	}
	f := m.term.follower(id)
	return id == m.record.Node || f != nil && f.links > 0
}

// full reports whether enough members are present to form a group. It counts addresses: a node
// that was wiped is listed under each of its IDs, and its old link may not yet look dead.
func (m *Member) full() bool {
	addrs := map[model.Addr]bool{}
	for _, member := range m.ledger.Members {
		if m.present(member.ID) {
			addrs[member.Addr] = true
		}
	}
	return len(addrs) >= m.config.GroupSize
}

// nextChange returns the ledger with one change made, or nil. Any two
// majorities of lists that differ by one member share a node.
func (m *Member) nextChange() *model.Ledger {
	t, ledger := m.term, m.ledger
	if !ledger.Formed && m.full() {
		return &model.Ledger{Group: ledger.Group, Epoch: ledger.Epoch, Formed: true, Members: ledger.Members}
	}
	if changed := m.with(t.self); changed != nil {
		return changed
	}
	for _, f := range t.followers {
		if f.links > 0 && f.acked > f.welcomedAt && f.acked+joiningLag >= t.committed {
			if changed := m.with(f.Member); changed != nil {
				return changed
			}
		}
	}
	if len(ledger.Members) <= m.config.GroupSize {
		return nil
	}
	for i, gone := range ledger.Members {
		// A new ID at a member's address is that node with a new disk.
		displaced := slices.ContainsFunc(ledger.Members, func(other model.Member) bool { return other.Addr == gone.Addr && m.present(other.ID) })
		if !m.present(gone.ID) && (displaced || gone.ID == t.dismissed) {
			t.dismissed = ""
			return m.listing(slices.Concat(ledger.Members[:i], ledger.Members[i+1:]))
		}
	}
	return nil
}

// with returns the ledger with a node added or at its new address, or nil if there is nothing to do.
func (m *Member) with(node model.Member) *model.Ledger {
	members := m.ledger.Members
	index := slices.IndexFunc(members, func(other model.Member) bool { return other.ID == node.ID })
	switch {
	case index < 0 && len(members) < model.MaxMembers:
		return m.listing(append(slices.Clone(members), node))
	case index >= 0 && members[index] != node:
		return m.listing(slices.Replace(slices.Clone(members), index, index+1, node))
	}
	return nil
}

func (m *Member) listing(members []model.Member) *model.Ledger {
	ledger := m.ledger
	ledger.Members = members
	return &ledger
}
