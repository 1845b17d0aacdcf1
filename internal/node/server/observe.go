package server

import (
	"math"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/latency"
)

// observers are what watches the commands: SLOWLOG, LATENCY and MONITOR.
type observers struct {
	// slowFrom is the least that a command must take to concern the slow log or the latency monitor.
	slowFrom time.Duration
	slowLog  slowLog
	spikes   map[latencyEvent]*latency.History
	monitors []*client
	// line is reused for what the monitors are sent.
	line []byte
}

// applyObservation follows a change of the settings.
func (s *Server) applyObservation() {
	o, cfg := &s.observers, &s.settings.Observation
	o.slowFrom = math.MaxInt64
	if cfg.SlowMicros >= 0 {
		o.slowFrom = saturated(cfg.SlowMicros, time.Microsecond)
	}
	if cfg.SpikeMillis > 0 {
		o.slowFrom = min(o.slowFrom, saturated(cfg.SpikeMillis, time.Millisecond))
	}
	o.slowLog.trim(cfg.SlowEntries)
}

func saturated(count int64, unit time.Duration) time.Duration {
	return time.Duration(min(count, math.MaxInt64/int64(unit))) * unit
}

// lap returns the time since the clock was last read, and reads it.
func (s *Server) lap() time.Duration {
	before := s.elapsed
	s.elapsed = time.Since(s.started)
	if s.elapsed-s.nowElapsed > time.Millisecond {
		s.now, s.nowElapsed = time.Now(), s.elapsed // The rest of the batch must not see a stale clock.
	}
	return s.elapsed - before
}

// count adds a command to INFO's figures. One that is run again after it has blocked is one call.
func (s *Server) count(cmd *command.Command, took time.Duration, again bool, err error) {
	counts := &s.stats.commands[cmd.ID]
	counts.spent += took
	if err != nil {
		counts.failed++
		s.stats.countError(err.Error())
	}
	if again {
		return
	}
	counts.calls++
	if s.settings.Observation.Histograms {
		if counts.durations == nil {
			counts.durations = new(latency.Histogram)
		}
		counts.durations.Add(took)
	}
}

// noteSlow takes a command that has lasted slowFrom or more.
func (s *Server) noteSlow(c *client, r request, took time.Duration) {
	if c.kind == replayClient || s.call.Blocked != nil {
		return
	}
	if r.command.Flags&command.Fast != 0 {
		s.noteSpike(fastCommandEvent, took)
	} else {
		s.noteSpike(commandEvent, took)
	}
	// The commands of a transaction have entries of their own.
	if limit := s.settings.Observation.SlowMicros; limit >= 0 && took.Microseconds() >= limit && r.command.Name != "exec" {
		s.logSlow(c, r, took)
	}
}
