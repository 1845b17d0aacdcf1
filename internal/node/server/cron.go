package server

import (
	"os"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
)

const (
	cronPeriod = 100 * time.Millisecond
	// Active expiry deletes this many keys at once, for at most a quarter of the time.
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
		case <-ticker.C:
			s.lock()
			s.ticks.Add(1)
			s.tick(tick%int(time.Second/cronPeriod) == 0)
			s.stats.expiry.add(s.inTurns(expiryEvent, s.expireSome))
			s.inTurns(evictionEvent, s.reclaimSome)
			limit := s.settings.Eviction.MaxMemory
			s.stats.overLimit.sample(s.elapsed, limit > 0 && s.countedMemory() > limit)
			s.inTurns(trackingEvent, s.forgetSome)
			s.serveBlocked() // Some waits end when their key expires.
			s.unlock()
		}
	}
}

func (s *Server) tick(newSecond bool) {
	s.advanceShutdown()
	if s.loading || s.lifetime.Err() != nil {
		return
	}
	s.reportLoad()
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
	s.sampleBuffers()
	s.transfers.pool.Sweep(s.now)
	for _, c := range s.clients {
		if unsent := c.out.Unsent(); c.kind == normalClient && unsent != c.unsentAtTick {
			c.unsentAtTick, c.activeAt = unsent, s.now
		}
		idle := c.kind == normalClient && c.waiting == nil && !c.stalled && len(c.held.parts) == 0 && c.subscriptions.count() == 0 && !c.monitoring
		if limit := s.settings.IdleTimeout; idle && limit > 0 && s.now.Sub(c.activeAt) > limit {
			s.kill(c)
		}
		s.enforceOutputLimit(c)
	}
}

// inTurns repeats a step while it has more to do, and lets clients have the lock between its turns.
// A turn lasts as long as the wait before it, or many busy clients would add keys faster than they go.
func (s *Server) inTurns(event latencyEvent, step func() (more bool)) (spent time.Duration, unfinished bool) {
	for left, turn := expiryBudget, time.Duration(0); ; {
		start, more := time.Now(), step()
		for more && time.Since(start) < min(turn, left) {
			more = step()
		}
		end := time.Now()
		s.noteSpike(event, end.Sub(start))
		if left -= end.Sub(start); !more || left <= 0 {
			return expiryBudget - left, more
		}
		s.unlock()
		s.lock()
		turn = s.now.Sub(end)
	}
}

// expireSome deletes a batch of expired keys and fields, and reports whether it found any.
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
		if db.Expiring() == 0 && db.Timed() == 0 {
			continue
		}
		keys := db.Expired(s.now.UnixMilli(), expiryBatch)
		s.call.Expiry = command.Reap
		for _, key := range keys {
			s.call.Expire(db, key)
			s.endUnit()
		}
		if s.expireFields(db) || len(keys) > 0 {
			return true
		}
	}
	return false
}
