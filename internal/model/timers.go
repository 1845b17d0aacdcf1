package model

import "time"

// Timers are the periods that SENTINEL DEBUG can change. Each is the longest
// that a supervisor lets pass: a short down-after makes it faster by itself.
type Timers struct {
	Info, Ping, Ask, Hello time.Duration
	// Election bounds one campaign.
	Election time.Duration
}

// DefaultTimers returns Sentinel's values.
func DefaultTimers() Timers {
	return Timers{Info: 10 * time.Second, Ping: time.Second, Ask: time.Second, Hello: HelloPeriod, Election: 10 * time.Second}
}

// CrashPoints are the steps of a failover at which SENTINEL SIMULATE-FAILURE ends the process.
type CrashPoints uint8

// The crash points, with the bits that INFO shows.
const (
	CrashAfterElection CrashPoints = 1 << iota
	CrashAfterPromotion
)
