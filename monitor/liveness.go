package monitor

import (
	"fmt"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

type node struct {
	model.Sighting
	access
	watchedAt model.Time
	// twin is set while it is another node of the group, under a second address.
	twin bool
	// busy is set while a script keeps it from answering.
	busy bool
	// The times of the last periodic requests. Zero makes the next one due at once.
	pingedAt, redialedAt, inspectedAt, announcedAt model.Time
	// tendedAt is when the work that a rush puts off was last considered.
	tendedAt    model.Time
	outstanding [model.Announce + 1]bool
	// failures counts PINGs without a good reply since the last good one; outcome and detail describe the last.
	failures int
	outcome  model.Outcome
	detail   string
	// silence is why the node is down for not answering. Only a good reply clears it.
	silence string
	// returnedAt is when it was first reached after a silence. Older INFO may be another run's.
	returnedAt model.Time
	// best is its last INFO before it fell behind what it had held.
	best model.NodeInfo
	// memberRun is the run that was last seen to belong to the group.
	memberRun model.RunID
	warning   string
}

func newNode(now model.Time, addr model.Addr) *node {
	n := &node{watchedAt: now}
	n.Addr, n.Priority, n.RoleSince = addr, model.DefaultPriority, now
	n.Link = model.LinkStatus{Disconnected: true, GoodReplyAt: now, ReplyAt: now}
	return n
}

// Observe takes the reply to any request that was sent to one of the group's nodes.
func (g *Group) Observe(s *model.Step, reply model.NodeReply) {
	n := g.find(reply.Request.Node.Addr)
	if n == nil || reply.Request.SentAt < n.watchedAt {
		return
	}
	op := reply.Request.Op
	if !op.IsCommand() {
		n.outstanding[op] = false
		n.Link.Pending--
	}
	n.reviewAccess(s, reply)
	switch {
	case op == model.Ping || op == model.Redial:
		n.pinged(s.Now, reply)
		if n == g.primary() && reply.Outcome == model.Answered && reply.Info.Loading != n.Info.Loading && n.AskedAt < reply.Request.SentAt {
			n.inspectedAt = 0
		}
		// A broken subscription usually tells of a restart first, but in a rush there may be none.
		if reply.Reconnected && n.inspectedAt < reply.Request.SentAt {
			n.inspectedAt = 0
		}
	case (op == model.Inspect || op.IsCommand()) && reply.Outcome == model.Answered:
		// A node that cannot save rejects PING and answers INFO. Sentinel fails it over, and so do we.
		if n.outcome != model.Rejected && n.Suspect {
			n.alive(s.Now, reply)
		}
		g.inspected(s, n, reply)
	}
}

// ChannelChanged takes the news that a node's hello subscription came up or
// broke. A break is the first sign of a crash, so the node is probed at once.
func (g *Group) ChannelChanged(addr model.Addr, subscribed bool) {
	n := g.find(addr)
	if n == nil {
		return
	}
	n.pingedAt, n.inspectedAt = 0, 0
	if subscribed {
		n.announcedAt = 0
	}
}

// DownDeadline returns when the primary will count as down, if it stays silent.
func (g *Group) DownDeadline() model.Time { return g.downDeadline(g.primary()) }

func (n *node) pinged(now model.Time, reply model.NodeReply) {
	if n.busy = reply.Busy; reply.Outcome == model.Answered || reply.Outcome == model.Denied {
		n.alive(now, reply)
		return
	}
	if reply.Request.SentAt < n.Link.GoodReplyAt {
		return // A stuck connection has given up, but the node has answered on another since.
	}
	n.failures++
	n.outcome, n.detail = reply.Outcome, reply.Detail
	if reply.Outcome == model.Rejected {
		n.Link.ReplyAt = now
	}
	// Every promotion disconnects all clients, so one lost connection means nothing yet.
	if reply.Outcome == model.Lost && n.failures == 1 {
		n.pingedAt = 0
		return
	}
	n.Suspect, n.Link.Disconnected = true, reply.Outcome != model.Rejected
}

func (n *node) alive(now model.Time, reply model.NodeReply) {
	if n.Suspect || n.failures > 0 {
		// It may have restarted, or missed a failover.
		n.inspectedAt, n.announcedAt, n.returnedAt = 0, 0, reply.Request.SentAt
	}
	n.failures, n.outcome, n.silence, n.Suspect = 0, model.Answered, "", false
	n.Link.Disconnected, n.Link.PingSentAt, n.Link.GoodReplyAt, n.Link.ReplyAt = false, 0, now, now
}

// forgive restarts the count of a node's silence.
func (n *node) forgive(s *model.Step) {
	n.silence, n.pingedAt = "", 0
	if n.Link.PingSentAt != 0 {
		n.Link.PingSentAt = s.Now
	}
	n.judge(s, "")
}

func (n *node) judge(s *model.Step, fault string) {
	n.Fault = fault
	switch {
	case fault != "" && !n.Down():
		n.Link.DownSince = s.Now
		n.say(s, "+sdown", fault)
	case fault == "" && n.Down():
		n.Link.DownSince, n.ScriptKilled = 0, false
		n.say(s, "-sdown", "")
	}
}

func (n *node) say(s *model.Step, event, reason string) {
	if !n.twin {
		s.AboutNode(event, n.Addr, reason)
	}
}

func (g *Group) downDeadline(n *node) model.Time {
	switch {
	case n.Link.PingSentAt == 0:
		return model.Never
	case n == g.primary() && n.outcome == model.Refused:
		return n.Link.PingSentAt.Add(g.settings.CrashDownAfter)
	default:
		return n.Link.PingSentAt.Add(g.settings.DownAfter)
	}
}

// silence returns why the node is down for not answering, or "".
func (g *Group) silence(s *model.Step, n *node) string {
	if n.silence != "" || n.Link.PingSentAt == 0 {
		return n.silence
	}
	if s.Due(n.Link.PingSentAt.Add(g.overdueAfter())) {
		n.Suspect = true
	}
	if s.Due(g.downDeadline(n)) {
		n.Suspect = true
		n.silence = fmt.Sprintf("no good reply to PING for %v", s.Now.Sub(n.Link.PingSentAt).Round(time.Millisecond))
		if n.failures > 0 {
			n.silence += ": " + n.detail
		}
	}
	return n.silence
}

// demotion returns why the primary is down for acting as a replica, or "".
func (g *Group) demotion(s *model.Step) string {
	n := g.primary()
	if n.Info.Role != model.RoleReplica || n.AskedAt < g.tenureStart {
		return ""
	}
	if !s.Due(max(n.RoleSince, g.tenureStart).Add(g.settings.DownAfter)) {
		return ""
	}
	return "it has been a replica of " + n.Info.Upstream.String() + " for " + g.settings.DownAfter.String()
}

// slowReboot returns why the primary is down for loading its data too long, or "".
func (g *Group) slowReboot(s *model.Step) string {
	n, period := g.primary(), g.settings.RebootDownAfter
	if !n.Info.Loading {
		g.rebootedAt = 0
	}
	if n.Rebooting = period > 0 && g.rebootedAt != 0; !n.Rebooting || !s.Due(g.rebootedAt.Add(period)) {
		return ""
	}
	return "it restarted, and has been loading for " + period.String()
}
