package server

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/session"
)

const (
	getAckText = "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n"
	// nearbyAck is how soon a member on the same network acknowledges, even when it is busy.
	nearbyAck = time.Millisecond
)

// stream is the replication stream as it leaves this node.
type stream struct {
	replicas []*client
	// db is the database that the stream has selected.
	db int
	// fresh is what the replicas have yet to be given. It is handed over once per batch.
	fresh []byte
	// wantsAcks asks for a GETACK after it, and settled is the offset before the last one:
	// a replica's answer does not count the question.
	wantsAcks bool
	settled   model.Offset
	pingedAt  time.Time
}

type replicaState uint8

const (
	// copying: the snapshot is being sent. loadingCopy: it has been, and the replica must speak first.
	copying replicaState = iota
	loadingCopy
	online
)

// replica is what a client has said about itself as a replica, and how far it has come.
type replica struct {
	addr model.Addr
	// The capabilities: a snapshot that ends with a mark, and a new ID on resuming.
	endMark, newID bool
	snapshotOnly   bool
	// silent is a replica of the old SYNC protocol, which never acknowledges.
	silent bool

	admitted  admission
	state     replicaState
	offset    model.Offset
	ackedAt   time.Time
	hasAcked  bool
	abortCopy func()
	// synced is the offset up to which its AOF is synced.
	synced model.Offset
	// sent is the offset at the last flush, and sentAt its time.
	sent   model.Offset
	sentAt time.Time
}

// keepBacklog comes before another node can share the history. Until then nobody could resume from its bytes.
func (s *Server) keepBacklog() { s.history.Resize(s.settings.BacklogSize) }

// feed appends whole units to the history.
func (s *Server) feed(units []byte) {
	s.history.Append(units)
	s.stream.settled = s.history.Offset()
	if d := s.durable; d != nil {
		d.Appended(d.now, s.history.Offset(), d.entry)
		d.entry = nil
	}
	if len(s.stream.replicas) > 0 {
		s.stream.fresh = append(s.stream.fresh, units...)
	}
}

func (s *Server) requestAcks() { s.stream.wantsAcks = s.upstream == nil && len(s.stream.replicas) > 0 }

// askLaggards comes before a history ends. A GETACK that nobody waits for might
// never arrive, and a replica that is short of those bytes would need a full copy.
func (s *Server) askLaggards() {
	if s.replicasHolding(s.stream.settled) < s.onlineReplicas() {
		s.requestAcks()
	}
}

func (s *Server) feedReplicas() {
	st := &s.stream
	if st.wantsAcks && s.upstream == nil {
		settled := st.settled
		s.feed([]byte(getAckText))
		st.settled = settled
	}
	st.wantsAcks = false
	// Backwards, because a replica that is over its limit leaves the list.
	for _, c := range slices.Backward(st.replicas) {
		if len(st.fresh) > 0 {
			c.out.Put(st.fresh)
			s.stats.replicationBytesOut += int64(len(st.fresh))
			s.enforceOutputLimit(c)
		}
		if r := &c.replica; r.sent != s.history.Offset() && !r.aboutToAck(s.now) {
			r.sent, r.sentAt = s.history.Offset(), s.now
			c.out.FlushSoon()
		}
	}
	if st.fresh = st.fresh[:0]; cap(st.fresh) > flushAbove {
		st.fresh = nil
	}
}

// aboutToAck reports whether a member owes an acknowledgement for a send of a moment ago.
// The stream waits for it, so that one round trip commits more writes. A distant
// member is waited for only until the next write, and so still has several sends under way.
func (r *replica) aboutToAck(now time.Time) bool {
	return r.admitted != admission{} && r.state == online && r.offset < r.sent && now.Sub(r.sentAt) < nearbyAck
}

func (s *Server) dropReplica(c *client) {
	if index := slices.Index(s.stream.replicas, c); index >= 0 {
		s.stream.replicas = slices.Delete(s.stream.replicas, index, index+1)
		s.logger.Info("a replica has gone", zap.Stringer("replica", c.replica.addr))
	}
	if admitted := c.replica.admitted; admitted != (admission{}) && s.durable != nil {
		s.durable.Dropped(admitted.node, admitted.epoch)
		c.replica.admitted = admission{}
	}
	if c.replica.abortCopy != nil {
		c.replica.abortCopy()
	}
}

// dropReplicas makes them all reconnect, and so learn of a new history.
func (s *Server) dropReplicas() {
	s.feedReplicas()
	for _, c := range slices.Backward(s.stream.replicas) {
		s.kill(c)
	}
}

func (s *Server) countReplicas(counts func(*replica) bool) (n int) {
	for _, c := range s.stream.replicas {
		if c.replica.state == online && !c.replica.silent && counts(&c.replica) {
			n++
		}
	}
	return n
}

func (s *Server) onlineReplicas() int { return s.countReplicas(func(*replica) bool { return true }) }

func (s *Server) replicasHolding(offset model.Offset) int {
	return s.countReplicas(func(r *replica) bool { return r.offset >= offset })
}

// goodReplicas counts for min-replicas-to-write. Lag is in whole seconds, as acknowledgements come one a second.
func (s *Server) goodReplicas() int {
	return s.countReplicas(func(r *replica) bool {
		return s.now.Sub(r.ackedAt).Truncate(time.Second) <= s.settings.MinReplicasMaxLag
	})
}

func (s *Server) acknowledged(c *client, offset model.Offset) {
	r := &c.replica
	r.offset, r.ackedAt, r.hasAcked = max(r.offset, offset), s.now, true
	if d := s.durable; d != nil {
		d.Acked(d.now, r.admitted.node, r.admitted.epoch, offset)
	}
	if r.state == loadingCopy {
		s.startStreaming(c)
	}
	s.reviewAcks()
	s.advanceHandover()
	s.advanceShutdown()
}

// reviewAcks answers each WAIT and WAITAOF that has what it asked for.
func (s *Server) reviewAcks() {
	for _, waiter := range slices.Backward(s.blocking.forAcks) {
		if w := waiter.waiting; w.over() {
			w.expire()
			s.resume(waiter)
		}
	}
}

func (s *Server) waitCommand(c *client, call *command.Call) error {
	if s.upstream != nil {
		return command.Error("ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 " +
			"if a replica is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.")
	}
	wanted, err := command.Int(call.Args[1])
	if err != nil {
		return err
	}
	timeout, err := session.ParseMillis(call.Args[2])
	if err != nil {
		return err
	}
	offset, reply := c.wroteUpTo, call.Reply
	s.awaitAcks(c, timeout, &wait{
		over:   func() bool { return int64(s.replicasHolding(offset)) >= wanted },
		expire: func() { reply.Int(int64(s.replicasHolding(offset))) },
	})
	return nil
}

// awaitAcks answers at once if the wait is over, or may not begin.
func (s *Server) awaitAcks(c *client, timeout time.Duration, w *wait) {
	if w.over() || !s.call.CanBlock {
		w.expire()
		return
	}
	var deadline int64
	if timeout > 0 {
		deadline = s.call.Now + timeout.Milliseconds()
	}
	s.startWait(c, w, deadline)
	s.blocking.forAcks = append(s.blocking.forAcks, c)
	if s.pause.level == notPaused {
		s.requestAcks()
	}
}

func (s *Server) tickReplication() {
	st := &s.stream
	if s.upstream != nil {
		s.tickUpstream()
	} else if min(s.now.Sub(st.pingedAt), s.elapsed) >= s.settings.ReplPingPeriod {
		// A handover, a manual failover or a shutdown is waiting for the offset to be matched.
		if st.pingedAt = s.now; len(st.replicas) > 0 && s.handover == nil && s.shutdown == nil && (s.cluster == nil || !s.cluster.paused) {
			s.feed(appendWords(nil, "PING"))
		}
	}
	for _, c := range slices.Backward(st.replicas) {
		// One that is loading a copy sends empty lines.
		if r := &c.replica; r.state != copying && !r.silent && s.now.Sub(c.activeAt) > s.settings.ReplTimeout {
			s.logger.Warn("a replica has been silent for repl-timeout", zap.Stringer("replica", r.addr))
			s.kill(c)
		}
	}
}
