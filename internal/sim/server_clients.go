package sim

import "github.com/picket-ha/picket/internal/model"

// heldReply waits for the commit of an offset.
type heldReply struct {
	until model.Offset
	// shows is the write that it acknowledges, or the last that a read saw.
	shows *write
	read  bool
	// owed is the last write that had been acknowledged when the read began.
	owed *write
}

// serves reports whether the server takes a data command now. A draining one lets commands wait, unexecuted.
func (n *server) serves() bool {
	return n.running && n.reign != nil && len(n.drains) == 0 && n.member.Refusal(n.clock()) == nil
}

// Clients reach every server, whatever the partitions, and with no delay: that leaves the least room for a stale read.
func (n *server) write() {
	n.handle(func() {
		if n.serves() {
			n.world.checkServing(n)
			n.apply(n.data.extend(nil))
			n.held = append(n.held, heldReply{until: n.data.end(), shows: n.data})
		}
	})
}

func (n *server) read() {
	n.handle(func() {
		if n.serves() {
			n.world.checkServing(n)
			reply := heldReply{shows: n.data.visible, read: true, owed: n.world.audit.acknowledged}
			n.member.Reveal(n.clock())
			n.appendDue()
			reply.until = n.data.end()
			n.held = append(n.held, reply)
		}
	})
}

func (n *server) release() {
	w, committed := n.world, n.member.Committed()
	for len(n.held) > 0 && n.held[0].until <= committed {
		w.replied(n, n.held[0])
		n.held = n.held[1:]
	}
	if committed > n.reign.vouched[byCommit].end() {
		w.vouch(n.reign, byCommit, n.data.upTo(committed))
		w.afterCommit(n)
	}
}

func (n *server) dropHeld() {
	n.world.audit.unknown += len(n.held)
	n.held = nil
}
