package quorum

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// Links tracks the other supervisors' liveness, for all groups together.
type Links struct {
	links []*link
	// hurriedUntil is renewed by any group that needs to know quickly that its peers are out of reach.
	hurriedUntil model.Time
}

type link struct {
	addr     model.Addr
	identity model.Identity
	status   model.LinkStatus
	// users counts the voters, in all groups, at this address.
	users        int
	identifiedAt model.Time
	identifying  bool
	failing      bool
	heardAt      model.Time
	roundTrip    time.Duration
	warning      string
	rejectedOp   model.PeerOp
}

// Advance checks on each peer, once a second unless hurried, and closes links that no group uses.
func (l *Links) Advance(s *model.Step) {
	l.links = slices.DeleteFunc(l.links, func(k *link) bool {
		// Waiting for the last reply keeps the count of outstanding requests exact.
		unused := k.users == 0 && k.status.Pending == 0
		if unused {
			s.Out.UnwatchPeers = append(s.Out.UnwatchPeers, k.addr)
		}
		return unused
	})
	period := s.Timers.Ping
	if s.Now < l.hurriedUntil {
		period = min(period, model.IsolationProbe)
	}
	for _, k := range l.links {
		s.Names.Use(s.Now, k.addr, k.failing)
		if k.users > 0 && !k.identifying && s.Due(k.identifiedAt.NextBeat(period)) {
			k.identifiedAt, k.identifying = s.Now, true
			if k.status.PingSentAt == 0 {
				k.status.PingSentAt = s.Now
			}
			k.send(s, model.PeerRequest{Op: model.Identify})
		}
	}
}

// Observe takes the reply to any request that was sent to a peer.
func (l *Links) Observe(s *model.Step, reply model.PeerReply) {
	k := l.find(reply.Request.Peer)
	if k == nil {
		return
	}
	k.status.Pending--
	if reply.Request.Op == model.Identify {
		k.identifying = false
	}
	k.failing = reply.Outcome != model.Answered
	k.status.Disconnected = k.failing && reply.Outcome != model.Rejected
	if reply.Outcome == model.Rejected {
		k.status.ReplyAt, k.rejectedOp = s.Now, reply.Request.Op
		s.Warn(&k.warning, "the supervisor at "+k.addr.String()+" rejects this one: "+reply.Detail)
	}
	if k.failing {
		return
	}
	if k.identity = reply.Identity; reply.Request.Op == k.rejectedOp {
		k.warning = ""
	}
	k.status.PingSentAt, k.status.GoodReplyAt, k.status.ReplyAt = 0, s.Now, s.Now
	if reply.Request.Op == model.Ask {
		k.heardAt = s.Now
	}
	if reply.Request.Op == model.Identify {
		// A slow sample is usually a queue or a new connection, so it moves the estimate little.
		sample := s.Now.Sub(reply.Request.SentAt)
		if k.roundTrip == 0 || sample < k.roundTrip {
			k.roundTrip = sample
		}
		k.roundTrip += (min(sample, 4*k.roundTrip) - k.roundTrip) / 8
	}
}

// Stir checks on a peer at once, because something else has seen it come or go.
func (l *Links) Stir(id model.SupervisorID) {
	for _, k := range l.links {
		if k.identity.ID == id {
			k.identifiedAt = 0
		}
	}
}

// Resume discounts a stall of the supervisor itself.
func (l *Links) Resume(now model.Time, stall time.Duration) {
	for _, k := range l.links {
		if k.status.PingSentAt != 0 {
			k.status.PingSentAt = min(k.status.PingSentAt.Add(stall), now)
		}
	}
}

func (l *Links) find(addr model.Addr) *link {
	for _, k := range l.links {
		if k.addr == addr {
			return k
		}
	}
	return nil
}

func (l *Links) acquire(now model.Time, addr model.Addr) *link {
	k := l.find(addr)
	if k == nil {
		k = &link{addr: addr, status: model.LinkStatus{Disconnected: true, GoodReplyAt: now, ReplyAt: now}}
		l.links = append(l.links, k)
	}
	k.users++
	return k
}

func (k *link) send(s *model.Step, request model.PeerRequest) {
	request.Peer, request.SentAt = k.addr, s.Now
	k.status.Pending++
	s.Out.ToPeers = append(s.Out.ToPeers, request)
}
