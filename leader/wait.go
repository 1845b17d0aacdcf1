package leader

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	checkPeriod = 50 * time.Millisecond
	// patience is how long a Picket leader may be silent, beyond a few round trips.
	patience = 500 * time.Millisecond
)

// wait is the time for which a failover is left to another supervisor.
type wait struct {
	leader    model.SupervisorID
	since     model.Time
	checkedAt model.Time
	// slack is the most that has spaced the checks, and so outlasts a rush.
	slack time.Duration
}

func (e *Election) await(now model.Time, leader model.SupervisorID) {
	e.activity, e.wait = model.Waiting, wait{leader: leader, since: now, checkedAt: now}
}

func (e *Election) advanceWait(s *model.Step) {
	if reason := e.waitIsOver(s); reason != "" {
		s.Note("no longer waiting for " + string(e.wait.leader) + ": " + reason)
		e.becomeIdle(s.Now)
	}
}

// waitIsOver returns why the leader is no longer worth waiting for, or "".
//
// Sentinel waits twice failover-timeout whatever happens. That remains the
// limit, and the only one for a leader that cannot be asked and may be a
// Sentinel: one goes on to promote even after it has been outbid.
func (e *Election) waitIsOver(s *model.Step) string {
	w := &e.wait
	w.slack = max(w.slack, s.Slack)
	if s.Due(w.since.Add(2 * e.settings.FailoverTimeout)) {
		return "twice failover-timeout has passed"
	}
	reports := e.voters.Reports()
	index := slices.IndexFunc(reports, func(r model.Report) bool { return r.ID == w.leader })
	if index < 0 {
		if s.Due(w.since.Add(s.Timers.Election)) {
			return "it has not become a voter"
		}
		return ""
	}
	leader := reports[index]
	switch {
	case leader.AskedAt > w.since && leader.View.Activity != model.Campaigning && leader.View.Activity != model.Promoting:
		return "it is not failing over"
	case leader.FailedAt > w.since && leader.Gone:
		return "its process is gone"
	case leader.Kind == model.KindPicket && s.Due(max(w.since, leader.HeardAt).Add(patience+4*leader.RoundTrip+2*w.slack)):
		return "it does not answer"
	}
	if period := checkPeriod + s.Slack; s.Due(w.checkedAt.Add(period)) {
		w.checkedAt = s.Now
		s.Due(s.Now.Add(period))
	}
	if w.checkedAt > w.since {
		e.voters.Poll(s, w.leader, w.checkedAt)
	}
	return ""
}
