package leader

import (
	"fmt"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// baseTurn allows for timers and scheduling on a network with no delay.
	baseTurn = 5 * time.Millisecond
	// When many groups fail together, a candidate's requests queue behind those for the others.
	turnPerGroup   = 3 * time.Millisecond
	maxCrowdedTurn = 6 * time.Second
	// splitGrace is how long the remaining votes are awaited after the first no.
	splitGrace = 40 * time.Millisecond
	maxJitter  = time.Second
	// reportAge is how recently a voter must have answered to count as within reach.
	reportAge = 3 * time.Second
)

type campaign struct {
	startedAt model.Time
	// deniedAt is when the first voter said no.
	deniedAt model.Time
}

// considerStanding starts a campaign when it could be won and it is this supervisor's turn.
//
// A supervisor in a minority never stands. It could not win, and its ever
// higher epochs would unseat a working leader once it was heard again.
func (e *Election) considerStanding(s *model.Step, cause model.Cause) {
	if s.Journal.Broken() {
		s.Warn(&e.warning, "not standing for leader: the state file cannot be written")
		return
	}
	if cause.Ordered {
		e.restUntil = 0
	}
	if s.Journal.Fate(e.voteChange) == model.Saving || !s.Due(e.restUntil) {
		return
	}
	since := max(cause.Since, e.idleSince, e.restUntil)
	e.voters.Poll(s, "", since)
	reports, reached, unanswered := e.voters.Reports(), 1, 0
	for _, report := range reports {
		switch {
		case report.AskedAt < max(since, s.Now.Add(-reportAge-2*s.Slack), report.FailedAt):
			if report.FailedAt < since {
				unanswered++
			}
		case atWork(report):
			e.await(s.Now, report.ID)
			e.advanceWait(s)
			return
		case report.View.Primary == s.Primary && !report.View.Paused:
			reached++
		}
	}
	if reached < e.needed() {
		if reached+unanswered < e.needed() {
			s.Warn(&e.warning, fmt.Sprintf("no failover: a leader needs %d votes, and only %d of %d voters are within reach",
				e.needed(), reached, len(reports)+1))
		}
		e.standAt = 0
		return
	}
	if e.standAt == 0 {
		e.standAt = s.Now.Add(e.delay(s, reports))
	}
	if cause.Ordered && e.defeats == 0 || s.Due(e.standAt) && e.othersPassed(s, reports) {
		e.stand(s)
	}
}

// othersPassed checks once more with those whose turn came earlier. One of them
// may be standing already, its request held up by a slow disk.
func (e *Election) othersPassed(s *model.Step, reports []model.Report) bool {
	passed := true
	for _, report := range reports {
		if e.comesAfter(report) && max(report.AskedAt, report.FailedAt) < e.standAt {
			e.voters.Poll(s, report.ID, e.standAt)
			passed = false
		}
	}
	return passed || s.Due(e.standAt.Add(turnLength(s, reports)))
}

func (e *Election) comesAfter(report model.Report) bool {
	return report.Reachable && report.Kind == model.KindPicket && report.ID < e.self
}

// atWork reports whether a voter should be left to finish. A Sentinel goes on
// campaigning for seconds after it has lost, so its votes are counted instead.
func atWork(report model.Report) bool {
	return report.View.Activity == model.Promoting || report.View.Activity == model.Campaigning && report.Kind == model.KindPicket
}

// delay spaces the candidates out in the order of their IDs, with more chance mixed in after each defeat.
func (e *Election) delay(s *model.Step, reports []model.Report) time.Duration {
	turn, rank := turnLength(s, reports), 0
	for _, report := range reports {
		if e.comesAfter(report) {
			rank++
		}
	}
	delay := time.Duration(rank) * turn
	if e.defeats > 0 {
		delay += time.Duration(e.random.Int64N(int64(min(turn<<min(e.defeats, 8), maxJitter))))
	}
	return delay
}

// turnLength is about how long a candidate needs to make itself known.
func turnLength(s *model.Step, reports []model.Report) time.Duration {
	var slowest time.Duration
	for _, report := range reports {
		if report.Reachable {
			slowest = max(slowest, report.RoundTrip)
		}
	}
	return baseTurn + 3*min(slowest, 100*time.Millisecond) + min(time.Duration(s.Crowd)*turnPerGroup, maxCrowdedTurn)
}

func (e *Election) stand(s *model.Step) {
	epoch := e.epochs.mint(s, e.spent())
	s.AboutPrimary("+try-failover", "")
	e.cast(s, model.Vote{Epoch: epoch, For: e.self})
	e.activity, e.campaign, e.warning = model.Campaigning, campaign{startedAt: s.Now}, ""
	e.advanceCampaign(s, true)
}

func (e *Election) campaignDeadline(s *model.Step) model.Time {
	return e.campaign.startedAt.Add(min(max(e.settings.FailoverTimeout, model.PeerTimeout), s.Timers.Election))
}

func (e *Election) advanceCampaign(s *model.Step, primaryDown bool) {
	switch fate := s.Journal.Fate(e.voteChange); {
	case e.settings.Paused:
		e.lose(s, "the group is paused")
	case !primaryDown:
		e.lose(s, "the primary is back")
	case fate == model.Unsaved:
		e.lose(s, "its own vote could not be saved")
	case fate == model.Saving && s.Due(e.campaign.startedAt.Add(patience<<min(e.defeats, 8)+s.Slack)):
		e.lose(s, "its own vote is taking too long to save")
	case s.Due(e.campaignDeadline(s)):
		e.lose(s, "the election timed out")
	case fate == model.Saved:
		e.voters.Canvass(s, e.vote)
		e.count(s)
	}
}

func (e *Election) count(s *model.Step) {
	reports := e.voters.Reports()
	votes, open := 1, 0
	for _, report := range reports {
		switch {
		case report.Vote == e.vote:
			votes++
		case report.Canvassed != e.vote.Epoch:
			open++
		case report.Vote.Epoch >= e.vote.Epoch && e.campaign.deniedAt == 0:
			e.campaign.deniedAt = s.Now
		}
	}
	score := fmt.Sprintf("%d of %d votes in epoch %v, %d needed", votes, len(reports)+1, e.vote.Epoch, e.needed())
	if votes >= e.needed() {
		e.activity = model.Promoting
		s.AboutPrimary("+elected-leader", score)
		return
	}
	// After a split, a voter that has died silently is not worth a whole timeout.
	if votes+open >= e.needed() && (e.campaign.deniedAt == 0 || !s.Due(e.campaign.deniedAt.Add(splitGrace+turnLength(s, reports)))) {
		return
	}
	rival := e.possibleWinner(reports)
	e.lose(s, score)
	if rival != "" {
		e.await(s.Now, rival)
	}
}

// possibleWinner returns a rival that the votes which are not known could have elected.
func (e *Election) possibleWinner(reports []model.Report) model.SupervisorID {
	for _, lead := range reports {
		rival := lead.Vote
		if rival.Epoch < e.vote.Epoch || rival.For == e.self || rival.For == "" {
			continue
		}
		possible := 0
		for _, report := range reports {
			if report.Vote == rival || report.Vote.Epoch != rival.Epoch || report.Vote.For == "" {
				possible++
			}
		}
		if possible >= e.voters.Majority() {
			return rival.For
		}
	}
	return ""
}

func (e *Election) lose(s *model.Step, reason string) {
	e.defeats++
	e.becomeIdle(s.Now)
	s.AboutPrimary("-failover-abort-not-elected", reason)
}
