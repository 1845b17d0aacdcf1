package quorum

import (
	"fmt"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// reportLifetime is how long a down report counts without being repeated.
	reportLifetime = 3 * time.Second
	// nudgeSpacing keeps two supervisors from prompting each other without pause.
	nudgeSpacing = 2 * time.Millisecond
	fastestAsk   = 20 * time.Millisecond
)

// Advance greets the voters, asks them about a primary that has been down since
// the given time (zero if it is up), and judges whether it is objectively down.
func (g *Group) Advance(s *model.Step, hello model.Hello, downSince model.Time) {
	if g.settings.FenceIsolated {
		g.links.hurriedUntil = s.Now.Add(2 * s.Timers.Ping)
	}
	if g.slack = max(g.slack, s.Slack); downSince == 0 {
		g.slack = 0
	}
	g.advanceRemoval(s)
	g.watchForRemovals(s)
	for _, v := range g.voters {
		g.judgePeer(s, v)
		if !v.greeting && s.OnBeat(v.greetedAt, s.Timers.Hello+4*s.Slack) {
			v.greetedAt, v.greeting = s.Now, true
			v.link.send(s, model.PeerRequest{Op: model.Greet, Hello: hello})
		}
		report := &v.report
		if report.SeesDown && (downSince == 0 || report.AskedAt < downSince || s.Due(report.AskedAt.Add(reportLifetime+2*g.slack))) {
			report.SeesDown = false
		}
		if downSince != 0 && !v.polling && s.Due(g.nextAsk(s, v, downSince)) {
			v.poll(s)
		}
	}
	agreeing := g.Agreeing()
	down := downSince != 0 && agreeing >= g.settings.Quorum
	switch {
	case down && g.downSince == 0:
		g.downSince = s.Now
		s.Say("+odown", fmt.Sprintf("%s #quorum %d/%d", s.Node(s.Primary), agreeing, g.settings.Quorum), "")
	case !down:
		g.clear(s)
	}
}

// Agreeing counts this supervisor and the voters that see the primary down with it, and have not paused the group.
func (g *Group) Agreeing() int {
	agreeing := 1
	for _, v := range g.voters {
		if v.report.SeesDown && !v.report.View.Paused {
			agreeing++
		}
	}
	return agreeing
}

// DownSince returns when the primary became objectively down, or zero.
func (g *Group) DownSince() model.Time { return g.downSince }

// Contradicted reports whether a majority is within reach, and the primary is
// not objectively down because some of them see it up.
func (g *Group) Contradicted(s *model.Step) bool {
	reached, dissent := 1, false
	for _, v := range g.voters {
		if v.report.View.Primary == s.Primary && s.Now.Sub(v.report.AskedAt) < reportLifetime {
			reached, dissent = reached+1, dissent || !v.report.SeesDown
		}
	}
	return g.downSince == 0 && dissent && reached >= g.Majority()
}

// Nudge notes that a peer has asked about the primary. It probably sees it down
// now, whatever it last said, so those who said no are asked again.
func (g *Group) Nudge(now model.Time) { g.nudgedAt = now }

// Void discards every report, after a switch or a stall.
func (g *Group) Void(s *model.Step) {
	g.freshFrom = s.Now
	for _, v := range g.voters {
		v.report.AskedAt, v.report.SeesDown, v.report.View, v.polledAt = 0, false, model.View{}, 0
	}
	g.clear(s)
}

// Poll asks for a report that is no older than since: of one voter, or of all
// if id is empty. Call it at each step until the report, or its failure, is in.
func (g *Group) Poll(s *model.Step, id model.SupervisorID, since model.Time) {
	for _, v := range g.voters {
		if (id == "" || v.report.ID == id) && !v.polling && v.polledAt < since {
			v.poll(s)
		}
	}
}

// Canvass asks each voter once for its vote. Call it at each step of the election.
func (g *Group) Canvass(s *model.Step, ballot model.Vote) {
	for _, v := range g.voters {
		if !v.canvassing && v.canvassedFor != ballot.Epoch {
			v.canvassedFor, v.canvassing = ballot.Epoch, true
			v.ask(s, model.Question{Primary: s.Primary, Epoch: ballot.Epoch, Candidate: ballot.For})
		}
	}
}

// Reports returns the latest word from each other voter. The slice is valid until the next call.
func (g *Group) Reports() []model.Report {
	g.reports = g.reports[:0]
	for _, v := range g.voters {
		report := v.report
		report.Kind, report.Reachable = v.link.identity.Kind, v.answers()
		report.HeardAt, report.SilentSince, report.RoundTrip = v.link.heardAt, v.link.status.PingSentAt, v.link.roundTrip
		g.reports = append(g.reports, report)
	}
	return g.reports
}

// Observe takes the reply to a Greet or an Ask. It returns the voter whose view
// the reply carries, if it can be believed.
func (g *Group) Observe(s *model.Step, reply model.PeerReply) (from model.Voter, believed bool) {
	// Two voters share an address for a moment when supervisors swap theirs.
	// Only an answer that names its sender can then be told apart.
	sharing := 0
	for _, v := range g.voters {
		if v.report.Addr == reply.Request.Peer {
			sharing++
		}
	}
	for _, v := range g.voters {
		if v.report.Addr != reply.Request.Peer {
			continue
		}
		genuine := reply.Identity.ID == v.report.ID || reply.Identity.ID == "" && sharing == 1
		if g.settle(s, v, reply, genuine) {
			from, believed = v.report.Voter, true
		}
	}
	if believed {
		g.learnRemovals(s, from, reply.View.Forgotten)
	}
	return from, believed
}

func (g *Group) settle(s *model.Step, v *voter, reply model.PeerReply, genuine bool) (believed bool) {
	request, report := reply.Request, &v.report
	switch {
	case request.Op == model.Greet:
		v.greeting = false
		return false
	case request.Question.Forget != "":
		g.removal.observe(v, reply, genuine && reply.View.Forgotten.Covers(g.forgotten))
		return genuine && reply.Outcome == model.Answered
	case request.Question.Candidate == "":
		v.polling = false
	case reply.Outcome == model.Lost && s.Now.Sub(request.SentAt) >= model.PeerTimeout:
		v.canvassing, v.canvassedFor = false, 0 // Its disk may just be slow, and asking again is harmless.
	default:
		v.canvassing, report.Canvassed = false, request.Question.Epoch
	}
	if reply.Outcome != model.Answered || !genuine {
		report.FailedAt = request.SentAt
		report.Gone = reply.Outcome == model.Refused || reply.Outcome == model.Answered
		return false
	}
	if request.Question.Candidate != "" {
		report.Vote = reply.Answer.Vote
	}
	if request.SentAt >= max(g.freshFrom, report.AskedAt) && request.Question.Primary == s.Primary {
		report.AskedAt, report.SeesDown, report.View = request.SentAt, reply.Answer.Down, reply.View
	}
	return true
}

func (g *Group) nextAsk(s *model.Step, v *voter, downSince model.Time) model.Time {
	switch {
	case v.polledAt < downSince:
		return 0
	case !v.report.SeesDown && v.polledAt < g.nudgedAt:
		return v.polledAt.Add(nudgeSpacing + s.Slack/4)
	default:
		return v.polledAt.Add(min(max(g.settings.PingPeriod(), fastestAsk), s.Timers.Ask) + s.Slack)
	}
}

func (g *Group) clear(s *model.Step) {
	if g.downSince != 0 {
		g.downSince = 0
		s.AboutPrimary("-odown", "")
	}
}

// judgePeer books no deadline: nothing waits for its verdict, and the primary's next PING is soon enough.
func (g *Group) judgePeer(s *model.Step, v *voter) {
	silentSince := v.link.status.PingSentAt
	down := v.displaced() || silentSince != 0 && s.Now.Sub(silentSince) >= g.settings.DownAfter
	switch {
	case down && v.downSince == 0:
		v.downSince = s.Now
		s.AboutPeer("+sdown", v.report.Voter, "")
	case !down && v.downSince != 0:
		v.downSince, v.greetedAt = 0, 0
		s.AboutPeer("-sdown", v.report.Voter, "")
	}
}

func (v *voter) poll(s *model.Step) {
	v.polledAt, v.polling = s.Now, true
	v.ask(s, model.Question{Primary: s.Primary})
}

func (v *voter) ask(s *model.Step, question model.Question) {
	v.link.send(s, model.PeerRequest{Op: model.Ask, Group: s.Group, Question: question})
}
