package sim

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// header is what each message on the bus says of its sender. A replica gives its primary's epoch and slots.
type header struct {
	from, number, follows int
	epoch, currentEpoch   model.Epoch
	claims                [blocks]bool
	suspects              []int
}

func (n *shardNode) header() header {
	n.sent++
	h := header{from: n.host, number: n.sent, follows: n.lines[n.host].follows, epoch: n.lines[n.primary()].epoch, currentEpoch: n.currentEpoch}
	for block, owner := range n.owners {
		h.claims[block] = owner == n.primary()
	}
	for host := range n.lines {
		if n.suspects(host) {
			h.suspects = append(h.suspects, host)
		}
	}
	return h
}

func (n *shardNode) post(to *shardNode, arrive func()) {
	if w, life := n.world, to.life; to != n && w.open(n.host, to.host) {
		w.after(w.delay(), func() {
			if to.life == life {
				to.take(arrive)
			}
		})
	}
}

// tell sends a message, which is lost unless this node has dialled the other.
func (n *shardNode) tell(to *shardNode, then func(header)) {
	if h := n.header(); n.lines[to.host].linked {
		n.post(to, func() { to.hear(h); then(h) })
	}
}

func (n *shardNode) broadcast(then func(to *shardNode, h header)) {
	for _, other := range n.world.shardNodes {
		n.tell(other, func(h header) { then(other, h) })
	}
}

func (n *shardNode) ping(to *shardNode) {
	n.tell(to, func(header) {
		pong := to.header()
		to.post(n, func() {
			line := &n.lines[to.host]
			line.pingSent, line.pongAt = 0, n.world.now
			if !n.owns(to.host) || n.world.now.Sub(line.failedAt) > 2*n.world.layout.NodeTimeout {
				line.failedAt = 0
			}
			n.hear(pong)
		})
	})
}

func (n *shardNode) cron() {
	w, lucky := n.world, nobody
	if w.chance(0.1) {
		lucky = w.random.IntN(len(n.lines))
	}
	for host, other := range w.shardNodes {
		line, half := &n.lines[host], w.layout.NodeTimeout/2
		due := line.pingSent == 0 && (host == lucky || w.now.Sub(line.pongAt) > half)
		redial := !line.linked || line.pingSent != 0 && w.now.Sub(line.pingSent) > half && w.chance(0.2)
		if other == n || !due && !redial {
			continue
		}
		if line.linked = other.running; line.pingSent == 0 {
			line.pingSent = w.now
		}
		n.ping(other)
	}
	n.considerStanding()
}

func (n *shardNode) hear(h header) {
	line := &n.lines[h.from]
	if n.currentEpoch = max(n.currentEpoch, h.currentEpoch); h.number < line.heard {
		return
	}
	line.heard, line.follows, line.suspects = h.number, h.follows, h.suspects
	if h.follows == nobody {
		n.concede(h.from, h.epoch, h.claims)
		if own := &n.lines[n.host]; own.follows == nobody && own.epoch == h.epoch && n.host < h.from {
			n.currentEpoch++
			own.epoch = n.currentEpoch
		}
	}
	for block, owner := range n.owners {
		if epoch := n.lines[owner].epoch; h.claims[block] && !n.disowned[block] && epoch > h.epoch {
			var claims [blocks]bool
			for block := range claims {
				claims[block] = n.owners[block] == owner && !n.disowned[block]
			}
			stale := n.world.shardNodes[h.from]
			n.post(stale, func() { stale.concede(owner, epoch, claims) })
			break
		}
	}
	for _, host := range h.suspects {
		n.weighReports(host)
	}
}

// concede gives a primary the slots that it claims with a later epoch, and follows it if it has taken the last of this shard's.
func (n *shardNode) concede(to int, epoch model.Epoch, claims [blocks]bool) {
	if to == n.host || epoch < n.lines[to].epoch {
		return
	}
	n.lines[to].epoch, n.lines[to].follows = epoch, nobody
	old := n.primary()
	had := n.owns(old)
	for block, owner := range n.owners {
		if claims[block] && (n.lines[owner].epoch < epoch || n.disowned[block]) {
			n.owners[block] = to
		}
		if n.owners[block] == to {
			n.disowned[block] = !claims[block]
		}
	}
	if had && !n.owns(old) {
		n.follow(n.world.shardNodes[to])
	}
}

func (n *shardNode) follow(primary *shardNode) {
	n.lines[n.host].follows, n.shardID = primary.host, primary.shardID
	n.forcedUntil = 0
}

func (n *shardNode) weighReports(host int) {
	reports := 0
	for other, line := range n.lines {
		if n.owns(other) && (other == n.host || slices.Contains(line.suspects, host) && !n.suspects(other)) {
			reports++
		}
	}
	if n.suspects(host) && n.lines[host].failedAt == 0 && reports >= n.majority() {
		n.lines[host].failedAt = n.world.now
		n.broadcast(func(to *shardNode, _ header) {
			if to.host != host && to.lines[host].failedAt == 0 {
				to.lines[host].failedAt = n.world.now
			}
		})
	}
}

// considerStanding has Redis's timing: one request for votes, and no other for four node timeouts.
func (n *shardNode) considerStanding() {
	w, e, primary := n.world, &n.election, n.primary()
	forced := w.now < n.forcedUntil
	if primary == n.host || !n.owns(primary) || !forced && n.lines[primary].failedAt == 0 {
		return
	}
	if e.at == 0 || w.now.Sub(e.at) > 4*w.layout.NodeTimeout {
		if *e = (busElection{at: w.now}); !forced {
			e.at = w.now.Add(500*time.Millisecond + w.upTo(500*time.Millisecond) + time.Duration(n.rank())*time.Second)
		}
	}
	switch {
	case w.now < e.at || w.now.Sub(e.at) > 2*w.layout.NodeTimeout:
	case e.epoch == 0:
		n.currentEpoch++
		n.votesAsked, e.epoch = n.votesAsked+int64(len(n.lines)-1), n.currentEpoch
		w.logf("%v asks for votes in epoch %v", n, e.epoch)
		n.broadcast(func(voter *shardNode, h header) { voter.vote(n, h, forced) })
	case e.votes >= n.majority():
		n.win()
	}
}

// rank counts the running siblings that hold more.
func (n *shardNode) rank() (rank int) {
	for _, other := range n.world.shardNodes {
		if other.running && other.primary() == n.primary() && other.host != n.primary() && other.offset > n.offset {
			rank++
		}
	}
	return rank
}

func (n *shardNode) vote(candidate *shardNode, h header, forced bool) {
	w := n.world
	if !n.owns(n.host) || h.follows == nobody || h.currentEpoch < n.currentEpoch || n.lastVote == n.currentEpoch {
		return
	}
	primary := &n.lines[h.follows]
	if primary.failedAt == 0 && !forced || primary.votedAt != 0 && w.now.Sub(primary.votedAt) < 2*w.layout.NodeTimeout {
		return
	}
	for block, owner := range n.owners {
		if h.claims[block] && n.lines[owner].epoch > h.epoch {
			return
		}
	}
	n.lastVote, primary.votedAt = n.currentEpoch, w.now
	n.tell(candidate, func(header) {
		if candidate.election.epoch == h.currentEpoch {
			candidate.election.votes++
			candidate.considerStanding()
		}
	})
}

func (n *shardNode) win() {
	n.world.logf("%v wins epoch %v", n, n.election.epoch)
	old := n.primary()
	for block, owner := range n.owners {
		if owner == old {
			n.owners[block] = n.host
		}
	}
	n.lines[n.host].follows, n.lines[n.host].epoch = nobody, n.election.epoch
	n.election, n.forcedUntil = busElection{}, 0
	n.broadcast(func(*shardNode, header) {})
}

// takeBlock ends a slot move, on the importing side. Only the source hears of it at once.
func (n *shardNode) takeBlock(block int) {
	source := n.world.shardNodes[n.owners[block]]
	n.world.logf("%v takes block %d from %v", n, block, source)
	n.currentEpoch = max(n.currentEpoch, source.currentEpoch) + 1
	n.owners[block], n.disowned[block], n.lines[n.host].epoch = n.host, false, n.currentEpoch
	n.ping(source)
}
