package clustersim

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/shardlog"
	"github.com/picket-ha/picket/internal/nodetable"
)

// streamPeriod is the pace of writes and of replication.
const streamPeriod = 70 * time.Millisecond

// entry is a place in a shard's stream, with the log as it is there. It never changes.
type entry struct {
	at  model.Position
	log shardlog.Log
}

// stream is a node's data and replication.
type stream struct {
	offset model.Offset
	last   *entry

	upstream    *host
	followed    bool
	syncedShard nodetable.ShardID
	streamedAt  model.Time
}

func (h *host) loseData() { h.offset, h.last = 0, &entry{} }

// followTable makes replication agree with the table.
func (h *host) followTable() {
	var wanted *host
	if primary := h.Myself().Primary; primary != nil {
		wanted = h.world.byIP[primary.IP]
	}
	if wanted == h.upstream {
		return
	}
	was := h.upstream
	switch h.upstream, h.followed = wanted, false; {
	case h.term != 0:
		h.append(h.last.log)
		h.proof = h.last
	case h.group != nil:
	case h.Myself().Is(nodetable.Primary):
		h.Inherit(h.last.log.Moves)
	case was != nil:
		h.last = &entry{}
	}
}

// logHoldings puts a primary's slots into its stream, through their text.
func (h *host) logHoldings() {
	if h.term == 0 && (h.group != nil || h.upstream != nil || h.Paused()) {
		return
	}
	holdings, changed := h.Holdings()
	if !changed {
		return
	}
	change, differs := h.last.log.ChangeTo(holdings)
	if !differs {
		return
	}
	change, err := shardlog.Parse(change.String())
	if err != nil {
		h.world.failf("%v cannot read its own log: %v", h, err)
	}
	var log shardlog.Log
	whole, _ := h.last.log.Whole()
	log.Apply(whole)
	log.Apply(change)
	h.append(log)
	h.logged = h.last
}

func (h *host) append(log shardlog.Log) {
	h.offset++
	h.last = &entry{model.Position{Epoch: h.term, Offset: h.offset}, log}
}

// replicate is one round of writes, and of every stream.
func (w *world) replicate() {
	for _, g := range w.groups {
		g.replicate(w)
	}
	if w.durable {
		return
	}
	for _, h := range w.hosts {
		if h.isVoter() && !h.Down(w.now) && !h.Paused() {
			h.offset += model.Offset(w.random.IntN(3))
		}
	}
	for _, h := range w.hosts {
		p := h.upstream
		if p != nil && w.talk(h, p) && p.isPrimary() && !p.Returning() && !w.chance(w.lag) {
			h.offset, h.last, h.followed, h.streamedAt = p.offset, p.last, true, w.now
		}
	}
}
