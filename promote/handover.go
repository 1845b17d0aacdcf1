package promote

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// approachLimit is how long the successor may take to get close, while clients still write.
	approachLimit = 5 * time.Second
	// catchUpLimit is how long it may take over the rest, while they cannot.
	catchUpLimit = 900 * time.Millisecond
	// handoverPause outlasts both catch-ups, and ends by itself if the leader dies.
	handoverPause = 2 * time.Second
	fastestCheck  = 500 * time.Microsecond
)

// handover moves a working primary's role to a replica without losing a write,
// over nodes that acknowledge before they replicate.
//
// The primary is demoted before the successor is promoted, so there are never
// two. The pause before that only spares clients an error: it may expire or be
// denied, so the offset that counts is the one read after the demotion.
type handover struct {
	successor *model.Sighting
	// last is the latest command to the primary: Survey at first, then Pause, then Park.
	last    model.NodeOp
	sentAt  model.Time
	waiting bool
	// goal is the primary's INFO after that command, which the successor must match by the deadline.
	goal                       model.NodeInfo
	since, deadline, checkedAt model.Time
	failure                    string
	// refusedAt is when the successor answered its promotion with an error.
	refusedAt model.Time
}

// heir returns the replica to hand a working primary's role to, or nil.
func (g *Group) heir() *model.Sighting {
	primary := g.topology.Primary
	heirs := slices.DeleteFunc(slices.Clone(g.topology.Replicas), func(node *model.Sighting) bool {
		asked := g.request.To == model.Addr{} || node.Addr == g.request.To
		return !asked || !g.attempt.surveyed(node) || node.Stranger || node.Priority == 0 || !node.Info.LinkUp ||
			node.Info.History != primary.Info.History || g.astray(node) || g.unfit(node) != ""
	})
	if len(heirs) == 0 {
		return nil
	}
	// Any of them will hold everything in the end, so here priority comes first.
	return slices.MinFunc(heirs, func(a, b *model.Sighting) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.Info.Offset, a.Info.Offset))
	})
}

func (g *Group) startHandover(s *model.Step) {
	switch primary, successor := g.topology.Primary, g.heir(); {
	case !g.attempt.surveyed(primary) || primary.Info.Role != model.RolePrimary:
		g.abandon(s, "the primary does not answer as one, and is not down yet")
	case successor == nil:
		g.findNoCandidate(s, "no replica that may be promoted is linked to the primary")
	default:
		g.attempt.handover = &handover{
			successor: successor, last: model.Survey, goal: primary.Info, since: s.Now, deadline: s.Now.Add(approachLimit),
		}
		g.advanceHandover(s)
	}
}

func (h *handover) observe(now model.Time, reply model.NodeReply) {
	if h == nil || !h.waiting || reply.Request.Op != h.last || reply.Request.SentAt != h.sentAt {
		return
	}
	h.waiting, h.since, h.deadline = false, now, now.Add(catchUpLimit)
	switch {
	case reply.Outcome == model.Answered && reply.Info.RunID == h.goal.RunID:
		h.goal = reply.Info
	case reply.Outcome == model.Answered:
		h.failure = "the primary has restarted"
	case !reply.Declined() || h.last != model.Pause:
		h.failure = "the primary did not stand down: " + reply.Detail
	}
}

func (g *Group) advanceHandover(s *model.Step) {
	h := g.attempt.handover
	if h.waiting {
		return
	}
	held := h.successor.Info
	caughtUp := held.Role == model.RoleReplica && held.History == h.goal.History && held.Offset >= h.goal.Offset
	if h.failure == "" && !caughtUp && s.Due(h.deadline) {
		h.failure = h.successor.Addr.String() + " did not catch up in time"
	}
	switch {
	case h.refusedAt != 0 && g.survey(s, h.successor, h.refusedAt):
	case h.refusedAt != 0 && (h.successor.AskedAt < h.refusedAt || held.Role != model.RoleReplica):
		// The error may have come after the role changed, so it is left to the next election.
		g.abort(s, "-failover-abort-slave-timeout", h.failure)
	case h.failure != "":
		g.undoHandover(s, h)
	case !caughtUp:
		period := max(s.Now.Sub(h.since)/4, fastestCheck)
		if !g.errand(h.successor.Addr).surveying && s.Due(h.checkedAt.Add(period)) {
			h.checkedAt = s.Now
			g.survey(s, h.successor, s.Now)
			s.Due(s.Now.Add(period))
		}
	case h.last == model.Park:
		reason := fmt.Sprintf("it holds all %d bytes of the primary, which has stood down", h.goal.Offset)
		g.sendPromotion(s, h.successor, held.RunID, model.NodeRequest{Op: model.Promote}, reason)
	default:
		next := model.NodeRequest{Op: model.Park, Timeout: g.commandTimeout()}
		if h.last == model.Survey {
			next.Op, next.PauseFor = model.Pause, handoverPause
		}
		h.last, h.sentAt, h.waiting, h.checkedAt = next.Op, s.Now, true, 0
		send(s, s.Primary, next)
	}
}

// retractHandover follows the successor's refusal, which would otherwise leave the primary parked until it counts as down.
func (g *Group) retractHandover(s *model.Step, detail string) {
	a, h := &g.attempt, g.attempt.handover
	a.phase, a.reply = model.PhaseSelection, nil
	h.refusedAt, h.failure = s.Now, h.successor.Addr.String()+" refused its promotion: "+detail
	g.advanceHandover(s)
}

// undoHandover gives the primary its role back. Nothing else has been promoted.
func (g *Group) undoHandover(s *model.Step, h *handover) {
	primary := g.topology.Primary
	if h.last == model.Park && primary.Info.RunID == h.goal.RunID {
		g.failRequest(s, h.failure)
		g.sendPromotion(s, primary, h.goal.RunID, model.NodeRequest{Op: model.Promote, Unpause: true}, h.failure)
		return
	}
	if h.last == model.Pause {
		send(s, primary.Addr, model.NodeRequest{Op: model.Unpause, Timeout: surveyTimeout})
	}
	g.abandon(s, h.failure)
}
