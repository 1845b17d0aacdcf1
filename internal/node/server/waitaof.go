package server

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/persist"
	"github.com/picket-ha/picket/internal/session"
)

const (
	errNoAOF command.Error = "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."

	// A replica keeps enough marks to span the second between two syncs. Closer ones are merged.
	maxSyncMarks    = 64
	syncMarkSpacing = 20 * time.Millisecond
)

func (s *Server) waitForAOF(c *client, call *command.Call) error {
	local, err := command.Int(call.Args[1])
	if err != nil {
		return err
	}
	if local != 0 && local != 1 {
		return command.Error("ERR value is out of range, value must between 0 and 1")
	}
	wanted, err := command.Int(call.Args[2])
	if err != nil || wanted < 0 {
		return command.Error("ERR value is out of range, must be positive")
	}
	timeout, err := session.ParseMillis(call.Args[3])
	switch {
	case err != nil:
		return err
	case s.upstream != nil:
		return command.Error("ERR WAITAOF cannot be used with replica instances. " +
			"Please also note that writes to replicas are just local and are not propagated.")
	case local == 1 && !s.disk.Logging():
		return errNoAOF
	}
	wrote, reply := mark{c.loggedUpTo, c.wroteUpTo}, call.Reply
	synced := func() (here, replicas int64) {
		if s.disk.Keeps(wrote.logged) {
			here = 1
		}
		return here, int64(s.countReplicas(func(r *replica) bool { return r.synced >= wrote.offset }))
	}
	hopeless := func() bool { return local == 1 && !s.disk.Logging() }
	s.awaitAcks(c, timeout, &wait{
		over: func() bool {
			here, replicas := synced()
			return here >= local && replicas >= wanted || hopeless()
		},
		expire: func() {
			if hopeless() {
				reply.Error(string(errNoAOF))
				return
			}
			here, replicas := synced()
			reply.Array(2)
			reply.Int(here)
			reply.Int(replicas)
		},
	})
	return nil
}

// syncProgress tells a replica how far into the stream its AOF is synced, for the primary's WAITAOF.
type syncProgress struct {
	// offset means nothing until known is set.
	offset model.Offset
	known  bool
	// marks are moments that the AOF has yet to make safe, and markedAt is when the last was added.
	marks    []mark
	markedAt time.Time
	// asked is the offset of the primary's last GETACK, while the AOF is short of it.
	asked model.Offset
}

// advance takes the present moment, and returns what it knows.
func (p *syncProgress) advance(now time.Time, present mark, keeps func(persist.Sequence) bool) (offset model.Offset, known bool) {
	p.settle(keeps)
	if count := len(p.marks); count == maxSyncMarks || count > 1 && now.Sub(p.markedAt) < syncMarkSpacing {
		p.marks[count-1] = present
	} else {
		p.marks, p.markedAt = append(p.marks, present), now
	}
	if p.settle(keeps); p.offset >= p.asked {
		p.asked = 0
	}
	return p.offset, p.known
}

func (p *syncProgress) settle(keeps func(persist.Sequence) bool) {
	kept := 0
	for ; kept < len(p.marks) && keeps(p.marks[kept].logged); kept++ {
		p.offset, p.known = p.marks[kept].offset, true
	}
	p.marks = slices.Delete(p.marks, 0, kept)
}

// syncedOffset is what a replica's acknowledgement gives as FACK, if it is known.
func (s *Server) syncedOffset(u *upstream) (offset model.Offset, known bool) {
	if !s.disk.Logging() {
		u.synced = syncProgress{}
		return 0, false
	}
	return u.synced.advance(s.now, mark{s.disk.Appended(), s.history.Offset()}, s.disk.Keeps)
}

// reportSync follows progress of the AOF. It spares a primary that has asked the wait for the next regular acknowledgement.
func (s *Server) reportSync() {
	u := s.upstream
	if u == nil {
		s.reviewAcks()
		return
	}
	if p := &u.synced; p.asked > 0 && len(p.marks) > 0 && s.disk.Keeps(p.marks[0].logged) {
		s.acknowledge(u)
	}
}
