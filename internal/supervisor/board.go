package supervisor

import (
	"slices"
	"sync"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// board holds the latest snapshot of each group, for every goroutine but the loop to read.
type board struct {
	started time.Time

	mu       sync.RWMutex
	identity model.Identity
	// announced is the address in this supervisor's hellos.
	announced model.Addr
	order     []*slot
	byName    map[string]*slot
}

type slot struct {
	// status is nil, and the group is not shown, until its first snapshot.
	status *model.GroupStatus
	// changed is closed when held discovery replies should look again.
	changed chan struct{}
}

func newBoard(id model.SupervisorID) *board {
	return &board{started: time.Now(), byName: map[string]*slot{}, identity: model.Identity{Kind: model.KindPicket, ID: id}}
}

// Now starts well above zero, which means "has not happened".
func (b *board) Now() model.Time { return model.Time(time.Hour + time.Since(b.started)) }

// Identity implements api.Supervisor.
func (b *board) Identity() model.Identity {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.identity
}

func (b *board) setGossipPort(port uint16) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.identity.GossipPort = port
}

// Groups implements api.Supervisor.
func (b *board) Groups() []*model.GroupStatus {
	b.mu.RLock()
	defer b.mu.RUnlock()
	groups := make([]*model.GroupStatus, 0, len(b.order))
	for _, s := range b.order {
		if s.status != nil {
			groups = append(groups, s.status)
		}
	}
	return groups
}

// Group implements api.Supervisor.
func (b *board) Group(name string) (*model.GroupStatus, <-chan struct{}) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	s := b.byName[name]
	if s == nil || s.status == nil {
		return nil, nil
	}
	return s.status, s.changed
}

// settings returns zero for an unknown group.
func (b *board) settings(name string) model.Settings {
	if status, _ := b.Group(name); status != nil {
		return status.Settings
	}
	return model.Settings{}
}

func (b *board) self() model.Voter {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return model.Voter{ID: b.identity.ID, Addr: b.announced}
}

func (b *board) announce(addr model.Addr) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.announced = addr
}

func (b *board) add(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byName[name] != nil {
		return // A shard has gone and come back within one step.
	}
	s := &slot{changed: make(chan struct{})}
	b.order, b.byName[name] = append(b.order, s), s
}

func (b *board) remove(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	removed := b.byName[name]
	if removed == nil {
		return // A cluster has no slot of its own.
	}
	delete(b.byName, name)
	b.order = slices.DeleteFunc(b.order, func(s *slot) bool { return s == removed })
	close(removed.changed)
}

// post ignores the status of a group that has been removed.
func (b *board) post(statuses []*model.GroupStatus) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, status := range statuses {
		s := b.byName[status.Settings.Name]
		if s == nil {
			continue
		}
		if s.status != nil && (status.Unsettled != s.status.Unsettled || status.Primary.Addr != s.status.Primary.Addr) {
			close(s.changed)
			s.changed = make(chan struct{})
		}
		s.status = status
	}
}
