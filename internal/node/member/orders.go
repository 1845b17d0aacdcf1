package member

import (
	"errors"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

var errUnsaved = errors.New("this node cannot save its state")

// Found makes a node that has no group the primary and only member of a new one.
func (m *Member) Found(now model.Time, order model.Order, group model.GroupID) error {
	switch {
	case m.record.Group != "":
		return fmt.Errorf("this node already belongs to group %s", m.record.Group)
	case order.Node != m.record.Node || order.Promise.Epoch == 0 || order.Addr == model.Addr{}:
		return fmt.Errorf("the order is not for this node, %s", m.record.Node)
	}
	m.record.Group = group
	m.promise(order.Promise)
	m.lead(now, order, model.Ledger{Group: group, Members: []model.Member{{ID: m.record.Node, Addr: order.Addr}}})
	return nil
}

// CanFence returns the error that Fence would, and changes nothing.
func (m *Member) CanFence(order model.Order) error {
	promised := m.record.Promise
	switch err := m.checkGroup(order.Group); {
	case err != nil:
		return err
	case order.Promise.Attempt == "":
		return errors.New("a fence needs an attempt")
	case order.Promise == promised && m.ledger.Epoch < promised.Epoch && m.state == Idle:
		return nil // A repeat.
	case order.Promise.Epoch <= promised.Epoch:
		return fmt.Errorf("this node has promised epoch %v", promised.Epoch)
	}
	return nil
}

// Fence promises an epoch to one attempt, and stops the node. It returns when
// to call Fenced: by then any lease that rests on this node has run out.
func (m *Member) Fence(order model.Order) (answerAt model.Time, err error) {
	if err := m.CanFence(order); err != nil {
		return 0, err
	}
	if order.Promise != m.record.Promise {
		m.promise(order.Promise)
		m.stand(Idle)
		m.inStep = false
	}
	return m.ackedAt.Add(Lease), nil
}

// Fenced returns nil if the fence still holds, and so Status is the answer to it.
func (m *Member) Fenced(order model.Order) error {
	switch {
	case m.record.Promise != order.Promise || m.ledger.Epoch >= order.Promise.Epoch:
		return fmt.Errorf("this node has moved on, to epoch %v", m.record.Promise.Epoch)
	case m.unsaved:
		return errUnsaved
	}
	return nil
}

// Promote makes a fenced node the primary of the epoch that it promised.
func (m *Member) Promote(now model.Time, order model.Order) error {
	if err := m.checkGroup(order.Group); err != nil {
		return err
	}
	switch {
	case order.Run != m.config.Run:
		return errors.New("this node has restarted since it answered the fence")
	case order.Promise.Attempt == "" || order.Addr == model.Addr{}:
		return errors.New("a promotion needs an attempt and an address")
	case m.state == Leading && order.Promise == m.record.Promise:
		return nil // A repeat.
	}
	if err := m.Fenced(order); err != nil {
		return err
	}
	ledger := m.ledger
	if len(order.Survivors) > 0 {
		ledger = model.Ledger{Group: order.Group, Formed: true, Members: slices.Clone(order.Survivors)}
	}
	if len(ledger.Members) == 0 {
		return errors.New("this node has none of the group's data")
	}
	m.promise(order.Promise)
	m.lead(now, order, ledger)
	return nil
}

// Redirect checks an order to follow a primary, and stops whatever the node was doing.
// It promises nothing: that takes the primary's own word, in Join.
func (m *Member) Redirect(order model.Order) error {
	if err := m.checkGroup(order.Group); err != nil && m.record.Group != "" {
		return err
	}
	promised := m.record.Promise.Epoch
	if order.Promise.Epoch < promised || order.Promise.Epoch == promised && m.state == Leading {
		return fmt.Errorf("this node has promised epoch %v", promised)
	}
	m.stand(Idle)
	return nil
}

func (m *Member) checkGroup(group model.GroupID) error {
	switch {
	case m.record.Group == "":
		return errors.New("this node belongs to no group yet")
	case group != m.record.Group:
		return fmt.Errorf("this node belongs to group %s, not %s", m.record.Group, group)
	}
	return nil
}
