package sim

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/member"
)

const (
	// silenceLimit bounds how long an end takes to notice that its link is dead.
	silenceLimit = 500 * time.Millisecond
	maxCopyTime  = 60 * time.Millisecond
)

// link is one connection from a replica to a primary. Each end closes by itself.
type link struct {
	replica, primary *server
	up, down         pipe

	// The replica's end.
	welcomed, asked bool
	// The primary's end. epoch is set once the replica is admitted.
	node              model.NodeID
	epoch             model.Epoch
	streaming, closed bool
}

// pipe is one direction of a link. It keeps order, and after one loss delivers nothing more.
type pipe struct {
	busyUntil model.Time
	broken    bool
}

func (l *link) carry(p *pipe, from, to *server, deliver func()) {
	w := from.world
	if p.broken {
		return
	}
	if !w.open(from.host, to.host) || w.chance(w.weather.brokenLinks) {
		p.broken = true
		l.replica.later(w.upTo(silenceLimit), l.closeAtReplica)
		l.primary.later(w.upTo(silenceLimit), l.closeAtPrimary)
		return
	}
	p.busyUntil = max(p.busyUntil, w.now.Add(w.delay()))
	to.later(p.busyUntil.Sub(w.now), deliver)
}

func (l *link) toPrimary(deliver func()) {
	l.carry(&l.up, l.replica, l.primary, func() {
		if !l.closed {
			deliver()
		}
	})
}

func (l *link) toReplica(deliver func()) {
	l.carry(&l.down, l.primary, l.replica, func() {
		if l.replica.uplink == l {
			deliver()
		}
	})
}

func (l *link) closeAtPrimary() {
	if l.closed {
		return
	}
	p := l.primary
	l.closed, p.downlinks = true, slices.DeleteFunc(p.downlinks, func(other *link) bool { return other == l })
	if l.epoch != 0 {
		p.member.Dropped(l.node, l.epoch)
	}
	l.toReplica(l.closeAtReplica)
}

func (l *link) closeAtReplica() {
	if l.replica.uplink == l {
		l.replica.hangUp()
	}
}

func (n *server) hangUp() {
	if l := n.uplink; l != nil {
		n.uplink = nil
		n.member.Unlinked()
		l.toPrimary(l.closeAtPrimary)
	}
}

func (n *server) dial() {
	if n.uplink != nil || n.upstream == nil || !n.upstream.running {
		return
	}
	l, caller := &link{replica: n, primary: n.upstream}, n.status()
	n.uplink, n.acknowledged = l, -1
	l.toPrimary(func() { l.greet(caller) })
	life := l.primary.life
	n.later(2*silenceLimit, func() {
		if !l.welcomed && l.primary.life != life { // It died with the greeting unread.
			l.closeAtReplica()
		}
	})
}

func (l *link) greet(caller model.Membership) {
	p := l.primary
	rolledBack, err := p.member.Admit(caller, l.replica.addr)
	if err != nil {
		l.closeAtPrimary()
		return
	}
	l.node, l.epoch, p.downlinks = caller.Node, p.member.Ledger().Epoch, append(p.downlinks, l)
	p.appendDue()
	welcome := p.member.Welcome(rolledBack)
	l.toReplica(func() {
		if l.welcomed = l.replica.member.Join(welcome) == nil; !l.welcomed {
			l.closeAtReplica()
		}
	})
}

// tendUplink takes the link as far as the member allows.
func (n *server) tendUplink() {
	l := n.uplink
	switch {
	case l == nil || !l.welcomed:
	case n.member.State() == member.Idle:
		n.hangUp()
	case !l.asked && n.member.Accepts():
		l.asked = true
		history, offset := n.backlog.ID(), n.backlog.Offset()
		l.toPrimary(func() { l.psync(history, offset) })
	case n.status().Held.Offset != n.acknowledged:
		if offset, allowed := n.member.Acknowledge(n.clock()); allowed {
			n.acknowledged = offset
			l.toPrimary(func() { l.primary.member.Acked(l.primary.clock(), l.node, l.epoch, offset) })
			n.world.ambushServer(n, n.world.weather.nodeAmbush/20)
		}
	}
}

func (l *link) psync(theirs model.HistoryID, held model.Offset) {
	p, r, w := l.primary, l.replica, l.primary.world
	history, data := p.backlog.ID(), p.data
	l.streaming = true
	older, newer, err := p.backlog.Since(theirs, held)
	if err != nil {
		l.toReplica(func() { w.logf("%v starts to copy %v", r.addr, p.addr) })
		l.down.busyUntil = l.down.busyUntil.Add(w.upTo(pick(w.random, w.weather.latency, maxCopyTime)))
		l.toReplica(func() {
			r.load(history, data)
			r.linked()
		})
		return
	}
	l.toReplica(func() {
		if r.backlog.ID() != history {
			r.backlog.Branch(history)
		}
		r.linked()
	})
	for _, missed := range data.last(len(older) + len(newer)) {
		l.stream(missed)
	}
}

func (l *link) stream(next *write) {
	// Until the marker arrives, the replica acknowledges bytes of an earlier epoch, which must not commit.
	if w := l.primary.world; w.weather.rogues && next.ledger.Epoch != next.previous.lastLedger().Epoch && w.chance(0.4) {
		l.down.busyUntil = l.down.busyUntil.Add(w.upTo(maxCopyTime))
	}
	l.toReplica(func() { l.replica.apply(next) })
}

// load replaces the data with a complete copy.
func (n *server) load(history model.HistoryID, data *write) {
	n.world.audit.copies++
	n.data = data
	n.copies++
	n.backlog.Reset(history, data.end())
	n.member.Copied(n.clock(), data.lastLedger(), data.end())
	n.sync()
}

func (n *server) linked() {
	n.member.Linked()
	n.world.logf("%v follows %v from %v", n.addr, n.upstream.addr, n.member.Position())
	n.world.exploit()
}
