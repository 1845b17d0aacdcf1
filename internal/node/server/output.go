package server

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/persist"
	"github.com/picket-ha/picket/internal/node/settings"
)

// maxHeld is how much output may wait for a commit before its client's commands stall.
const maxHeld = 1 << 20

// mark names a moment in the node's writes.
type mark struct {
	logged persist.Sequence
	offset model.Offset
}

func (m mark) covers(other mark) bool { return m.logged >= other.logged && m.offset >= other.offset }

// output tracks replies between the command that wrote them and the socket.
type output struct {
	// written is the last write, and safe the last that may be revealed.
	written, safe mark
	// pending lists clients that were given output by another's command, and holders those with held output.
	pending, holders []*client
}

// heldOutput is what a client may not see yet.
type heldOutput struct {
	bytes []byte
	parts []heldPart
	empty chan struct{}
}

type heldPart struct {
	size  int
	until mark
}

func (h *heldOutput) drop() {
	h.bytes, h.parts = nil, nil
	h.signal()
}

// whenEmpty returns a channel that is closed once nothing is held.
func (h *heldOutput) whenEmpty() <-chan struct{} {
	empty := make(chan struct{})
	h.empty = empty
	h.signal()
	return empty
}

func (h *heldOutput) signal() {
	if h.empty != nil && len(h.parts) == 0 {
		close(h.empty)
		h.empty = nil
	}
}

// unlock sends on what was produced under the lock, and releases it.
func (s *Server) unlock() {
	if s.scripts.busy {
		s.mu.Unlock()
		return
	}
	if s.durable != nil {
		s.stepMember()
	}
	if s.cluster != nil {
		s.stepCluster()
	}
	if len(s.caches.clients) > 0 {
		s.broadcast()
	}
	s.steerCores()
	var pending []*client
	if len(s.output.pending) > 0 {
		var scratch [64]*client
		pending = append(scratch[:0], s.output.pending...)
		clear(s.output.pending)
		s.output.pending = s.output.pending[:0]
	}
	for _, c := range pending {
		c.queued = false
		s.send(c)
	}
	if s.feedReplicas(); s.durable != nil {
		s.noteProgress()
	}
	s.mu.Unlock()
	for _, c := range pending {
		c.out.Flush()
	}
}

// sendLater is for output that a client gets outside its own batch. It waits
// for the end of the running command, whose write it may reveal.
func (s *Server) sendLater(c *client) {
	if c != s.caller {
		c.pushed = len(c.reply.Buf)
	}
	if !c.queued {
		c.queued, s.output.pending = true, append(s.output.pending, c)
	}
}

// send moves a client's replies to its outbox, or holds them until what they could reveal is safe.
func (s *Server) send(c *client) {
	data, until := c.reply.Buf, mark{}
	if len(data) == 0 {
		return
	}
	if c.sawData && c.kind == normalClient {
		until = mark{s.output.written.logged, s.reveal()}
	}
	switch {
	case c.killed, c.kind != normalClient:
	case len(c.held.parts) == 0 && s.output.safe.covers(until):
		c.out.Put(data)
	default:
		if len(c.held.parts) == 0 {
			s.output.holders = append(s.output.holders, c)
		}
		c.held.bytes, c.held.parts = append(c.held.bytes, data...), append(c.held.parts, heldPart{len(data), until})
	}
	s.stats.bytesOut += int64(len(data))
	s.stats.writes++
	c.sawData, c.pushed = false, 0
	c.reply.Reset()
	s.enforceOutputLimit(c)
}

// release sends the held output that has become safe.
func (s *Server) release() {
	s.output.holders = slices.DeleteFunc(s.output.holders, func(c *client) bool {
		held, parts, size := &c.held, 0, 0
		for parts < len(held.parts) && s.output.safe.covers(held.parts[parts].until) {
			size += held.parts[parts].size
			parts++
		}
		if parts > 0 {
			c.out.Put(held.bytes[:size])
			held.bytes, held.parts = slices.Delete(held.bytes, 0, size), slices.Delete(held.parts, 0, parts)
			if len(held.bytes) == 0 && cap(held.bytes) > flushAbove {
				held.bytes = nil
			}
			held.signal()
			s.sendLater(c)
			s.unstall(c)
		}
		return len(held.parts) == 0
	})
}

// abandonHeld closes the connections with held output. Their commands have run, and may or may not survive.
func (s *Server) abandonHeld(reason string) {
	holders := s.output.holders
	if s.output.holders = nil; s.cluster != nil {
		s.cluster.bus.held = nil
	}
	for _, c := range holders {
		s.kill(c)
	}
	if len(holders) > 0 {
		s.logger.Warn("closed clients whose commands have an unknown outcome", zap.Int("clients", len(holders)), zap.String("reason", reason))
	}
}

func (s *Server) enforceOutputLimit(c *client) {
	limit := s.settings.NormalOutput
	switch {
	case c.kind == replicaClient:
		limit = s.settings.ReplicaOutput
		if limit.Hard > 0 {
			limit.Hard = max(limit.Hard, s.settings.BacklogSize) // A resumption may send all of it.
		}
	case c.subscriptions.count() > 0, c.monitoring && limit == settings.OutputLimit{}:
		limit = s.settings.PubSubOutput
	}
	if limit == (settings.OutputLimit{}) || c.kind == primaryClient {
		return
	}
	size := c.out.Unsent() + len(c.held.bytes) + len(c.reply.Buf)
	switch {
	case limit.Soft == 0 || size < limit.Soft:
		c.overSoftLimitAt = time.Time{}
	case c.overSoftLimitAt.IsZero():
		c.overSoftLimitAt = s.now
	}
	overSoft := !c.overSoftLimitAt.IsZero() && s.now.Sub(c.overSoftLimitAt) > limit.SoftFor
	if !c.killed && (overSoft || limit.Hard > 0 && size >= limit.Hard) {
		s.logger.Warn("closing a client that passed client-output-buffer-limit",
			zap.Stringer("addr", c.conn.RemoteAddr()), zap.String("class", c.class()), zap.Int("bytes", size))
		s.stats.outputLimitDrops++
		s.kill(c)
	}
}
