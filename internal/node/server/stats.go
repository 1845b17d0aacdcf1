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
}

type counters struct {
	connections, rejectedConnections        int64
	bytesIn, bytesOut                       int64
	replicationBytesIn, replicationBytesOut int64
	copies, resumptions, refusedResumptions int64
	queryLimitDrops, outputLimitDrops       int64
	errorReplies                            int64
	errors                                  map[string]int64

	// callsPerSecond is measured between samples.
	callsPerSecond, sampledCalls int64
	sampledAt                    time.Time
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
	calls := st.calls()
	if !st.sampledAt.IsZero() {
		st.callsPerSecond = int64(float64(calls-st.sampledCalls) / now.Sub(st.sampledAt).Seconds())
	}
	st.sampledCalls, st.sampledAt = calls, now
}
