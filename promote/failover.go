package promote

import (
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
	since model.Time
	// surveyedAt is when every node that was expected to answer had done so.
	surveyedAt model.Time
	chosen     *model.Sighting
	run        model.RunID
	promotedAt model.Time
	reply      *model.NodeReply
}

// Failover does the next part of a failover. won says whether this supervisor
// is the leader. When over is set the win is used up, and promoted is the new
// primary, or zero if there is none.
func (g *Group) Failover(s *model.Step, won bool) (promoted model.Addr, over bool) {
	if g.attempt.phase == model.PhaseNone {
		if !won {
			return model.Addr{}, false
		}
		g.attempt, g.hopelessUntil = attempt{phase: model.PhaseSelection, since: s.Now}, 0
		s.AboutPrimary("+failover-state-select-slave", "")
	}
	switch {
	case !won:
		// If the node was promoted after all, the next leader will find it, or a repair will.
		s.Note("failover abandoned: this supervisor may no longer be the leader")
	case g.attempt.phase == model.PhasePromotion:
		switch {
		case g.attempt.reply != nil:
			promoted = g.checkPromotion(s, *g.attempt.reply)
		case g.attempt.chosen.Suspect && g.attempt.chosen.Down():
			g.checkPromotion(s, model.NodeReply{Outcome: model.Lost, Detail: "it is down"})
		default:
			return model.Addr{}, false
		}
	case !g.topology.Primary.Down():
		s.Note("failover abandoned: the primary is back")
	case g.surveying(s):
		return model.Addr{}, false
	default:
		if promoted, over = g.promoteBest(s); !over {
			return model.Addr{}, false
		}
	}
	g.attempt = attempt{}
	return promoted, true
}

// Hopeless reports whether another election would be wasted: the last found no
// candidate, and the nodes' latest INFO shows none either.
func (g *Group) Hopeless(s *model.Step) bool {
	if !g.topology.Primary.Down() || s.Due(g.hopelessUntil) {
		g.hopelessUntil = 0
		return false
	}
	best, _ := g.choose(s.Now, func(node *model.Sighting) bool { return node.AskedAt != 0 && !node.Suspect })
	return best == nil
}

// surveying reports whether the choice must wait for more nodes to answer.
//
// A replica that is slow may be the freshest, so it gets half of down-after.
// Nodes that have long been silent, the primary among them, get a last chance
// on a new connection: twice as long as the others took. That is how a leader
// notices that it was the one cut off, and that the network is back.
func (g *Group) surveying(s *model.Step) bool {
	since := g.attempt.since
	patience := min(max(g.settings.DownAfter/2, minReplicaWait), surveyTimeout)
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

func (g *Group) promoteBest(s *model.Step) (promoted model.Addr, over bool) {
	best, reason := g.choose(s.Now, func(node *model.Sighting) bool { return node.AskedAt >= g.attempt.since })
	if best == nil {
		g.hopelessUntil = s.Now.Add(2*g.settings.FailoverTimeout + sentinelTurn)
		s.AboutPrimary("-failover-abort-no-good-slave", reason)
		return model.Addr{}, true
	}
	e := g.errand(best.Addr)
	if e.promoting || e.following {
		s.Note("failover abandoned: an earlier command to " + best.Addr.String() + " has not ended")
		return model.Addr{}, true
	}
	s.AboutNode("+selected-slave", best.Addr, reason)
	if best.Info.Role == model.RolePrimary {
		announce(s, best.Addr, "it was already a primary")
		return best.Addr, true
	}
	s.AboutNode("+failover-state-send-slaveof-noone", best.Addr, "")
	e.promoting = true
	send(s, best.Addr, model.NodeRequest{Op: model.Promote, Timeout: g.commandTimeout()})
	s.AboutNode("+failover-state-wait-promotion", best.Addr, "")
	g.attempt.phase, g.attempt.chosen, g.attempt.promotedAt = model.PhasePromotion, best, s.Now
	g.attempt.run = best.Info.RunID
	return model.Addr{}, false
}

// checkPromotion never turns to another replica: the first may be a primary
// already, so that takes a new epoch and a new look at every node.
func (g *Group) checkPromotion(s *model.Step, reply model.NodeReply) model.Addr {
	chosen, problem := g.attempt.chosen.Addr, reply.Detail
	switch {
	case reply.Outcome == model.Rejected:
		g.errand(chosen).shunnedUntil = s.Now.Add(g.settings.FailoverTimeout)
	case reply.Outcome != model.Answered:
	case reply.Info.RunID != g.attempt.run:
		problem = "it restarted after it was chosen"
	case reply.Info.Role != model.RolePrimary:
		problem = "it is still a replica"
	default:
		announce(s, chosen, reply.Detail)
		return chosen
	}
	s.AboutPrimary("-failover-abort-slave-timeout", "the promotion of "+chosen.String()+" failed: "+problem)
	return model.Addr{}
}

func announce(s *model.Step, promoted model.Addr, reason string) {
	s.AboutNode("+promoted-slave", promoted, reason)
	s.AboutPrimary("+failover-state-reconf-slaves", "")
}

func (g *Group) commandTimeout() time.Duration {
	return max(min(max(g.settings.DownAfter, slowCommand), g.settings.FailoverTimeout), surveyTimeout)
}
