package cluster

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
)

const (
	// siblingWait bounds the wait for the other replicas' offsets.
	siblingWait = 100 * time.Millisecond
	// A replica leaves this much time to each that is ahead of it. A stock one takes up to a second to start.
	picketRank, stockRank = 300 * time.Millisecond, 1500 * time.Millisecond
	// shardRank keeps two shards from splitting the votes of one epoch.
	shardRank = 100 * time.Millisecond
	// The wait for votes starts at firstRetry, and doubles. An attempt lasts at least minExpiry unless another may do better.
	firstRetry, minExpiry = 50 * time.Millisecond, 2 * time.Second
)

// election is this replica's bid to replace its primary.
type election struct {
	// since is when it found a reason to stand, or zero.
	since  model.Time
	forced bool
	// epoch is that of the open attempt, or zero.
	epoch            model.Epoch
	askedAt, retryAt model.Time
	attempts         int
	votes            []*Node
	// corrected says that it has been told of newer slots since it asked.
	corrected bool

	// primaryLostUntil is set when the primary has come back without its data.
	primaryLostUntil model.Time
	toldStale        bool
}

// candidacy reports whether this node should stand, and whether voters are to overlook that its primary has not failed.
func (m *Machine) candidacy() (stands, forced bool) {
	primary, e := m.self.Primary, &m.election
	switch {
	case primary == nil:
		return false, false
	case m.local.Member:
		return m.holdings.held != nil && m.local.Confirmed, true
	case m.manual.ready:
		return true, true
	case m.config.Durable || m.config.NoFailover || primary.slotCount == 0:
		return false, false
	case m.now < e.primaryLostUntil:
		return true, true
	case !primary.Is(nodetable.Failed):
		return false, false
	}
	timeout, factor := m.config.NodeTimeout, m.config.ValidityFactor
	// The first node timeout of the silence went into finding that the primary had failed.
	if factor == 0 || m.local.Synced && (m.local.Silence-timeout-m.config.ReplPingPeriod)/timeout < time.Duration(factor) {
		return true, false
	}
	if !e.toldStale {
		e.toldStale = true
		m.emit(TooStale, primary)
	}
	return false, false
}

func (m *Machine) stepElection(alarm *model.Alarm) {
	e := &m.election
	stands, forced := m.candidacy()
	if !stands {
		*e = election{primaryLostUntil: e.primaryLostUntil, toldStale: e.toldStale}
		return
	}
	chosen := m.manual.ready || m.local.Member
	if e.since == 0 {
		if e.since = m.now; !chosen {
			for _, sibling := range m.self.Primary.Replicas {
				m.ping(sibling)
			}
		}
	}
	if m.health.Voters == 0 && m.local.Member {
		m.takeOver() // Nobody has a slot yet, so nobody can vote.
		return
	}
	all, repeating := m.availableVotes()
	switch {
	case all < m.health.quorum():
		// A lost attempt would cost the next one the stock voters that had answered it.
	case e.epoch == 0:
		if chosen || alarm.Due(e.since.Add(m.delay())) {
			m.ask(forced)
		}
	case repeating >= m.health.quorum() || e.corrected || m.currentEpoch > e.epoch || forced && !e.forced:
		if alarm.Due(e.retryAt) {
			m.ask(forced)
		}
	case alarm.Due(e.askedAt.Add(m.expiry())):
		m.ask(forced)
	}
}

func (m *Machine) expiry() time.Duration { return max(2*m.config.NodeTimeout, minExpiry) }

// availableVotes counts the voters that could answer a new attempt, and those among them that a failed one does not use up.
// Redis gives one vote about a primary in twice the node timeout.
func (m *Machine) availableVotes() (all, repeating int) {
	for _, n := range m.nodes {
		switch {
		case !n.votes() || !n.connected() || n.Is(nodetable.Suspected) || n.Is(nodetable.Failed) && n.pongedAt <= n.failedAt:
		case n.isPicket():
			all, repeating = all+1, repeating+1
		case n.spent.node != m.self.Primary || m.since(n.spent.at) > 2*m.config.NodeTimeout:
			all++
		}
	}
	return all, repeating
}

// delay lets the fresher replicas of the shard go first, and the other failed shards in the order of their IDs.
func (m *Machine) delay() (delay time.Duration) {
	self, offset := m.self, m.Offset(m.self)
	for _, n := range self.Primary.Replicas {
		switch {
		case n == self || n.Is(failing|nodetable.NoFailover) || !n.connected():
		case n.Offset > offset && !n.isPicket():
			delay += stockRank
		case n.isPicket() && (n.Offset > offset || n.Offset == offset && n.ID < self.ID):
			delay += picketRank
		case n.pongedAt < m.election.since:
			delay += siblingWait
		}
	}
	for _, n := range m.nodes {
		silent := n.Is(failing) || n.pingedAt != 0 && m.since(n.pingedAt) > m.config.NodeTimeout/2
		if silent && n.votes() && n.ID < self.Primary.ID && n.workingReplicas() > 0 {
			delay += shardRank
		}
	}
	return delay
}

// nextOwnEpoch deals the epochs out among the members in the order of their IDs, and returns this node's next.
//
// One vote per epoch is not enough for one winner. A replaced primary and its successor
// can both vote, for two candidates of which only one has heard of that failover.
func (m *Machine) nextOwnEpoch() model.Epoch {
	var members, place model.Epoch
	for _, n := range m.nodes {
		if n.Is(nodetable.Handshake) {
			continue
		}
		if members++; n.ID < m.self.ID {
			place++
		}
	}
	next := m.currentEpoch + 1
	return next + (place+members-next%members)%members
}

// ask starts an attempt. The new epoch need not be saved first: voters remember theirs.
func (m *Machine) ask(forced bool) {
	e, primary := &m.election, m.self.Primary
	m.currentEpoch = m.nextOwnEpoch()
	m.touch(saveSoon)
	wait := min(firstRetry<<min(e.attempts, 16), m.expiry()/2)
	e.epoch, e.askedAt, e.retryAt = m.currentEpoch, m.now, m.now.Add(wait+time.Duration(m.random.Int64N(int64(wait))))
	e.attempts, e.votes, e.corrected, e.forced = e.attempts+1, nil, false, forced
	// The request could otherwise reach a voter before the news. Old news could depose a primary that has recovered.
	if primary.Is(nodetable.Failed) && m.failedLately(primary) && primary.heardAt <= primary.failedAt {
		m.broadcast(bus.Fail{Node: primary.ID}, false)
	}
	request := m.packet(bus.VoteRequest{})
	if forced {
		request.Marks |= bus.Forced
	}
	for _, n := range m.nodes {
		if !n.Is(nodetable.Handshake) {
			m.send(n.out, request)
		}
	}
	m.emit(Standing, primary)
}

func (m *Machine) countVote(voter *Node, epoch model.Epoch) {
	e := &m.election
	voter.spent = ballot{m.self.Primary, m.now}
	if e.epoch == 0 || epoch != e.epoch || m.since(e.askedAt) > m.expiry() || slices.Contains(e.votes, voter) {
		return
	}
	if m.self.Epoch() >= e.epoch { // The primary has taken a newer epoch meanwhile, so a win would not hold.
		e.corrected = true
		return
	}
	e.votes = slices.DeleteFunc(append(e.votes, voter), func(n *Node) bool { return !n.votes() })
	m.review()
	m.expireManual()
	if stands, _ := m.candidacy(); stands && len(e.votes) >= m.health.quorum() {
		m.self.epoch = e.epoch
		m.emitIn(e.epoch, Won, m.self.Primary)
		m.replacePrimary()
	}
}

func (m *Machine) takeOver() {
	m.newEpoch()
	m.emit(TookOver, m.self.Primary)
	m.replacePrimary()
}

func (m *Machine) replacePrimary() {
	old, h := m.self.Primary, &m.holdings
	slots := m.claimedBy(old)
	m.makePrimary(m.self)
	m.lastVoteEpoch = m.currentEpoch // The old primary may have used the shard's vote in it.
	for s := range slots.All() {
		if h.held == nil || h.held.Has(s) {
			m.assign(s, m.self)
		}
	}
	h.unclaimed = h.held != nil
	m.election, m.manual, m.health.cutOffAt = election{}, manual{}, 0
	m.review()
	m.announce()
}
