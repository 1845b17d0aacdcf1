package member

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// leaseMargin allows for clocks whose rates differ by a tenth.
	leaseMargin = Lease / 10
	// StallLimit is how long a primary waits for a commit before it gives up on its held replies.
	StallLimit = 2 * time.Second
	// heartbeat makes an idle primary find out when it can no longer commit.
	heartbeat = 500 * time.Millisecond

	unappended model.Offset = math.MaxInt64
)

// term is one spell as the primary.
type term struct {
	self model.Member
	// next is a ledger that is waiting to be appended.
	next *model.Ledger
	// markerEnd and changeEnd are the offsets just past the marker and the last change of the ledger.
	markerEnd, changeEnd model.Offset
	committed            model.Offset
	committedMembers     int
	// appendedAt is when the last byte was appended, and waitingSince when the commit last moved or fell behind.
	appendedAt, waitingSince model.Time
	// wantsEntry asks for anything at all to be appended.
	wantsEntry bool
	// quiet appends nothing unasked, so that a successor can hold every byte.
	quiet     bool
	followers []*follower
	dismissed model.NodeID
}

func (m *Member) lead(now model.Time, order model.Order, ledger model.Ledger) {
	m.stand(Leading)
	m.inStep = false
	ledger.Epoch = order.Promise.Epoch
	// Its data is the group's from here on. Its files can vouch for that once they have the marker.
	m.intact, m.catchUpTo = true, model.Position{Epoch: ledger.Epoch}
	m.term = &term{
		self: model.Member{ID: m.record.Node, Addr: order.Addr}, next: &ledger,
		markerEnd: unappended, changeEnd: unappended, waitingSince: now,
	}
}

// Due returns a ledger that a primary must append now, if there is one.
func (m *Member) Due(now model.Time) (model.Ledger, bool) {
	t := m.term
	if t == nil || m.unsaved && t.next != nil {
		return model.Ledger{}, false
	}
	if t.next == nil && !t.quiet && !m.unsaved && t.committed >= t.changeEnd {
		t.next = m.nextChange()
	}
	if next := t.next; next != nil {
		t.next, t.changeEnd, t.wantsEntry = nil, unappended, false
		return *next, true
	}
	if t.wantsEntry || !t.quiet && t.committed == m.offset && now >= t.appendedAt.Add(heartbeat) {
		t.wantsEntry = false
		return m.ledger, true
	}
	return model.Ledger{}, false
}

func (t *term) appended(now model.Time, from, to model.Offset) {
	if t.committed == from {
		t.waitingSince = now
	}
	t.appendedAt = now
	if t.next == nil {
		t.markerEnd, t.changeEnd = min(t.markerEnd, to), min(t.changeEnd, to)
	}
}

// Reveal precedes a reply that could show data.
//
// The reply waits for the commit of the last byte anyway. A majority will have
// acknowledged that byte after it was appended, and none of them answers a fence
// for a lease after that. So if the byte is younger than a lease, no other
// primary can have existed when the request was read. Otherwise it takes a new byte.
func (m *Member) Reveal(now model.Time) {
	if t := m.term; t != nil && now >= t.appendedAt.Add(Lease-leaseMargin) {
		t.wantsEntry = true
	}
}

// Committed returns the offset up to which a primary's writes are safe.
func (m *Member) Committed() model.Offset {
	if m.term == nil {
		return 0
	}
	return m.term.committed
}

// CommittedMembers counts the members in a primary's last committed ledger.
func (m *Member) CommittedMembers() int {
	if m.term == nil {
		return 0
	}
	return m.term.committedMembers
}

func (m *Member) commit(now model.Time) {
	t := m.term
	if t == nil {
		return
	}
	var room [model.MaxMembers]model.Offset
	holdings := room[:0]
	for _, member := range m.ledger.Members {
		holdings = append(holdings, m.holding(member.ID))
	}
	if len(holdings) == 0 {
		return
	}
	slices.Sort(holdings)
	if offset := holdings[len(holdings)-m.ledger.Majority()]; offset >= t.markerEnd && offset > t.committed {
		t.committed, t.waitingSince = offset, now
	}
	if t.committed >= t.changeEnd {
		t.committedMembers = len(m.ledger.Members)
	}
}

func (m *Member) holding(id model.NodeID) model.Offset {
	if id == m.record.Node && !m.unsaved {
		return m.held.Offset
	}
	if f := m.term.follower(id); f != nil {
		return f.acked
	}
	return 0
}

func (m *Member) stalled(now model.Time) time.Duration {
	if t := m.term; t != nil && t.committed < max(m.offset, t.markerEnd) {
		return now.Sub(t.waitingSince)
	}
	return 0
}

// The reasons for which a node serves no data.
var (
	ErrUnfounded = errors.New("this node has majority durability and belongs to no group yet; Picket's supervisors found one")
	ErrForming   = errors.New("this node's group has yet to reach durability-group-size members")
	ErrStalled   = errors.New("this primary cannot reach a majority of its group")
	ErrFenced    = errors.New("this node is waiting to be told who leads its group")
)

// Refusal returns why the node may serve no data now, or nil. On ErrStalled, held replies must be given up.
func (m *Member) Refusal(now model.Time) error {
	switch {
	case m.record.Group == "":
		return ErrUnfounded
	case m.stalled(now) >= StallLimit:
		return ErrStalled
	case m.state != Leading && !m.inStep:
		return ErrFenced
	case !m.ledger.Formed:
		return ErrForming
	case m.term != nil && m.term.markerEnd == unappended:
		return errUnsaved
	}
	return nil
}

// Quiesce stops or resumes a primary's own appends, around a planned handover.
func (m *Member) Quiesce(quiet bool) {
	if m.term != nil {
		m.term.quiet = quiet
	}
}

// Drained reports whether everything is committed, and the successor holds it.
func (m *Member) Drained(successor model.NodeID) bool {
	return m.term == nil || m.term.committed == m.offset && m.holding(successor) == m.offset
}
