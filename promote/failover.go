package promote

import (
	"cmp"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	minReplicaWait = 100 * time.Millisecond
	// sentinelTurn lets a Sentinel that voted for a hopeless attempt stand before the next one.
	sentinelTurn = 5 * time.Second
	// slowCommand is how long REPLICAOF may take on a node that still answers PING.
	slowCommand   = 5 * time.Second
	minLastChance = 2 * time.Millisecond
)

// attempt is the work of one win, up to the promotion.
type attempt struct {
	phase model.Phase
	epoch model.Epoch
	since model.Time
	// surveyedAt is when every node that was expected to answer had done so.
	surveyedAt model.Time
	chosen     *model.Sighting
	run        model.RunID
	promotedAt model.Time
	reply      *model.NodeReply
	// fence is set for a group with majority durability.
	fence *fence
	// handover is set for a switchover in any other.
	handover *handover
	// candidacy takes the place of a handover or a promotion in a cluster.
	candidacy *candidacy
	// wasLeading says that the primary led until it was fenced.
	wasLeading bool

	promoted model.Addr
	over     bool
}

// Failover does the next part of a failover. won is the epoch in which this
// supervisor is the leader, or zero. When over is set the win is used up, and
// promoted is the new primary, or zero if there is none.
func (g *Group) Failover(s *model.Step, won model.Epoch) (promoted model.Addr, over bool) {
	a := &g.attempt
	if a.phase == model.PhaseNone {
		if won == 0 {
			return model.Addr{}, false
		}
		*a, g.hopelessUntil = attempt{phase: model.PhaseSelection, since: s.Now, epoch: won}, 0
		s.AboutPrimary("+failover-state-select-slave", "")
	}
	switch {
	case won != a.epoch:
		// If a node was promoted after all, the next leader will find it, or a repair will.
		g.abandon(s, "this supervisor may no longer be the leader")
	case a.phase == model.PhasePromotion && a.candidacy != nil:
		g.awaitElection(s)
	case a.phase == model.PhasePromotion:
		g.awaitPromotion(s)
	case a.fence != nil:
		g.advanceFence(s)
	case a.candidacy != nil:
		g.advanceCandidacy(s)
	case a.handover != nil:
		g.advanceHandover(s)
	case !g.topology.Primary.Down() && !g.Switching():
		g.abandon(s, "the primary is back")
	case g.surveying(s):
	case g.topology.IsDurable():
		g.startFence(s)
	case g.shard != nil:
		g.startCandidacy(s)
	case !g.topology.Primary.Down():
		g.startHandover(s)
	default:
		g.promoteBest(s)
	}
	if promoted, over = a.promoted, a.over; over {
		*a = attempt{}
	}
	return promoted, over
}

// Cause says whether and why this supervisor should stand for leader, given when it saw the primary go down.
func (g *Group) Cause(s *model.Step, downSince model.Time) model.Cause {
	if g.settings.Paused && g.attempt.phase == model.PhaseNone {
		g.failRequest(s, "the group is paused")
	}
	if g.Switching() && g.attempt.phase == model.PhaseNone && s.Due(g.request.since.Add(requestLimit)) {
		g.failRequest(s, "no majority of supervisors elected this one")
	}
	if g.Switching() {
		return model.Cause{Since: g.request.since, Ordered: true}
	}
	// Another election is wasted if the last found no candidate, and the latest INFO shows none either.
	if !g.topology.Primary.Down() || s.Due(g.hopelessUntil) {
		g.hopelessUntil = 0
	}
	if downSince != 0 && g.outbid() && s.Due(downSince.Add(quorumWait)) && g.obstacle(s.Now) == "" {
		return model.Cause{Since: downSince, Ordered: true}
	}
	return model.Cause{Since: downSince, Hopeless: g.hopelessUntil != 0 && g.obstacle(s.Now) != ""}
}

// Problem says why the primary is down and what keeps it from being replaced, or why the last switchover failed.
func (g *Group) Problem(now model.Time) string {
	primary := g.topology.Primary
	if !primary.Down() {
		return g.request.failure
	}
	problem := "the primary is down: " + primary.Fault
	if g.settings.Paused {
		problem += "; the group is paused"
	}
	if obstacle := cmp.Or(g.obstacle(now), g.request.failure); obstacle != "" {
		problem += "; nothing can be promoted: " + obstacle
	}
	return problem
}

// obstacle returns why the nodes' latest INFO shows no candidate, or "".
func (g *Group) obstacle(now model.Time) string {
	if g.topology.IsDurable() {
		return g.plan(g.witnesses(reachable), model.Switchover{}).obstacle
	}
	if _, best := g.compare(now, reachable); best == nil || g.shard != nil && best == g.topology.Primary {
		_, reasons := g.choose(now, reachable)
		return reasons
	}
	if g.shard != nil {
		return g.veto(now, false)
	}
	return ""
}

func reachable(node *model.Sighting) bool { return node.AskedAt != 0 && !node.Suspect }

func (a *attempt) surveyed(node *model.Sighting) bool { return node.AskedAt >= a.since }

// abandon ends the attempt with nothing promoted.
func (g *Group) abandon(s *model.Step, reason string) {
	s.Note("failover abandoned: " + reason)
	g.attempt.over = true
	g.failRequest(s, reason)
}

func (g *Group) abort(s *model.Step, event, reason string) {
	s.AboutPrimary(event, reason)
	g.attempt.over = true
	g.failRequest(s, reason)
}

func (g *Group) findNoCandidate(s *model.Step, reason string) {
	g.hopelessUntil = s.Now.Add(2*g.settings.FailoverTimeout + sentinelTurn)
	g.abort(s, "-failover-abort-no-good-slave", reason)
}

// surveying reports whether the choice must wait for more nodes to answer.
//
// A replica that is slow may be the freshest, so it gets half of down-after.
// Nodes that have long been silent, the primary among them, get a last chance
// on a new connection: twice as long as the others took. That is how a leader
// notices that it was the one cut off, and that the network is back.
func (g *Group) surveying(s *model.Step) bool {
	since := g.attempt.since
	patience := min(max(g.settings.DownAfter/2, minReplicaWait), surveyTimeout) + s.Slack
	expected, silent := false, false
	for _, node := range g.topology.Nodes() {
		if !g.survey(s, node, since) {
			continue
		}
		waitFrom := since
		if node.Suspect {
			waitFrom = min(since, node.Link.PingSentAt)
		}
		if node.Suspect && node.Down() || s.Due(waitFrom.Add(patience)) {
			silent = true
		} else {
			expected = true
		}
	}
	if expected || !silent {
		return expected
	}
	if g.attempt.surveyedAt == 0 {
		g.attempt.surveyedAt = s.Now
	}
	took := g.attempt.surveyedAt.Sub(since)
	return !s.Due(g.attempt.surveyedAt.Add(min(took+minLastChance, minReplicaWait)))
}

func (g *Group) promoteBest(s *model.Step) {
	switch best, reason := g.choose(s.Now, g.attempt.surveyed); {
	case best == nil:
		g.findNoCandidate(s, reason)
	case best.Info.Role == model.RolePrimary && !g.errand(best.Addr).following:
		s.AboutNode("+selected-slave", best.Addr, reason)
		g.announce(s, best, "it was already a primary")
	default:
		g.sendPromotion(s, best, best.Info.RunID, model.NodeRequest{Op: model.Promote}, reason)
	}
}

func (g *Group) sendPromotion(s *model.Step, node *model.Sighting, run model.RunID, request model.NodeRequest, reason string) {
	a, e := &g.attempt, g.errand(node.Addr)
	// A node with majority durability refuses a late command by itself.
	if e.promoting || e.following && request.Order == nil {
		g.abandon(s, "an earlier command to "+node.Addr.String()+" has not ended")
		return
	}
	s.AboutNode("+selected-slave", node.Addr, reason)
	s.AboutNode("+failover-state-send-slaveof-noone", node.Addr, "")
	e.promoting, request.Timeout = true, g.commandTimeout()
	send(s, node.Addr, request)
	s.AboutNode("+failover-state-wait-promotion", node.Addr, "")
	a.phase, a.chosen, a.run, a.promotedAt = model.PhasePromotion, node, run, s.Now
}

// awaitPromotion never turns to another replica: the first may be a primary
// already, so that takes a new epoch and a new look at every node.
func (g *Group) awaitPromotion(s *model.Step) {
	chosen, reply := g.attempt.chosen, g.attempt.reply
	if reply == nil && chosen.Silent {
		reply = &model.NodeReply{Outcome: model.Lost, Detail: "it is down"}
	}
	if reply == nil {
		return
	}
	problem := reply.Detail
	switch {
	case reply.Declined():
		g.errand(chosen.Addr).shunnedUntil = s.Now.Add(g.settings.FailoverTimeout)
		if h := g.attempt.handover; h != nil && chosen == h.successor {
			g.retractHandover(s, reply.Detail)
			return
		}
	case reply.Outcome != model.Answered:
	case reply.Info.RunID != g.attempt.run:
		problem = "it restarted after it was chosen"
	case reply.Info.Role != model.RolePrimary:
		problem = "it is still a replica"
	case chosen.Priority == 0 && reply.Request.Op == model.Promote && reply.Request.Order != nil:
		g.relay(s, reply.Info.Membership)
		return
	default:
		g.announce(s, chosen, reply.Detail)
		return
	}
	g.abort(s, "-failover-abort-slave-timeout", "the promotion of "+chosen.Addr.String()+" failed: "+problem)
}

func (g *Group) announce(s *model.Step, node *model.Sighting, reason string) {
	promoted := node.Addr
	s.AboutNode("+promoted-slave", promoted, reason)
	s.AboutPrimary("+failover-state-reconf-slaves", "")
	g.attempt.promoted, g.attempt.over = promoted, true
	g.favourite = g.passedOver(s, node)
	if g.attempt.handover != nil && promoted != s.Primary {
		// Its clients are waiting in the pause. It has stood down, so this needs no confirmation.
		g.sendFollow(s, g.topology.Primary, promoted, model.Membership{})
	}
}

func (g *Group) commandTimeout() time.Duration {
	return max(min(max(g.settings.DownAfter, slowCommand), g.settings.FailoverTimeout), surveyTimeout)
}
