package clustersim

import (
	"cmp"
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// maxProbes bounds the slots whose owners are looked at after every step.
const maxProbes = 6

// ledger is what the invariants remember of the whole cluster.
type ledger struct {
	votes   map[vote]bool
	winners map[model.Epoch]*host
	// probes has a slot of each first shard.
	probes []slot.Slot
}

type vote struct {
	voter *host
	epoch model.Epoch
}

// evidence is what they remember of one process.
type evidence struct {
	savedEpoch model.Epoch
	// request is the last request for a vote that it has had, and tally the votes.
	request *bus.Packet
	tally   []vote
	// electorate has the voters in its table when the last vote came.
	electorate []*host
	probed     [maxProbes]claim
	// claimed has the moved slots that it owned after its last step.
	claimed []slot.Slot
}

// claim has the highest epoch under which a slot has been seen to be claimed by its owner.
type claim struct {
	owner *cluster.Node
	epoch model.Epoch
}

func (h *host) beforeReceiving(p *bus.Packet) {
	w := h.world
	switch body := p.Body.(type) {
	case *bus.Heartbeat:
		h.noteClaim(cmp.Or(p.Primary, p.Sender), p.Slots, p.ConfigEpoch, p.Primary == "")
	case bus.Update:
		h.noteClaim(body.Owner, body.Slots, body.ConfigEpoch, false)
	case bus.VoteRequest:
		h.request = p
	case bus.Vote:
		h.tally, h.electorate = append(h.tally, vote{w.byID[p.Sender], p.CurrentEpoch}), nil
		for _, n := range h.Nodes() {
			if n.SlotCount() > 0 {
				h.electorate = append(h.electorate, w.byID[n.ID])
			}
		}
	}
}

// noteClaim follows the epoch of a claim, and excuses the slots that their owner is said to have given up. Those go to any claim.
func (h *host) noteClaim(owner nodetable.ID, slots *slot.Set, epoch model.Epoch, firstHand bool) {
	for i := range h.probed {
		switch c := &h.probed[i]; {
		case c.owner == nil || c.owner.ID != owner || epoch < c.epoch:
		case !slots.Has(h.world.probes[i]):
			c.epoch = 0
		case firstHand && epoch >= c.owner.Epoch():
			c.epoch = epoch
		}
	}
}

func (h *host) checkSent(p *bus.Packet) {
	if p.Flags.Has(nodetable.Primary) && p.ConfigEpoch > h.savedEpoch {
		h.world.failf("unsaved claim: %v announces epoch %d, and has saved %d", h, p.ConfigEpoch, h.savedEpoch)
	}
	switch p.Body.(type) {
	case bus.Vote:
		h.checkVote(p.CurrentEpoch)
	case bus.VoteRequest:
		if h.group != nil && h.term == 0 {
			h.world.failf("%v stands, and does not lead its group", h)
		}
	}
}

func (h *host) checkVote(epoch model.Epoch) {
	w, request := h.world, h.request
	candidate, primary := w.byID[request.Sender], h.Find(request.Primary)
	switch {
	case w.votes[vote{h, epoch}]:
		w.failf("%v has voted twice in epoch %d", h, epoch)
	case epoch != request.CurrentEpoch:
		w.failf("old epoch: %v votes in %d for %v, which asked in %d", h, epoch, candidate, request.CurrentEpoch)
	case h.disk.LastVoteEpoch < epoch:
		w.failf("unsaved vote: %v in epoch %d", h, epoch)
	case !h.isVoter():
		w.failf("%v votes without slots", h)
	case primary == nil || !primary.Is(nodetable.Failed) && request.Marks&bus.Forced == 0:
		w.failf("%v votes for %v, whose primary has not failed", h, candidate)
	}
	w.votes[vote{h, epoch}] = true
	for _, e := range h.disk.Entries {
		for _, r := range e.Slots {
			if e.ConfigEpoch > request.ConfigEpoch && (request.Slots.Has(r.First) || request.Slots.Has(r.Last)) {
				w.failf("stale claim: %v votes for %v, which has slots of %v under epoch %d and not %d", h, candidate, r, request.ConfigEpoch, e.ConfigEpoch)
			}
		}
	}
}

func (h *host) checkEvent(event cluster.Event) {
	if event.Kind != cluster.Won {
		return
	}
	w, votes := h.world, 0
	for _, voter := range h.electorate {
		if slices.Contains(h.tally, vote{voter, event.Epoch}) {
			votes++
		}
	}
	if 2*votes <= len(h.electorate) {
		w.failf("%v wins epoch %d without a majority: %d of %v", h, event.Epoch, votes, h.electorate)
	}
	if other := w.winners[event.Epoch]; other != nil {
		w.failf("two winners of epoch %d: %v and %v", event.Epoch, other, h)
	}
	w.winners[event.Epoch] = h
}

func (h *host) checkTable() {
	w := h.world
	for i, s := range w.probes[:min(len(w.probes), maxProbes)] {
		was, is := h.probed[i], claim{owner: h.Owner(s)}
		if is.owner == was.owner {
			continue
		}
		if is.owner != nil {
			is.epoch = is.owner.Epoch()
		}
		if h.probed[i] = is; is.owner != nil && is.epoch < was.epoch && !slices.Contains(w.moved, s) {
			w.failf("lower epoch: at %v slot %d passes from %v under %d to %v under %d", h, s, w.byID[was.owner.ID], was.epoch, w.byID[is.owner.ID], is.epoch)
		}
	}
	if h.group == nil {
		return
	}
	var claimed []slot.Slot
	for _, s := range w.moved {
		if h.Owner(s) != h.Myself() {
			continue
		}
		// A leader that has just been replaced goes by the commits that it knows.
		if claimed = append(claimed, s); h.term == h.group.term && h.claimed != nil && !slices.Contains(h.claimed, s) && !h.group.owns(s) {
			w.failf("uncommitted claim: %v takes slot %d", h, s)
		}
	}
	h.claimed = append(claimed, slot.Count)
}

func (g *group) owns(s slot.Slot) bool {
	return g.committed != nil && g.committed.log.Owned != nil && g.committed.log.Owned.Has(s)
}

func (w *world) checkLogs() {
	for _, s := range w.moved {
		if !slices.ContainsFunc(w.groups, func(g *group) bool { return g.owns(s) }) {
			w.failf("no group's log owns slot %d", s)
		}
	}
}

// checkRestored compares a machine that has just started with the table that it was given.
func (h *host) checkRestored(table nodetable.Table) {
	got := h.Table()
	if len(table.Entries) == 0 {
		return
	}
	if got.CurrentEpoch < table.CurrentEpoch || len(got.Entries) != len(table.Entries) {
		h.world.failf("%v has restored\n%sas\n%s", h, table.File(), got.File())
		return
	}
	for i, want := range table.Entries {
		e := got.Entries[i]
		if e.ID != want.ID || e.Primary != want.Primary || e.Endpoint != want.Endpoint || !slices.Equal(e.Slots, want.Slots) ||
			!slices.Equal(e.Open, want.Open) || want.Flags.Has(nodetable.Primary) && e.ConfigEpoch != want.ConfigEpoch {
			h.world.failf("%v has restored %q as %q", h, want, e)
		}
	}
}
