package supervisor

import (
	"slices"
	"sync"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// board holds the latest snapshot of each group, for every goroutine but the loop to read.
type board struct {
	started  time.Time
	self     model.Voter
	identity model.Identity

	mu     sync.RWMutex
	order  []*slot
	byName map[string]*slot
}

type slot struct {
	status *model.GroupStatus
	// changed is closed when held discovery replies should look again.
	changed chan struct{}
}

func newBoard(self model.Voter, groups []model.Settings) *board {
	b := &board{
		started: time.Now(), self: self, byName: map[string]*slot{},
		identity: model.Identity{Kind: model.KindPicket, ID: self.ID},
	}
	for _, settings := range groups {
		s := &slot{status: &model.GroupStatus{Settings: settings}, changed: make(chan struct{})}
		b.order, b.byName[settings.Name] = append(b.order, s), s
	}
	return b
}

// Now starts well above zero, which means "has not happened".
func (b *board) Now() model.Time { return model.Time(time.Hour + time.Since(b.started)) }

// Identity implements api.Supervisor.
func (b *board) Identity() model.Identity { return b.identity }

// Groups implements api.Supervisor.
func (b *board) Groups() []*model.GroupStatus {
	b.mu.RLock()
	defer b.mu.RUnlock()
	groups := make([]*model.GroupStatus, len(b.order))
	for i, s := range b.order {
		groups[i] = s.status
	}
	return groups
}

// Group implements api.Supervisor.
func (b *board) Group(name string) (*model.GroupStatus, <-chan struct{}) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	s := b.byName[name]
	if s == nil {
		return nil, nil
	}
	return s.status, s.changed
}

// Hellos implements gossip.Sink.
func (b *board) Hellos() []model.Hello {
	var hellos []model.Hello
	for _, status := range b.Groups() {
		hellos = append(hellos, model.Hello{
			From: b.self, CurrentEpoch: status.View.CurrentEpoch,
			Group: status.Settings.Name, Primary: status.Primary.Addr, ConfigEpoch: status.ConfigEpoch,
		})
	}
	return hellos
}

// Seeds implements gossip.Sink. Only a port that a peer has named is used: a guess could hit another service.
func (b *board) Seeds() []string {
	var seeds []string
	for _, status := range b.Groups() {
		for _, peer := range status.Peers {
			seed := model.Addr{Host: peer.Addr.Host, Port: peer.Identity.GossipPort}
			if seed.Port != 0 && !slices.Contains(seeds, seed.String()) {
				seeds = append(seeds, seed.String())
			}
		}
	}
	return seeds
}

func (b *board) post(statuses []*model.GroupStatus) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, status := range statuses {
		s := b.byName[status.Settings.Name]
		if status.Unsettled != s.status.Unsettled || status.Primary.Addr != s.status.Primary.Addr {
			close(s.changed)
			s.changed = make(chan struct{})
		}
		s.status = status
	}
}
