package leader

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/quorum"
)

const (
	// A leader that achieves nothing rests, so that one with a better view can try.
	firstRest = 200 * time.Millisecond
	maxRest   = 5 * time.Second
)

// Election is one supervisor's part in choosing a group's leader.
type Election struct {
	self     model.SupervisorID
	settings *model.Settings
	epochs   *Epochs
	voters   *quorum.Group
	random   *rand.Rand

	configEpoch model.Epoch
	vote        model.Vote
	// voteChange is the revision that holds the vote.
	voteChange model.Revision

	activity model.Activity
	campaign campaign
	wait     wait
	// idleSince is when the last campaign or wait ended. Older reports say nothing about the next.
	idleSince model.Time
	// standAt is when this supervisor's turn comes; zero until it could stand.
	standAt   model.Time
	restUntil model.Time
	// defeats and failures count lost elections and wasted wins since the primary was last up.
	defeats, failures int
	warning           string
}

// New restores a group's last vote.
func New(now model.Time, self model.SupervisorID, settings *model.Settings, saved model.GroupState,
	epochs *Epochs, voters *quorum.Group, random *rand.Rand,
) *Election {
	e := &Election{
		self: self, settings: settings, epochs: epochs, voters: voters, random: random,
		configEpoch: saved.ConfigEpoch, vote: saved.Vote,
	}
	// The leader that it voted for before the restart may still be at work.
	if e.vote.Epoch > e.configEpoch && e.vote.For != self && voters.Knows(e.vote.For) {
		e.await(now, e.vote.For)
	}
	return e
}

// Vote returns the last vote cast. It may not be on disk yet.
func (e *Election) Vote() model.Vote { return e.vote }

// AwaitsSave reports whether a campaign is waiting for its own vote to reach the disk.
func (e *Election) AwaitsSave(journal *model.Journal) bool {
	return e.activity == model.Campaigning && journal.Fate(e.voteChange) == model.Saving
}

// Activity is Promoting from a win until Resign or Conclude, or until a vote for someone else.
func (e *Election) Activity() model.Activity { return e.activity }

// Consider answers a request for a vote with the last vote cast, which is for
// this candidate if it asked first. The answer must wait for the revision.
func (e *Election) Consider(s *model.Step, request model.Vote) (model.Vote, model.Revision) {
	if e.settings.Paused {
		return model.Vote{}, 0
	}
	plausible := request.For != e.self && !e.voters.Forgotten().Has(request.For) && e.epochs.Witness(s, request.Epoch)
	// Sentinel also refuses an epoch that another group has left behind. Safety does
	// not need that, and when many groups fail it makes each retry spoil the others.
	timely := request.Epoch >= e.epochs.Current() || slices.ContainsFunc(e.voters.Reports(), func(r model.Report) bool {
		return r.ID == request.For && r.Kind == model.KindPicket
	})
	if plausible && request.Epoch > e.spent() && timely {
		if e.activity == model.Campaigning {
			e.lose(s, "another supervisor stands in a later epoch")
		}
		e.cast(s, request)
		e.await(s.Now, request.For)
	}
	return e.vote, e.voteChange
}

// Advance runs the election.
func (e *Election) Advance(s *model.Step, cause model.Cause) {
	downSince := cause.Since
	if downSince == 0 {
		e.defeats, e.failures, e.restUntil, e.warning = 0, 0, 0, ""
	}
	if e.activity == model.Campaigning {
		e.advanceCampaign(s, downSince != 0)
	}
	if e.activity == model.Waiting {
		e.advanceWait(s)
	}
	if e.activity != model.Idle || e.settings.Paused || !cause.Ordered && (cause.Hopeless || e.voters.DownSince() == 0) {
		e.standAt = 0
		return
	}
	e.considerStanding(s, cause)
}

// Resign gives up a win that led to no promotion.
func (e *Election) Resign(now model.Time) {
	if e.activity == model.Promoting {
		e.restUntil = now.Add(min(firstRest<<min(e.failures, 8), maxRest))
		e.failures++
		e.becomeIdle(now)
	}
}

// Conclude ends the election, because the group has a primary for the given epoch.
func (e *Election) Conclude(now model.Time, configEpoch model.Epoch) {
	e.configEpoch, e.defeats, e.failures, e.restUntil = configEpoch, 0, 0, 0
	// A leader of a still later epoch may be at work.
	if e.activity != model.Waiting || e.vote.Epoch <= configEpoch {
		e.becomeIdle(now)
	}
}

// Resume follows a long stall of the supervisor itself. The others have stopped
// waiting for it, and it has not been listening to them.
func (e *Election) Resume(s *model.Step) {
	switch e.activity {
	case model.Campaigning:
		e.lose(s, "this supervisor stalled")
	case model.Promoting:
		e.becomeIdle(s.Now)
	case model.Waiting:
		e.await(s.Now, e.wait.leader)
	default:
	}
}

// spent is the highest epoch in which this supervisor can no longer vote.
func (e *Election) spent() model.Epoch { return max(e.vote.Epoch, e.configEpoch) }

func (e *Election) cast(s *model.Step, vote model.Vote) {
	e.vote, e.voteChange = vote, s.Journal.Change()
	s.Say("+vote-for-leader", string(vote.For)+" "+vote.Epoch.String(), "")
}

func (e *Election) becomeIdle(now model.Time) {
	e.activity, e.idleSince, e.standAt = model.Idle, now, 0
}

// needed is how many votes make a leader.
func (e *Election) needed() int { return max(e.settings.Quorum, e.voters.Majority()) }
