package server

import (
	"time"

	"github.com/picket-ha/picket/internal/node/command"
)

type pauseLevel uint8

const (
	notPaused pauseLevel = iota
	writesPaused
	allPaused
)

// pause holds clients' commands back. While it does, keys do not expire and the offset stands still.
type pause struct {
	// level is the strictest that anything asks for.
	level pauseLevel
	// asked and until are CLIENT PAUSE's.
	asked   pauseLevel
	until   time.Time
	timer   *time.Timer
	stalled map[*client]struct{}
}

func (p *pause) holds(flags command.Flags) bool {
	return p.level == allPaused || p.level == writesPaused && flags&(command.Write|command.MayReplicate) != 0
}

// stall keeps a client's next command from starting, and returns false for dispatch.
func (s *Server) stall(c *client) bool {
	c.stalled = true
	if len(c.held.bytes) <= maxHeld {
		s.pause.stalled[c] = struct{}{}
	}
	return false
}

// unstall lets a client try its next command again.
func (s *Server) unstall(c *client) {
	if c.stalled {
		c.stalled = false
		delete(s.pause.stalled, c)
		c.in.Interrupt()
	}
}

// pauseClients can lengthen or tighten a pause, but never the reverse.
func (s *Server) pauseClients(level pauseLevel, d time.Duration) {
	p := &s.pause
	if until := s.now.Add(d); p.asked == notPaused || until.After(p.until) {
		if p.timer != nil {
			p.timer.Stop()
		}
		p.until, p.timer = until, s.after(d, func() {
			if !s.now.Before(p.until) {
				s.unpauseClients()
			}
		})
	}
	p.asked = max(p.asked, level)
	s.reviewPause()
}

func (s *Server) unpauseClients() {
	s.pause.asked = notPaused
	s.reviewPause()
}

// reviewPause follows any change to a reason for pausing.
func (s *Server) reviewPause() {
	p := &s.pause
	if p.level = p.asked; s.handover != nil || s.shutdown != nil || s.durable != nil && s.durable.drain != nil || s.cluster != nil && s.cluster.paused {
		p.level = max(p.level, writesPaused)
	}
	for c := range p.stalled {
		s.unstall(c)
	}
	if len(s.transfers.active) > 0 {
		s.after(0, s.landTransfers)
	}
}
