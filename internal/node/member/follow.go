package member

import (
	"errors"
	"fmt"

	"github.com/picket-ha/picket/internal/model"
)

// Welcome is a primary's answer to a node that asks for its stream.
type Welcome struct {
	Group model.GroupID
	// Position has the primary's epoch, and an offset past all that the node can have acknowledged to it.
	Position model.Position
	// RolledBack says that the node calls itself intact, and holds less than it has acknowledged.
	RolledBack bool
}

// Join takes a primary's welcome. The stream may be asked for once the record is saved.
func (m *Member) Join(welcome Welcome) error {
	switch {
	case m.state == Leading:
		return errors.New("this node is a primary")
	case m.record.Group != "" && welcome.Group != m.record.Group:
		return fmt.Errorf("the primary leads group %s, and this node belongs to %s", welcome.Group, m.record.Group)
	case welcome.Position.Epoch < m.record.Promise.Epoch:
		return fmt.Errorf("the primary is of epoch %v, and this node has promised %v", welcome.Position.Epoch, m.record.Promise.Epoch)
	}
	m.unsaved = m.unsaved || m.record.Group == ""
	m.record.Group, m.catchUpTo = welcome.Group, welcome.Position
	m.intact = m.intact && !welcome.RolledBack
	// With no attempt, even in the same epoch: a promotion that is still on its way must now fail.
	m.promise(model.Promise{Epoch: welcome.Position.Epoch})
	m.stand(Joining)
	return nil
}

// Accepts reports whether the link that was last welcomed may still bring a copy or a stream.
func (m *Member) Accepts() bool { return !m.unsaved && m.state == Joining || m.state == Following }

// Copied reports that a complete copy has replaced the data.
func (m *Member) Copied(now model.Time, ledger model.Ledger, offset model.Offset) {
	m.ledger, m.held = model.Ledger{}, model.Position{}
	m.Appended(now, offset, &ledger)
}

// Linked reports that the data is now a prefix of the primary's, by resuming or by a copy.
func (m *Member) Linked() {
	if m.state == Joining {
		m.stand(Following)
		m.inStep = true
		m.checkCaughtUp()
	}
}

// Unlinked reports that the link has ended.
func (m *Member) Unlinked() {
	if m.state != Leading {
		m.stand(Idle)
	}
}

// Acknowledge returns the offset to send to the primary, if any may be sent.
func (m *Member) Acknowledge(now model.Time) (model.Offset, bool) {
	if m.state != Following || m.unsaved {
		return 0, false
	}
	m.ackedAt = now
	return m.held.Offset, true
}

// Spoiled reports that the data is no longer any state that a primary had.
func (m *Member) Spoiled() {
	m.ledger, m.offset, m.held, m.intact, m.inStep = model.Ledger{}, 0, model.Position{}, false, false
	m.promise(m.record.Promise)
	m.stand(Idle)
}
