package monitor

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// vetsPerInfo spaces out the checks of a node that has passed the last one: a minute apart, by default.
const vetsPerInfo = 6

// access is what a node lets this supervisor do. A node that turns it away is
// alive, so it is reported and never failed over for that.
type access struct {
	// deniedOp is the request that met the Denial.
	deniedOp  model.NodeOp
	vettedRun model.RunID
	vettedAt  model.Time
}

// Revet checks each node's permissions again, as the login may have changed.
func (g *Group) Revet() {
	for _, n := range g.nodes {
		n.vettedAt, n.inspectedAt = 0, 0
	}
}

// vet finds out beforehand whether a failover would be refused. It waits for calm, so as never to delay one.
func (g *Group) vet(s *model.Step, n *node, timeout time.Duration) {
	if !g.topology.Sound || n.outstanding[model.Vet] || n.Stranger || n.twin || n.Info.RunID == "" || n.Info.Loading {
		return
	}
	period := vetsPerInfo * s.Timers.Info
	if n.Access.Lack != "" {
		period = g.infoPeriod(s, n)
	} else if s.Hushed {
		period *= model.HushFactor
	}
	if n.vettedRun != n.Info.RunID || s.OnBeat(n.vettedAt, period) {
		n.vettedRun, n.vettedAt = n.Info.RunID, s.Now
		n.send(s, model.NodeRequest{Op: model.Vet, Timeout: timeout, InCluster: g.inCluster()})
	}
}

func (n *node) reviewAccess(s *model.Step, reply model.NodeReply) {
	op := reply.Request.Op
	switch {
	case op == model.Vet && reply.Outcome == model.Answered:
		n.Access.Barred, n.Access.LockedOut = reply.Barred, false
		s.Warn(&n.Access.Lack, n.about(reply.Detail))
	case op == model.Vet && reply.Outcome == model.Denied:
		// Probes go on after a change of password, as their connection has logged in. A failover needs a new one.
		n.Access.Barred, n.Access.LockedOut = nil, true
		s.Warn(&n.Access.Lack, n.about("it turns a new connection away; check auth-user and auth-pass: "+reply.Detail))
	case op != model.Ping && op != model.Inspect && op != model.Announce, n.Access.Denial != "" && op != n.deniedOp:
	case reply.Outcome == model.Denied:
		n.deniedOp, n.Access.TurnedAway = op, op != model.Announce
		s.Warn(&n.Access.Denial, n.about("it turns this supervisor away; check auth-user and auth-pass: "+reply.Detail))
	case reply.Outcome == model.Answered && op == model.Inspect && reply.Detail != "":
		n.deniedOp, n.Access.TurnedAway = op, false
		s.Warn(&n.Access.Denial, n.about(reply.Detail))
	case reply.Outcome == model.Answered && n.Access.Denial != "":
		s.Note(n.about("it accepts this supervisor again"))
		n.Access.Denial, n.Access.TurnedAway, n.vettedAt, n.inspectedAt = "", false, 0, 0
	}
}

func (n *node) about(text string) string {
	if text == "" {
		return ""
	}
	return n.Addr.String() + ": " + text
}
