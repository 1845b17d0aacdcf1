package decide

import (
	"cmp"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	auditPeriod = time.Second
	// conflictLifetime spans several hellos.
	conflictLifetime = 10 * time.Second
)

// audit asks a node that a hello names, and that is new to the group, what history it holds.
type audit struct {
	hello   model.Hello
	sentAt  model.Time
	running bool
}

func (a audit) awaits(reply model.NodeReply) bool {
	return a.running && reply.Request.Op == model.Survey && reply.Request.SentAt == a.sentAt && reply.Request.Node.Addr == a.hello.Primary
}

// heard acts on a hello if it is about this group, and not another of the same name.
func (g *group) heard(s *model.Step, hello model.Hello) {
	known := g.voters.Knows(hello.From.ID)
	if senderLocated := s.Names.Learn(s.Now, hello.From.Addr); !s.Names.Learn(s.Now, hello.Primary) || !senderLocated && !known {
		if obstacle := cmp.Or(s.Names.Obstacle(hello.Primary), s.Names.Obstacle(hello.From.Addr)); obstacle != "" {
			g.dispute(s, "in a hello, "+obstacle)
		}
		if g.unlocated = hello; known && hello.ConfigEpoch > g.topology.ConfigEpoch {
			g.voters.Poll(s, hello.From.ID, s.Now)
		}
		return
	}
	hello.Primary = g.recognise(s.Now, hello.Primary)
	primary, epoch := g.latest()
	node := g.topology.Find(s.Names, hello.Primary)
	blank := len(g.topology.Lineage) == 0
	switch {
	case hello.Primary == primary,
		node != nil && (known || blank || g.topology.Lineage.Place(node.Info).Related()),
		// Never having seen the group's data, this supervisor has nothing better to go by.
		blank && g.topology.Primary.Down() && hello.ConfigEpoch > epoch:
		g.believe(s, hello)
	case g.followsCluster():
	case hello.ConfigEpoch == epoch:
		g.reportConflict(s, hello.From, hello.Primary)
	case hello.ConfigEpoch < epoch:
	case known:
		// Anyone can sign a hello with a voter's ID. An answer from its address is another matter.
		g.voters.Poll(s, hello.From.ID, s.Now)
	case !g.audit.running && s.Now >= g.audit.sentAt.Add(auditPeriod) && !g.monitor.Watches(hello.Primary):
		g.audit = audit{hello: hello, sentAt: s.Now, running: true}
		key := model.NodeKey{Group: s.Group, Addr: hello.Primary}
		s.Out.WatchNodes = append(s.Out.WatchNodes, key)
		s.Out.ToNodes = append(s.Out.ToNodes, model.NodeRequest{Node: key, Op: model.Survey, SentAt: s.Now, Timeout: auditPeriod})
	}
}

func (g *group) audited(s *model.Step, reply model.NodeReply) {
	g.endAudit(s)
	if reply.Outcome == model.Answered && g.topology.Lineage.Place(reply.Info).Related() {
		g.believe(s, g.audit.hello)
		return
	}
	g.dispute(s, "ignoring "+string(g.audit.hello.From.ID)+": its primary "+g.audit.hello.Primary.String()+" shows none of this group's history")
}

func (g *group) endAudit(s *model.Step) {
	if addr := g.audit.hello.Primary; g.audit.running && !g.monitor.Watches(addr) {
		s.Out.UnwatchNodes = append(s.Out.UnwatchNodes, model.NodeKey{Group: s.Group, Addr: addr})
	}
	g.audit.running = false
}

func (g *group) believe(s *model.Step, hello model.Hello) {
	if g.owner.epochs.Witness(s, max(hello.CurrentEpoch, hello.ConfigEpoch)) {
		g.voters.Meet(s, hello.From)
		g.compare(s, hello.From, hello.Primary, hello.ConfigEpoch)
	}
}

func (g *group) peerReplied(s *model.Step, reply model.PeerReply) {
	from, believed := g.voters.Observe(s, reply)
	view := reply.View
	if believed && view != (model.View{}) && g.owner.epochs.Follow(s, max(view.CurrentEpoch, view.ConfigEpoch, reply.Answer.Vote.Epoch)) {
		g.compare(s, from, view.Primary, view.ConfigEpoch)
	}
}

// compare weighs another supervisor's config against this one's. The later epoch wins.
func (g *group) compare(s *model.Step, from model.Voter, theirPrimary model.Addr, theirEpoch model.Epoch) {
	primary, epoch := g.latest()
	switch {
	case g.followsCluster() && (theirPrimary != primary || !g.topology.IsDurable()):
		if theirEpoch > epoch && theirPrimary != primary {
			g.cluster.monitor.Doubt(s, theirPrimary)
		}
	case theirEpoch > epoch:
		g.adopt(s, succession{primary: theirPrimary, epoch: theirEpoch, from: from})
	case theirEpoch < g.topology.ConfigEpoch:
		g.voters.Greet(from.ID)
	case theirEpoch == epoch && theirPrimary != primary:
		g.reportConflict(s, from, theirPrimary)
	}
}

func (g *group) reportConflict(s *model.Step, from model.Voter, theirPrimary model.Addr) {
	g.dispute(s, "the supervisor at "+from.Addr.String()+" names "+theirPrimary.String()+
		" as this group's primary, in the same epoch; check that every config file monitors the same address")
}

// dispute reports one conflict at a time, or several supervisors would take turns to fill the log.
func (g *group) dispute(s *model.Step, text string) {
	if g.conflict == "" || g.conflict == text {
		g.conflictAt = s.Now
		s.Warn(&g.conflict, text)
	}
}
