package promote

import (
	"math/rand/v2"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/monitor"
	"github.com/picket-ha/picket/quorum"
)

const (
	surveyTimeout = time.Second
	// surveyTries allows for a connection that another supervisor's CLIENT KILL has just closed.
	surveyTries = 2
)

// Group acts on the nodes of one group.
type Group struct {
	settings *model.Settings
	topology *model.Topology
	voters   *quorum.Group
	errands  map[model.Addr]*errand
	random   *rand.Rand
	request  request
	// cluster and shard are nil unless the group is a shard.
	cluster  *monitor.Cluster
	shard    *monitor.Shard
	progress func(*monitor.Shard) model.Phase

	attempt attempt
	// hopelessUntil is set when the last attempt found no candidate.
	hopelessUntil model.Time

	// favourite is a replica that lost this supervisor's last failover only for being behind.
	favourite model.Addr
	// quarantined is the run of the primary that was last told or seen to stand down.
	quarantined model.RunID

	isolation isolation
	lead      lead
	round     round
	// switchedAt is when the primary last changed.
	switchedAt model.Time
	warning    string
}

// errand is the business that is under way with one node.
type errand struct {
	surveying, fencing, promoting, following bool
	// surveyedSince and tries count the surveys that were sent to meet one need.
	surveyedSince model.Time
	tries         int
	// shunnedUntil puts a node that refused promotion behind the other candidates.
	shunnedUntil model.Time

	fault   fault
	faultAt model.Time
	retryAt model.Time
	sync    model.Sync
	// converted is set if the node was a primary when it was told to follow.
	converted bool
	toldAt    model.Time
	checkedAt model.Time
	warning   string
}

// New returns a Group that reads the monitor's live topology.
func New(settings *model.Settings, topology *model.Topology, voters *quorum.Group, random *rand.Rand) *Group {
	return &Group{settings: settings, topology: topology, voters: voters, random: random, errands: map[model.Addr]*errand{}}
}

// Observe takes the reply to any request on the command connection.
func (g *Group) Observe(s *model.Step, reply model.NodeReply) {
	addr := reply.Request.Node.Addr
	e := g.errand(addr)
	switch reply.Request.Op {
	case model.Survey:
		e.surveying = false
		if reply.Outcome != model.Answered && reply.Outcome != model.Lost && reply.Request.SentAt >= e.surveyedSince {
			e.tries = surveyTries
		}
	case model.Pause, model.Park:
		g.attempt.handover.observe(s.Now, reply)
		g.isolation.observe(s, reply)
		if reply.Request.DropReplicas && reply.Outcome == model.Lost {
			g.quarantined = ""
		}
	case model.Fence:
		e.fencing = false
		g.attempt.fence.observe(reply)
	case model.Promote, model.Found, model.Stand:
		e.promoting = false
		if g.attempt.phase == model.PhasePromotion && g.attempt.promotedAt == reply.Request.SentAt {
			g.attempt.reply = new(reply) // Taking its address would put every reply on the heap.
		}
	case model.Follow:
		e.following = false
		g.followed(s, e, reply)
	default:
	}
}

// Switched drops all work for the previous primary. If this supervisor led the
// failover, it now moves the other replicas over from old.
func (g *Group) Switched(now model.Time, old model.Addr, led bool) {
	g.attempt, g.hopelessUntil, g.lead, g.round, g.switchedAt = attempt{}, 0, lead{}, round{}, now
	switch {
	case g.request.since != 0 && !led:
		g.request = request{failure: "another supervisor's failover came first"}
	case g.request.since != 0 || old != g.topology.Primary.Addr:
		g.request = request{}
	}
	if led {
		g.lead = lead{since: now, old: old}
	} else {
		g.favourite = model.Addr{}
	}
	for _, e := range g.errands {
		e.fault, e.faultAt, e.retryAt, e.sync = fault{}, 0, 0, model.SyncNone
	}
}

// Dropped ends all business with a node that is no longer watched.
func (g *Group) Dropped(addr model.Addr) {
	delete(g.errands, addr)
	if g.isolation.node != nil && g.isolation.node.Addr == addr {
		g.isolation = isolation{}
	}
}

// Warnings appends what keeps nodes from being put right.
func (g *Group) Warnings(warnings []string) []string {
	warnings = append(warnings, g.isolation.warning, g.isolation.complaint)
	for _, node := range g.topology.Replicas {
		if g.astray(node) && !node.Suspect {
			warnings = append(warnings, g.warning, g.errand(node.Addr).warning)
		}
	}
	return warnings
}

// Resume follows a long stall of the supervisor itself: no confirmation from before it counts.
func (g *Group) Resume() { g.round = round{} }

// Phase returns how far this supervisor's failover has come, before the announcement.
func (g *Group) Phase() model.Phase { return g.attempt.phase }

// Repointing reports whether this supervisor is still finishing a failover that it has announced.
func (g *Group) Repointing() bool { return g.lead.since != 0 }

// Sync returns a replica's progress while Repointing.
func (g *Group) Sync(addr model.Addr) model.Sync {
	if !g.Repointing() {
		return model.SyncNone
	}
	return g.errand(addr).sync
}

func (g *Group) errand(addr model.Addr) *errand {
	e := g.errands[addr]
	if e == nil {
		e = &errand{}
		g.errands[addr] = e
	}
	return e
}

// survey seeks INFO that is no older than since, and reports whether it is still awaited.
func (g *Group) survey(s *model.Step, node *model.Sighting, since model.Time) (awaited bool) {
	if node.AskedAt >= since {
		return false
	}
	e := g.errand(node.Addr)
	if e.surveyedSince != since {
		e.surveyedSince, e.tries = since, 0
	}
	if !e.surveying && e.tries < surveyTries {
		e.surveying = true
		e.tries++
		send(s, node.Addr, model.NodeRequest{Op: model.Survey, Timeout: surveyTimeout + s.Slack})
	}
	return e.surveying
}

func send(s *model.Step, addr model.Addr, request model.NodeRequest) {
	request.Node, request.SentAt = model.NodeKey{Group: s.Group, Addr: addr}, s.Now
	s.Out.ToNodes = append(s.Out.ToNodes, request)
}
