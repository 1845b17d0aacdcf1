package monitor

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	slowestRedial = time.Second
	fastestRedial = 2 * time.Millisecond
	// busyInfo is the INFO period while something about the node is expected to change.
	busyInfo = time.Second
	// minTimeout keeps a tiny down-after from failing requests that merely cross a slow network.
	minTimeout       = time.Second
	minRedialTimeout = 250 * time.Millisecond
	// maxPutOff keeps hellos and checks of rights going through a rush that does not end.
	maxPutOff = 20 * time.Second
)

// probe sends whatever is due to one node.
//
// A PING may wait for the whole of down-after, or a slow node would never be
// heard. But after a short partition TCP's backoff can leave that connection
// silent for much longer than the partition was. So while a PING is overdue,
// others go out on new connections, and any good reply counts.
func (g *Group) probe(s *model.Step, n *node, hello model.Hello) {
	timeout := max(g.settings.DownAfter, minTimeout)
	if !n.outstanding[model.Ping] && s.OnBeat(n.pingedAt, g.pingPeriod(s, n)) {
		n.pingedAt, n.redialedAt = s.Now, s.Now
		n.ping(s, model.Ping, timeout)
	}
	if n.outstanding[model.Ping] && !n.outstanding[model.Redial] && s.Due(g.nextRedial(s, n)) {
		n.redialedAt = s.Now
		n.ping(s, model.Redial, max(g.overdueAfter(), minRedialTimeout))
	}
	if n.Link.PingSentAt != 0 && n.silence == "" {
		s.Due(g.downDeadline(n))
	}
	if n.busy && n.Down() && !g.settings.Paused && !n.ScriptKilled && !n.outstanding[model.KillScript] {
		n.ScriptKilled = true
		n.send(s, model.NodeRequest{Op: model.KillScript, Timeout: timeout})
	}
	if n.Suspect && n.outcome != model.Rejected {
		return
	}
	if !n.outstanding[model.Inspect] && s.OnBeat(n.inspectedAt, g.infoPeriod(s, n)) {
		n.inspectedAt = s.Now
		n.send(s, model.NodeRequest{Op: model.Inspect, Timeout: timeout})
	}
	if s.Rushed() && !s.OnBeat(n.tendedAt, maxPutOff) {
		return
	}
	n.tendedAt = s.Now
	carries := !g.inCluster() || g.herald && n == g.primary()
	if carries && !n.outstanding[model.Announce] && !n.Stranger && !n.twin && s.OnBeat(n.announcedAt, helloPeriod(s)) {
		n.announcedAt = s.Now
		n.send(s, model.NodeRequest{Op: model.Announce, Timeout: model.HelloPeriod, Hello: hello})
	}
	g.vet(s, n, timeout)
}

// nextRedial leaves out the early ones in a rush, when it is likely this supervisor that is slow.
// The late ones are what tells a short partition from a failure.
func (g *Group) nextRedial(s *model.Step, n *node) model.Time {
	next := n.redialedAt.Add(g.overdueAfter())
	if s.Rushed() && g.settings.DownAfter >= 4*minRedialTimeout {
		return max(next, n.Link.PingSentAt.Add(g.settings.DownAfter/2))
	}
	return next
}

func helloPeriod(s *model.Step) time.Duration {
	if s.Hushed {
		return s.Timers.Hello * model.HushFactor
	}
	return s.Timers.Hello
}

func (n *node) ping(s *model.Step, op model.NodeOp, timeout time.Duration) {
	if n.Link.PingSentAt == 0 {
		n.Link.PingSentAt = s.Now
	}
	n.send(s, model.NodeRequest{Op: op, Timeout: timeout})
}

func (n *node) send(s *model.Step, request model.NodeRequest) {
	request.Node, request.SentAt = model.NodeKey{Group: s.Group, Addr: n.Addr}, s.Now
	n.outstanding[request.Op] = true
	n.Link.Pending++
	s.Out.ToNodes = append(s.Out.ToNodes, request)
}

func (g *Group) overdueAfter() time.Duration {
	return min(max(g.settings.DownAfter/4, 10*time.Millisecond), slowestRedial)
}

func (g *Group) pingPeriod(s *model.Step, n *node) time.Duration {
	period := min(g.pingNeed(n), s.Timers.Ping)
	switch {
	case s.Rushed() && n.Down():
		return max(min(4*period, s.Timers.Ping), 2*s.Slack)
	case s.Rushed() && n == g.primary() && n.failures > 0 && g.settings.CrashDownAfter < g.settings.DownAfter:
		return period
	case !s.Rushed() && (!s.Hushed || n.Suspect || n.FormerPrimary):
		return period
	case n == g.primary() || n.FormerPrimary:
		return min(2*period, s.Timers.Ping)
	default:
		return 2 * max(min(g.settings.DownAfter, s.Timers.Ping), period, s.Slack)
	}
}

func (g *Group) pingNeed(n *node) time.Duration {
	fast := g.settings.PingPeriod()
	slow := max(g.settings.DownAfter, fast)
	if g.settings.FenceIsolated && n != g.primary() {
		fast, slow = min(fast, model.IsolationProbe), min(slow, model.IsolationProbe)
	}
	switch {
	case n == g.primary() && n.failures > 0 && !n.Down():
		// A refusal only counts while it is fresh.
		return min(fast, max(g.settings.CrashDownAfter/5, fastestRedial))
	case n == g.primary(), n.FormerPrimary, g.primary().Suspect:
		// A former primary takes writes until it is found, and a failover
		// should already know which replicas are not worth waiting for.
		return fast
	default:
		return slow
	}
}

func (g *Group) infoPeriod(s *model.Step, n *node) time.Duration {
	return min(g.infoNeed(s, n), s.Timers.Info)
}

func (g *Group) infoNeed(s *model.Step, n *node) time.Duration {
	primary, info := g.primary(), n.Info
	switch {
	case n == primary && info.Role == model.RoleReplica, n == primary && info.Loading, g.doubtedAt != 0:
		return max(g.settings.PingPeriod(), 50*time.Millisecond)
	case n == primary && info.Membership.Node != "" && (n.Down() || info.Membership.Stalled > g.settings.PingPeriod() || !info.Membership.Ledger.Formed):
		// Until a group has formed, its primary alone can say who the members are.
		return max(g.settings.PingPeriod(), 50*time.Millisecond)
	case n == primary && info.Role == model.RoleUnknown:
		return busyInfo
	case n != primary && !s.Rushed() && !n.Stranger && !n.twin && (primary.Down() || !info.LinkUp || info.Upstream != primary.Addr):
		return busyInfo
	case (s.Hushed || s.Rushed()) && info.Membership.Node == "": // A member's INFO is what says that it has failed.
		return 2 * max(g.settings.DownAfter, busyInfo)
	default:
		return max(g.settings.DownAfter, busyInfo)
	}
}
