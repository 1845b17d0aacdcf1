package promote

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// isolatedAfter is how long a probe may go unanswered. With one every 100 ms, a cut is seen in about 300.
	isolatedAfter = 250 * time.Millisecond
	// The pause is long enough to survive a few lost renewals, and ends by itself if this supervisor dies.
	isolationPause = 2 * time.Second
	isolationRenew = 250 * time.Millisecond
)

// isolation is fence-isolated-master at work. A primary that is cut off together
// with this supervisor is probably being replaced, and whatever it acknowledges
// from now on will be lost. So its writes are paused until the group's primary is known.
type isolation struct {
	node               *model.Sighting
	sending            bool
	sentAt, polledAt   model.Time
	warning, complaint string
}

// Isolate starts, renews or ends the pause of a primary that is cut off.
func (g *Group) Isolate(s *model.Step) {
	if !g.settings.FenceIsolated || g.settings.Paused || g.topology.IsDurable() {
		g.isolation = isolation{} // A pause ends by itself.
		return
	}
	iso, cutOff := &g.isolation, g.cutOff(s)
	if cutOff {
		iso.polledAt = 0
	}
	if iso.node != nil && iso.node != g.topology.Primary && iso.node.Down() {
		// It may never answer again, and its successor may need the pause.
		iso.node, iso.sending, iso.warning, iso.complaint = nil, false, "", ""
	}
	if iso.node == nil {
		if !cutOff || g.topology.Primary.Suspect || g.topology.Primary.Info.Role != model.RolePrimary {
			return
		}
		iso.node = g.topology.Primary
		s.Warn(&iso.warning, "pausing writes on "+s.Primary.String()+": neither a replica nor a majority of supervisors is within reach")
	}
	request := model.NodeRequest{Op: model.Pause, PauseFor: isolationPause, Timeout: surveyTimeout}
	switch {
	case iso.sending:
	case iso.node.Info.Role == model.RoleReplica || !cutOff && iso.node == g.topology.Primary && g.reconfirmed(s):
		s.Note("ending the pause on " + iso.node.Addr.String() + ": the group's primary is known to be " + s.Primary.String())
		request.Op = model.Unpause
		send(s, iso.node.Addr, request)
		*iso = isolation{}
	case s.Due(iso.sentAt.Add(isolationRenew)):
		iso.sending, iso.sentAt = true, s.Now
		send(s, iso.node.Addr, request)
	}
}

func (iso *isolation) observe(s *model.Step, reply model.NodeReply) {
	if iso.sending && reply.Request.SentAt == iso.sentAt {
		if iso.sending = false; reply.Declined() {
			s.Warn(&iso.complaint, "cannot pause writes: "+reply.Detail)
		}
	}
}

func (g *Group) cutOff(s *model.Step) bool {
	silent := func(since model.Time) bool { return since != 0 && s.Due(since.Add(isolatedAfter)) }
	for _, replica := range g.topology.Replicas {
		if !replica.Stranger && !silent(replica.Link.PingSentAt) {
			return false
		}
	}
	reached := 1
	for _, report := range g.voters.Reports() {
		if !silent(report.SilentSince) {
			reached++
		}
	}
	return len(g.topology.Replicas) > 0 && reached < g.voters.Majority()
}

// reconfirmed reports whether a majority has said, since the cut, that nothing has changed or is about to.
func (g *Group) reconfirmed(s *model.Step) bool {
	iso := &g.isolation
	if iso.polledAt != 0 {
		t := g.count(s.Primary, iso.polledAt)
		if t.objection == "" && t.pickets+t.sentinels >= g.voters.Majority() {
			return true
		}
		if t.awaited == 0 && s.Due(iso.polledAt.Add(roundPause)) || s.Due(iso.polledAt.Add(roundLimit)) {
			iso.polledAt = 0
		}
	}
	if iso.polledAt == 0 {
		iso.polledAt = s.Now
	}
	g.voters.Poll(s, "", iso.polledAt)
	return false
}
