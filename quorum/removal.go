package quorum

import (
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// removalLimit gives each voter time to find a supervisor gone that has only just stopped.
	removalLimit = 3 * time.Second
	removalRetry = 50 * time.Millisecond
	// consentLease outlasts the removal that it was given to.
	consentLease = removalLimit + 2*model.PeerTimeout
)

// removal is an operator's wish to forget a voter.
//
// Majorities of two voter sets that differ by one member always overlap; those
// of sets that differ by two may not. So a voter consents to one removal at a
// time, and its consent counts only if it knows of all the earlier ones.
type removal struct {
	target         model.SupervisorID
	since, askedAt model.Time
	asking         []*voter
	consenting     []*voter
	// change is the revision that holds the removal, once a majority has consented.
	change  model.Revision
	failure string
}

// consent is the one removal that this supervisor has agreed to, and that may still happen.
type consent struct {
	target model.SupervisorID
	at     model.Time
}

// Forgotten returns the voters that have been removed.
func (g *Group) Forgotten() model.Roll { return g.forgotten }

// Record fills in the group's voters, as they are to be saved.
func (g *Group) Record(state *model.GroupState) {
	if state.Forgotten = g.forgotten; g.removal.change != 0 && !g.forgotten.Has(g.removal.target) {
		state.Forgotten = g.forgotten.With(g.removal.target)
	}
	for _, v := range g.voters {
		if !state.Forgotten.Has(v.report.ID) {
			state.Voters = append(state.Voters, v.report.Voter)
		}
	}
}

// Removal returns the voter that is being forgotten, or else why the last one was not.
func (g *Group) Removal() (target model.SupervisorID, failure string) {
	return g.removal.target, g.removal.failure
}

// Forget starts asking the voters for their consent to remove one of them.
func (g *Group) Forget(now model.Time, id model.SupervisorID) error {
	switch {
	case !g.Knows(id):
		return model.Rejection("ERR No such voter in this group")
	case g.removal.target != "":
		return model.Rejection("INPROG Voters are forgotten one at a time, and " + string(g.removal.target) + " is under way")
	}
	g.removal = removal{target: id, since: now}
	return nil
}

// Consent answers whether a voter may be forgotten.
func (g *Group) Consent(now model.Time, id model.SupervisorID) bool {
	return g.objection(now, id) == ""
}

// objection returns why this supervisor does not consent. If it has none, it is bound by that.
func (g *Group) objection(now model.Time, id model.SupervisorID) string {
	v := g.byID(id)
	switch {
	case v != nil && !v.link.failing && !v.displaced():
		return "it still answers; stop it first"
	case g.consent.target != id && g.pledged(now):
		return "the removal of " + string(g.consent.target) + " may still be under way"
	}
	g.consent = consent{target: id, at: now}
	return ""
}

func (g *Group) pledged(now model.Time) bool {
	return g.consent.target != "" && now.Sub(g.consent.at) < consentLease && !g.forgotten.Has(g.consent.target)
}

func (g *Group) advanceRemoval(s *model.Step) {
	r := &g.removal
	switch {
	case r.target == "":
	case !g.Knows(r.target):
		*r = removal{}
	case r.change == 0:
		g.seekConsent(s)
	case s.Journal.Fate(r.change) == model.Saved:
		g.strike(s, r.target, "a majority has consented")
		*r = removal{}
	case s.Journal.Fate(r.change) == model.Unsaved:
		s.Journal.Change()
		g.failRemoval(s, "the state file cannot be written")
	}
}

func (g *Group) seekConsent(s *model.Step) {
	r := &g.removal
	objection := g.objection(s.Now, r.target)
	r.consenting = slices.DeleteFunc(r.consenting, func(v *voter) bool { return !slices.Contains(g.voters, v) })
	switch overdue := s.Due(r.since.Add(removalLimit)); {
	case overdue && objection != "":
		g.failRemoval(s, objection)
	case overdue:
		g.failRemoval(s, fmt.Sprintf("%d of %d voters consent, and it takes %d; each must be a Picket that finds it down",
			len(r.consenting)+1, len(g.voters)+1, g.Majority()))
	case objection == "" && len(r.consenting)+1 >= g.Majority():
		r.change = s.Journal.Change()
	case s.Due(r.askedAt.NextBeat(removalRetry)):
		r.askedAt = s.Now
		s.Due(s.Now.NextBeat(removalRetry))
		for _, v := range g.voters {
			if objection == "" && v.report.ID != r.target && v.isPicket() && !slices.Contains(r.asking, v) && !slices.Contains(r.consenting, v) {
				r.asking = append(r.asking, v)
				v.ask(s, model.Question{Primary: s.Primary, Group: s.Group, Forget: r.target})
			}
		}
	}
}

func (r *removal) observe(v *voter, reply model.PeerReply, counts bool) {
	if reply.Request.Question.Forget != r.target || reply.Request.SentAt < r.since {
		return
	}
	r.asking = slices.DeleteFunc(r.asking, func(other *voter) bool { return other == v })
	if counts && reply.Outcome == model.Answered && reply.Answer.Consents && !slices.Contains(r.consenting, v) {
		r.consenting = append(r.consenting, v)
	}
}

func (g *Group) failRemoval(s *model.Step, reason string) {
	target := g.removal.target
	g.removal = removal{}
	if g.consent.target == target {
		g.consent = consent{}
	}
	s.Warn(&g.removal.failure, string(target)+" was not forgotten: "+reason)
}

// watchForRemovals asks for the views that would tell of one: each Picket's
// once, all of them while a voter is down, and often after giving consent.
func (g *Group) watchForRemovals(s *model.Step) {
	var period time.Duration
	switch {
	case g.pledged(s.Now):
		period = removalRetry
	case slices.ContainsFunc(g.voters, func(v *voter) bool { return v.link.failing || v.displaced() }):
		period = s.Timers.Hello
	}
	for _, v := range g.voters {
		if v.isPicket() && !v.polling && (!v.consulted || period > 0 && s.Due(v.polledAt.NextBeat(period))) {
			v.consulted = true
			v.poll(s)
		}
	}
}

func (g *Group) learnRemovals(s *model.Step, from model.Voter, theirs model.Roll) {
	if g.forgotten.Covers(theirs) {
		return
	}
	for _, id := range theirs.IDs() {
		// A full roll has dropped its oldest IDs, and must not take them back.
		if !g.forgotten.Has(id) && (g.Knows(id) || len(g.forgotten) < model.MaxForgotten*model.IDLength) {
			g.strike(s, id, "reported by "+string(from.ID))
		}
	}
}

func (g *Group) strike(s *model.Step, id model.SupervisorID, reason string) {
	g.forgotten = g.forgotten.With(id)
	s.Journal.Change()
	if v := g.byID(id); v != nil {
		s.AboutPeer("-sentinel", v.report.Voter, reason)
		g.remove(v)
	}
}

func (v *voter) isPicket() bool { return v.answers() && v.link.identity.Kind == model.KindPicket }
