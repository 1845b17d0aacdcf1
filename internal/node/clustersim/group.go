package clustersim

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// confirmedFor is how long a commit shows that a leader has not been replaced.
	confirmedFor = time.Second
	// patience is how long the supervisors let a group go without a commit.
	patience = 400 * time.Millisecond
)

// group is a shard with majority durability, reduced to what internal/sim has shown
// of it: a majority promises each term, and its leader has all that was committed.
type group struct {
	members []*host
	term    model.Epoch
	leader  *host
	// committed is nil until the first commit.
	committed  *entry
	progressAt model.Time
}

// membership is a node's part in its group.
type membership struct {
	group   *group
	promise model.Epoch
	// term is zero unless it believes that it leads.
	term model.Epoch
	// proof was appended when the table last named another primary, and logged with the last change.
	proof, logged *entry
	committed     model.Offset
	committedAt   model.Time
}

func (h *host) termState() (confirmed, committed bool) {
	if h.term == 0 || h.committed == 0 {
		return false, false
	}
	return h.committed >= h.proof.at.Offset && h.world.now.Sub(h.committedAt) < confirmedFor, h.committed >= h.logged.at.Offset
}

func (g *group) majority() int { return len(g.members)/2 + 1 }

func (g *group) replicate(w *world) {
	for _, leader := range g.members {
		if leader.term != 0 && leader.awake() {
			leader.lead()
		}
	}
	if w.now.Sub(g.progressAt) > patience {
		g.elect(w)
	}
}

// lead is one round of a leader's stream.
func (h *host) lead() {
	w, g, holders := h.world, h.group, 1
	for _, f := range g.members {
		switch {
		case f == h || !w.talk(h, f) || w.chance(w.lag):
		case f.promise > h.term:
			h.stopLeading()
			return
		default:
			f.stopLeading()
			f.promise, f.last, f.offset, f.streamedAt = h.term, h.last, h.offset, w.now
			holders++
		}
	}
	if holders < g.majority() {
		return
	}
	h.committed, h.committedAt, g.progressAt = h.offset, w.now, w.now
	if g.committed != h.last {
		g.committed = h.last
		w.checkLogs()
	}
	if h.AwaitsCommit() || h.upstream != nil {
		h.input(func() {})
	}
}

func (h *host) stopLeading() {
	if h.term != 0 {
		h.term = 0
		h.world.note("stop leading", h)
		h.input(h.StopLeading)
	}
}

// elect fences the members that a supervisor beside one of them reaches, and appoints one of the most advanced.
func (g *group) elect(w *world) {
	beside := oneOf(w.random, g.members...)
	reached := slices.DeleteFunc(slices.Clone(g.members), func(h *host) bool { return !w.talk(beside, h) })
	if len(reached) >= g.majority() {
		w.random.Shuffle(len(reached), func(i, j int) { reached[i], reached[j] = reached[j], reached[i] })
		g.appoint(slices.MaxFunc(reached, func(a, b *host) int { return a.last.at.Compare(b.last.at) }), reached)
	}
}

func (g *group) appoint(h *host, fenced []*host) {
	g.term, g.leader, g.progressAt = g.term+1, h, h.world.now
	for _, f := range fenced {
		f.promise = g.term
		f.stopLeading()
	}
	h.world.note("lead", h)
	h.term, h.committed = g.term, 0
	h.append(h.last.log)
	h.proof, h.logged = h.last, h.last
	h.input(func() { h.Lead(h.last.log.Holdings) })
}
