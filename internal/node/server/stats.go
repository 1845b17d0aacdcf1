package server

import (
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/node/latency"
)

// maxErrorCodes bounds INFO errorstats.
const maxErrorCodes = 128

type commandStats struct {
	calls, rejected, failed int64
	spent                   time.Duration
	// durations is nil until latency-tracking has seen a call.
	durations *latency.Histogram
}

// stats are the server's own counters for INFO.
type stats struct {
	counters
	commands []commandStats
	// runningCopies is a gauge, so CONFIG RESETSTAT leaves it.
	runningCopies int
	// loadedKeys counts those of the last snapshot that was loaded.
	loadedKeys int
}

type counters struct {
	connections, rejectedConnections        int64
	bytesIn, bytesOut                       int64
	reads, writes                           int64
	replicationBytesIn, replicationBytesOut int64
	copies, resumptions, refusedResumptions int64
	queryLimitDrops, outputLimitDrops       int64
	errorReplies                            int64
	errors                                  map[string]int64

	expiry    effort
	overLimit spells
	buffers   bufferPeaks

	callRate, inRate, outRate             rate
	replicationInRate, replicationOutRate rate
	sampledAt                             time.Time
}

// effort is what periodic work has cost, and how often it ran out of time.
type effort struct {
	spent    time.Duration
	cutShort int64
}

func (e *effort) add(spent time.Duration, unfinished bool) {
	if e.spent += spent; unfinished {
		e.cutShort++
	}
}

// spells is how long a condition has held, in all and without a break, going by samples of it.
type spells struct {
	total, current time.Duration
	holds          bool
	sampledAt      time.Duration
}

func (p *spells) sample(now time.Duration, holds bool) {
	if holds && p.holds {
		p.total, p.current = p.total+now-p.sampledAt, p.current+now-p.sampledAt
	} else {
		p.current = 0
	}
	p.holds, p.sampledAt = holds, now
}

// rate is the growth of a counter between its last two samples.
type rate struct {
	perSecond float64
	sampled   int64
}

func (st *stats) reset() {
	st.counters = counters{}
	clear(st.commands)
}

func (st *stats) countError(text string) {
	code, _, _ := strings.Cut(text, " ")
	if st.errors == nil {
		st.errors = map[string]int64{}
	}
	if st.errorReplies++; st.errors[code] > 0 || len(st.errors) < maxErrorCodes {
		st.errors[strings.Clone(code)]++
	}
}

func (st *stats) calls() (total int64) {
	for _, counts := range st.commands {
		total += counts.calls
	}
	return total
}

func (st *stats) sample(now time.Time) {
	update := func(r *rate, total int64) {
		if !st.sampledAt.IsZero() {
			r.perSecond = float64(total-r.sampled) / now.Sub(st.sampledAt).Seconds()
		}
		r.sampled = total
	}
	update(&st.callRate, st.calls())
	update(&st.inRate, st.bytesIn)
	update(&st.outRate, st.bytesOut)
	update(&st.replicationInRate, st.replicationBytesIn)
	update(&st.replicationOutRate, st.replicationBytesOut)
	st.sampledAt = now
}
