package model

import (
	"math"
	"time"
)

// Time is a reading of one supervisor's monotonic clock, in nanoseconds.
// Readings are positive; zero means "has not happened".
type Time int64

// Never is the deadline of something that is not scheduled.
const Never Time = math.MaxInt64

// Add returns the time d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns how long after earlier t is.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t - earlier) }

// NextBeat returns when periodic work that last ran at t is next due; at once
// if t is zero. Beats fall on multiples of the period, so that the work of many
// groups shares one wake-up.
func (t Time) NextBeat(period time.Duration) Time {
	if t == 0 {
		return 0
	}
	return (t/Time(period) + 1) * Time(period)
}

// Alarm finds the earliest of the deadlines that a step is still waiting for.
// Asking whether a deadline has passed also books the wake-up for it, so no
// check can be left without one.
type Alarm struct {
	Now  Time
	Next Time
}

// NewAlarm returns an alarm with nothing booked.
func NewAlarm(now Time) Alarm { return Alarm{Now: now, Next: Never} }

// Due reports whether the deadline has come, and books it if it has not.
func (a *Alarm) Due(deadline Time) bool {
	if deadline <= a.Now {
		return true
	}
	a.Next = min(a.Next, deadline)
	return false
}
