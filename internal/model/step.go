package model

import "time"

// Step is what the decision packages are handed each time that a group is
// looked at: the time, a place for effects, and the journal.
type Step struct {
	Alarm
	Voice
	Journal *Journal
	Timers  *Timers
	// Phase shifts the group's beats, so that a large fleet's probes come in small batches.
	Phase time.Duration
	// Hushed halves the group's routine probes, and makes hellos through its nodes and checks of rights HushFactor times rarer.
	Hushed bool
	// Crowd counts the other groups whose primaries have just failed, and whose work may delay this one's.
	Crowd int
	// Slack is zero except in a rush, when the supervisor has more work than time. Routine
	// work then waits, and the periods and the patience with peers grow by this much.
	Slack time.Duration
}

// A supervisor with more groups than SmallFleet spreads their beats, and hushes those that are well.
const (
	SmallFleet = 32
	HushFactor = 10
)

// Pace is what the connections need to know of the fleet's state.
type Pace uint32

// The paces. From HushedPace on, a hello channel may rightly be silent for long.
const (
	UsualPace Pace = iota
	HushedPace
	// IdlePace is HushedPace with every group hushed, and far less work than one core can do.
	IdlePace
	RushedPace
)

// Rushed reports whether there is a rush.
func (s *Step) Rushed() bool { return s.Slack > 0 }

// OnBeat is Due for periodic work that last ran at a time, or zero if it never has.
func (s *Step) OnBeat(last Time, period time.Duration) bool {
	if last == 0 {
		return true
	}
	shift := s.Phase % period
	return s.Due(last.Add(shift).NextBeat(period).Add(-shift))
}

// Revision counts changes to the State.
type Revision uint64

// Fate says what became of a change to the State.
type Fate uint8

// The fates of a change.
const (
	Saving Fate = iota
	Saved
	// Unsaved: the save failed. A later one may still succeed.
	Unsaved
)

// Journal tracks how much of the State is on disk.
type Journal struct {
	Changed Revision
	Saved   Revision
	Failed  Revision
}

// Change records that the State differs from what is on disk.
func (j *Journal) Change() Revision {
	j.Changed++
	return j.Changed
}

// Fate says what became of a change.
func (j *Journal) Fate(change Revision) Fate {
	switch {
	case change <= j.Saved:
		return Saved
	case change <= j.Failed:
		return Unsaved
	default:
		return Saving
	}
}

// Broken reports whether the last save failed.
func (j *Journal) Broken() bool { return j.Failed > j.Saved }

// Cause is why a supervisor might want to lead.
type Cause struct {
	// Since is when it saw the primary go down, or was asked for a switchover; zero if neither.
	Since Time
	// Ordered is set for a switchover, which needs no quorum of down reports.
	Ordered bool
	// Hopeless says that a leader would find nothing to promote.
	Hopeless bool
}
