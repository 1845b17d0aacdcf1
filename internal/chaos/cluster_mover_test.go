package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/picket-ha/picket/internal/clusteradmin"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

// patience is so short that the mover often gives up, and goes on to a move that some nodes are not ready for.
const patience = 500 * time.Millisecond

// mover is an operator who moves the same slots from shard to shard without rest. No partition stops its requests.
type mover struct {
	// started counts the moves that have begun.
	started atomic.Int64

	mu             sync.Mutex
	source, target int
	// lastBegan is when the last move that ended well began.
	lastBegan   time.Duration
	failure     error
	slots, keys int
}

func (*mover) Note(string) {}

func (m *mover) Moved(slots, _ int) {
	if slots == 0 {
		m.started.Add(1)
	}
}

func (m *mover) ends() (source, target int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.source, m.target
}

func (m *mover) movedSince(since time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lastBegan < since {
		return fmt.Errorf("no slot has moved; the last failure: %w", m.failure)
	}
	return nil
}

// startMover returns a function that lets it finish a move, and waits.
func (c *cluster) startMover(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	first := model.Addr{Host: testbed.Host, Port: uint16(c.nodes[0].publicPort)}
	admin := clusteradmin.New(clusteradmin.Options{Seed: first, Patience: patience, RequestTimeout: time.Second, Progress: &c.mover})
	var running sync.WaitGroup
	running.Go(func() {
		defer admin.Close()
		random := rand.New(rand.NewPCG(seed, 0))
		for pause(ctx, redialPause) {
			if !c.moveOnce(admin, 1+random.IntN(shards-1)) {
				pause(ctx, upTo(random, 2*patience)) // Clients get time with what the fault has left.
			}
		}
	})
	c.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
		admin := clusteradmin.New(clusteradmin.Options{Seed: first})
		defer admin.Close()
		_, err := admin.Resume(c.t.Context())
		c.must(err)
	}
}

func (c *cluster) moveOnce(admin *clusteradmin.Admin, distance int) (succeeded bool) {
	m, began := &c.mover, c.history.now()
	m.mu.Lock()
	target := (m.source + distance) % shards
	if m.failure != nil && m.target != m.source {
		target = m.target
	}
	m.target = target
	m.mu.Unlock()
	moved, err := admin.Move(c.t.Context(), c.moving, testbed.Addr(c.members(target)[0].publicPort))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure, m.keys = err, m.keys+moved.Keys; err == nil {
		m.lastBegan = began
	}
	if moved.Slots > moved.Resumed || err == nil {
		m.source, m.target, m.slots = target, m.source, m.slots+c.moving.Len()
	}
	return err == nil
}
