package promote

import (
	"cmp"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/monitor"
)

const (
	// clearanceLimit is how long a leader waits for a safe moment, before one with a better view may try.
	clearanceLimit = 3 * time.Second
	// shardTurn is how long each shard that goes first is waited for, and busyShardTurn how long if it has a leader.
	shardTurn     = 500 * time.Millisecond
	busyShardTurn = 2 * time.Second
	// standDelay outlasts the timer on which Redis acts on a CLUSTER FAILOVER.
	standDelay = 150 * time.Millisecond
	// viewLifetime, and a few round trips, is how old a node's view may be when a replica is told to stand.
	viewLifetime = 50 * time.Millisecond
	// standLimit outlasts the 5 s for which a node tries a manual failover.
	standLimit = 6 * time.Second

	fastestLook = 2 * time.Millisecond
	slowestLook = 100 * time.Millisecond
)

// candidacy has a replica of a shard stand in the cluster's own election.
type candidacy struct {
	node    *model.Sighting
	replica *monitor.Member
	reason  string
	// force is set if the primary is down. Otherwise it takes part, and no write is lost.
	force bool
	// lookedAt is when the nodes were last asked, and clearAt since when only other shards have been in the way.
	lookedAt, clearAt model.Time
	// ping is the replica's unanswered ping to the primary, at the look before.
	ping int64
}

// Join makes the group a shard of a cluster. progress says how far another shard's failover is known to have come.
func (g *Group) Join(cluster *monitor.Cluster, shard *monitor.Shard, progress func(*monitor.Shard) model.Phase) {
	g.cluster, g.shard, g.progress = cluster, shard, progress
}

// Elected takes the cluster's word that a node is the shard's primary, and reports whether that is this supervisor's work.
func (g *Group) Elected(s *model.Step, primary model.Addr) bool {
	a := &g.attempt
	if a.candidacy == nil || a.phase != model.PhasePromotion || a.chosen.Addr != primary {
		return false
	}
	s.AboutNode("+promoted-slave", primary, "the cluster has elected it")
	s.AboutPrimary("+failover-state-reconf-slaves", "")
	return true
}

// startCandidacy follows the survey.
func (g *Group) startCandidacy(s *model.Step) {
	c := &candidacy{force: g.topology.Primary.Down(), reason: "it is linked to the primary"}
	if c.force {
		c.node, c.reason = g.choose(s.Now, g.attempt.surveyed)
	} else if c.node = g.heir(); c.node == nil {
		c.reason = "no replica that may be promoted is linked to the primary"
	}
	if c.node == nil || c.node == g.topology.Primary {
		g.findNoCandidate(s, c.reason)
		return
	}
	c.replica, c.lookedAt = g.shard.At(c.node.Addr), s.Now
	g.attempt.candidacy = c
	g.advanceCandidacy(s)
}

func (g *Group) advanceCandidacy(s *model.Step) {
	a, c := &g.attempt, g.attempt.candidacy
	if c.force && !g.topology.Primary.Down() {
		g.abandon(s, "the primary is back")
		return
	}
	obstacle, awaited := g.look(s, c)
	if veto := g.veto(s.Now, g.Switching()); veto != "" {
		g.findNoCandidate(s, veto)
		return
	}
	switch {
	case obstacle == "":
		g.sendPromotion(s, c.node, c.node.Info.RunID, model.NodeRequest{Op: model.Stand, Force: c.force}, c.reason)
	case s.Due(a.since.Add(clearanceLimit)):
		g.findNoCandidate(s, obstacle)
	case awaited && !s.Due(c.expiry()) || !s.Due(c.lookedAt.Add(lookPause(s.Now.Sub(a.since)))):
	default:
		if view := c.replica.View; c.replica.Answers && view.Find(g.shard.Head.ID) != nil {
			c.ping = view.Find(g.shard.Head.ID).PingSent
		}
		c.lookedAt = s.Now
		g.look(s, c)
		s.Due(c.expiry())
	}
}

func (c *candidacy) expiry() model.Time { return c.lookedAt.Add(viewLifetime + 4*c.replica.RoundTrip) }

func lookPause(waited time.Duration) time.Duration {
	return min(max(waited/4, fastestLook), slowestLook)
}

// look consults the voters and the shard, and returns what is in the way so far, or "".
func (g *Group) look(s *model.Step, c *candidacy) (obstacle string, awaited bool) {
	for _, m := range g.cluster.Members() {
		if m.Owns() {
			awaited = g.cluster.Consult(s, m, c.lookedAt) || awaited
		}
	}
	// A sibling may have stood for an earlier leader.
	siblings := false
	for _, m := range g.shard.Members {
		if m != g.shard.Head && g.cluster.Consult(s, m, c.lookedAt) {
			awaited, siblings = true, siblings || m.Answers && m != c.replica
		}
	}
	obstacle = cmp.Or(g.hindrance(c.replica, c.lookedAt), g.stillHeard(c))
	switch {
	case obstacle != "":
		if !awaited || s.Now >= c.expiry() {
			c.clearAt = 0
		}
		return obstacle, awaited
	case s.Now > c.expiry() || g.cluster.ChangedAt() > c.lookedAt:
		return "the cluster is changing, or slow to answer", awaited
	case siblings:
		return "a replica has yet to say whether it has stood", awaited
	}
	c.clearAt = cmp.Or(c.clearAt, s.Now)
	if !s.Due(c.clearAt.Add(g.turn(c.lookedAt))) {
		return "another shard's election comes first", awaited
	}
	return "", awaited
}

// stillHeard objects to replacing a primary that only the supervisors have lost sight of.
func (g *Group) stillHeard(c *candidacy) string {
	if !c.force || !g.topology.Primary.Silent || !c.node.Info.LinkUp || g.Switching() || !c.replica.Answers {
		return ""
	}
	if primary := c.replica.View.Find(g.shard.Head.ID); primary != nil && primary.Linked && (primary.PingSent == 0 || primary.PingSent != c.ping) {
		return c.node.Addr.String() + " still hears from the primary"
	}
	return ""
}

// awaitElection watches the replica. Its win comes back through Elected.
func (g *Group) awaitElection(s *model.Step) {
	a, c := &g.attempt, g.attempt.candidacy
	switch {
	case a.reply == nil:
	case a.reply.Declined():
		g.errand(c.node.Addr).shunnedUntil = s.Now.Add(g.settings.FailoverTimeout)
		g.abort(s, "-failover-abort-slave-timeout", c.node.Addr.String()+" refused CLUSTER FAILOVER: "+a.reply.Detail)
	case a.reply.Outcome == model.Refused, c.node.Silent:
		g.abort(s, "-failover-abort-slave-timeout", c.node.Addr.String()+" is down")
	case s.Due(a.promotedAt.Add(standLimit)):
		g.hopelessUntil = s.Now.Add(2 * g.settings.FailoverTimeout)
		g.abort(s, "-failover-abort-slave-timeout", "the cluster did not elect "+c.node.Addr.String())
	case g.cluster.Consult(s, c.replica, max(c.lookedAt, a.promotedAt)):
	case s.Due(c.lookedAt.Add(lookPause(s.Now.Sub(a.promotedAt) / 4))):
		c.lookedAt = s.Now
		g.cluster.Consult(s, c.replica, s.Now)
	}
}
