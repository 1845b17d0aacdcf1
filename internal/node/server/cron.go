package server

import (
	"os"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
)

const (
	cronPeriod = 100 * time.Millisecond
	// Active expiry deletes this many keys each time that it takes the lock, for at most a quarter of the time.
	expiryBatch  = 64
	expiryBudget = cronPeriod / 4
)

type expiry struct {
	disabled bool
	// nextDB keeps one busy database from starving the others.
	nextDB int
}

// runCron does the periodic work. It runs without the lock.
func (s *Server) runCron(signals <-chan os.Signal) {
	ticker := time.NewTicker(cronPeriod)
	defer ticker.Stop()
	for tick := 0; ; tick++ {
		select {
		case <-s.lifetime.Done():
			return
		case <-signals:
			s.lock()
			s.signalled()
			s.unlock()
		case start := <-ticker.C:
			s.lock()
			s.tick(tick%int(time.Second/cronPeriod) == 0)
			for s.expireSome() && time.Since(start) < expiryBudget {
				s.unlock()
				s.lock()
			}
			s.unlock()
		}
	}
}

func (s *Server) tick(newSecond bool) {
	s.advanceShutdown()
	if s.loading || s.lifetime.Err() != nil {
		return
	}
	s.disk.Tick(s.now)
	s.tickReplication()
	s.advanceHandover()
	if s.durable != nil {
		s.tickDurable()
	}
	if !newSecond {
		return
	}
	s.stats.sample(s.now)
	for _, c := range s.clients {
		idle := c.kind == normalClient && c.waiting == nil && !c.stalled && c.subscriptions.count() == 0
		if limit := s.settings.IdleTimeout; idle && limit > 0 && s.now.Sub(c.activeAt) > limit {
			s.kill(c)
		}
		s.enforceOutputLimit(c)
	}
}

// expireSome deletes a batch of expired keys, and reports whether it found any.
func (s *Server) expireSome() bool {
	if s.loading || s.expiry.disabled || s.upstream != nil || s.pause.level != notPaused {
		return false
	}
	if s.durable != nil && s.durable.Refusal(s.durable.now) != nil {
		return false
	}
	for range s.keyspace.Databases() {
		s.expiry.nextDB = (s.expiry.nextDB + 1) % s.keyspace.Databases()
		db := s.keyspace.DB(s.expiry.nextDB)
		if db.Expiring() == 0 {
			continue
		}
		keys := db.Expired(s.now.UnixMilli(), expiryBatch)
		s.call.Expiry = command.Reap
		for _, key := range keys {
			s.call.Expire(db, key)
			s.endUnit()
		}
		if len(keys) > 0 {
			return true
		}
	}
	return false
}
