package promote

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	fastestSyncCheck = 2 * time.Millisecond
	slowestSyncCheck = time.Second
)

// lead is the end of a failover that this supervisor has announced.
type lead struct {
	since model.Time
	old   model.Addr
	// overdue lifts parallel-syncs, once failover-timeout has passed.
	overdue bool
}

// voice names the old primary, as Sentinel's events do until its failover ends.
func (l lead) voice(s *model.Step) model.Voice {
	return model.Voice{Out: s.Out, Names: s.Names, Group: s.Group, Primary: l.old}
}

// trackSyncs follows the replicas that were told to follow, and returns how many are still at it.
func (g *Group) trackSyncs(s *model.Step) (syncing int) {
	for _, node := range g.topology.Replicas {
		e := g.errand(node.Addr)
		if e.sync != model.SyncSent && e.sync != model.SyncInProgress {
			continue
		}
		if !e.following {
			g.trackSync(s, node, e)
		}
		if e.sync == model.SyncSent || e.sync == model.SyncInProgress {
			syncing++
		}
	}
	return syncing
}

func (g *Group) trackSync(s *model.Step, node *model.Sighting, e *errand) {
	if node.Down() || g.astray(node) || s.Due(e.toldAt.Add(g.settings.FailoverTimeout)) {
		e.sync = model.SyncNone
		return
	}
	say := func(event string) {
		if g.Repointing() && !e.converted && node.Addr != g.lead.old {
			g.lead.voice(s).AboutNode(event, node.Addr, "")
		}
	}
	if e.sync == model.SyncSent {
		e.sync = model.SyncInProgress
		say("+slave-reconf-inprog")
	}
	if node.Info.LinkUp {
		e.sync = model.SyncDone
		say("+slave-reconf-done")
		return
	}
	// A partial resynchronisation takes milliseconds and a full one minutes, so the checks thin out.
	period := min(max(e.checkedAt.Sub(e.toldAt)/2, fastestSyncCheck), slowestSyncCheck)
	if !e.surveying && s.Due(e.checkedAt.Add(period)) {
		e.checkedAt = s.Now
		g.survey(s, node, s.Now)
		s.Due(s.Now.Add(period))
	}
}

func (g *Group) finishLead(s *model.Step) {
	if !g.Repointing() {
		return
	}
	voice, untold, syncing := g.lead.voice(s), false, false
	for _, node := range g.topology.Replicas {
		if node.Down() || node.Stranger {
			continue
		}
		e := g.errand(node.Addr)
		untold = untold || g.astray(node) && e.sync == model.SyncNone
		syncing = syncing || e.sync == model.SyncSent || e.sync == model.SyncInProgress
	}
	deadline := g.lead.since.Add(g.settings.FailoverTimeout)
	switch {
	case g.topology.Primary.Down():
		voice.AboutPrimary("+failover-end", "the new primary is down")
	case !untold && (!syncing || g.lead.overdue):
		voice.AboutPrimary("+failover-end", "")
	case !g.lead.overdue:
		if s.Due(deadline) {
			g.lead.overdue = true
			voice.AboutPrimary("+failover-end-for-timeout", "")
			s.Due(s.Now.Add(1)) // The rest are told at the next step.
		}
		return
	case s.Due(deadline.Add(roundLimit)):
		voice.AboutPrimary("+failover-end", "some replicas could not be told")
	default:
		return
	}
	g.lead = lead{}
}
