package clustersim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	minNodes, maxNodes = 6, 100
	// maxJoins bounds the nodes that a storm adds.
	maxJoins = 2
)

// storm is the faults of one seed.
type storm struct {
	*world
	over bool
	// recovery is how long the cluster took to converge after healing.
	recovery time.Duration
}

func randomLayout(random *rand.Rand) layout {
	const ms = time.Millisecond
	l := layout{timeout: oneOf(random, 500*ms, 500*ms, 1000*ms, 1000*ms, 2000*ms), durable: random.IntN(3) == 0, tinyShard: random.IntN(4) == 0}
	nodes := minNodes + random.IntN(4)
	switch size := random.IntN(1000); {
	case size < 2:
		nodes, l.timeout = oneOf(random, maxNodes, 31+random.IntN(maxNodes-30)), 2*time.Second
	case size < 30:
		nodes, l.timeout = 11+random.IntN(20), 2*time.Second
	}
	for left := nodes; left > 0 || len(l.replicas) < 3; {
		size := min(max(left, 1), oneOf(random, 1, 2, 2, 2, 3, 3, 4))
		if l.durable {
			size = 3
		}
		if left -= size; nodes-left <= maxNodes {
			l.replicas = append(l.replicas, size-1)
		}
	}
	validity, migration, coverage := oneOf(random, 0, 10), random.IntN(4) > 0, random.IntN(4) > 0
	l.adjust = func(c *cluster.Config) {
		c.ValidityFactor, c.AllowMigration, c.FullCoverage = validity, migration, coverage
	}
	return l
}

// runStorm puts a cluster through faults, and then requires that it converges.
func runStorm(seed uint64, trace func(string)) *storm {
	random := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(random, randomLayout(random), trace)
	s := &storm{world: w}
	w.logf("replicas %v, node timeout %v, durable %v", w.replicas, w.timeout, w.durable)
	w.latency, w.encodes = oneOf(random, time.Millisecond, 5*time.Millisecond, 30*time.Millisecond), seed%32 == 0 && len(w.hosts) < 12
	w.await(2*time.Second, w.disagreement)

	w.spikes, w.lag = oneOf(random, 0, 0, 0.002, 0.03), oneOf(random, 0, 0.1, 0.4)
	s.rage(3*w.timeout + w.upTo(5*w.timeout))
	s.over = true
	w.heal()
	s.recovery = w.await(10*time.Second+6*w.timeout, func() error {
		if err := w.chores(); err != nil {
			return err
		}
		return w.disagreement()
	})
	if w.failure == nil && w.chance(0.5) {
		s.killForGood()
	}
	return s
}

// rage draws faults from a random part of all that there are, so that some storms are all of one kind.
func (s *storm) rage(length time.Duration) {
	all := []func(){s.crash, s.crash, s.split, s.split, s.stall, s.fillDisk, s.resetLinks, s.failOver, s.failOver, s.reshard, s.reshard, s.changeMembers}
	faults := []func(){oneOf(s.random, all...)}
	for _, fault := range all {
		if s.chance(0.5) {
			faults = append(faults, fault)
		}
	}
	if aim := oneOf(s.random, 0, 0.05, 0.3); aim > 0 {
		s.onEvent = func(h *host, event cluster.Event) {
			if (event.Kind == cluster.Voted || event.Kind == cluster.Won || event.Kind == cluster.Standing) && s.chance(aim) {
				s.later(s.upTo(s.latency), func() { s.strike(h) })
			}
		}
	}
	gap := s.timeout / oneOf[time.Duration](s.random, 1, 2, 5)
	for at := time.Duration(0); at < length; at += s.upTo(2 * gap) {
		s.later(at, oneOf(s.random, faults...))
	}
	s.run(length)
}

// later does something unless the storm is over by then.
func (s *storm) later(d time.Duration, do func()) {
	s.after(d, func() {
		if !s.over {
			do()
		}
	})
}

// spell is the length of a fault.
func (s *storm) spell() time.Duration {
	return s.upTo(oneOf(s.random, 10*s.latency, s.timeout, 3*s.timeout, 8*s.timeout))
}

// victim favours the voters.
func (s *storm) victim() *host {
	if h := s.pick((*host).isVoter); h != nil && s.chance(0.5) {
		return h
	}
	return oneOf(s.random, s.hosts...)
}

// strike hits a host in the middle of something.
func (s *storm) strike(h *host) {
	switch s.random.IntN(3) {
	case 0:
		s.crashHost(h)
	case 1:
		s.later(s.spell(), s.isolate(h))
	default:
		h.kill(false)
		h.restart()
	}
}

func (s *storm) crash() { s.crashHost(s.victim()) }

func (s *storm) crashHost(h *host) {
	if h.kill(s.chance(0.3)); !s.durable && s.chance(0.4) {
		s.note("lose data", h)
		h.loseData()
	}
	s.later(s.spell(), h.restart)
}

func (s *storm) split() {
	some := []*host{s.victim()}
	for range oneOf(s.random, 0, 1, len(s.hosts)/2) {
		some = append(some, s.victim())
	}
	others := s.allBut(some...)
	if s.chance(0.3) {
		others = slices.DeleteFunc(others, func(*host) bool { return s.chance(0.5) })
	}
	switch s.random.IntN(4) {
	case 0:
		s.later(s.spell(), s.partition(some, others))
	case 1:
		s.later(s.spell(), s.partition(others, some))
	default:
		s.later(s.spell(), s.sever(some, others))
	}
}

func (s *storm) stall() {
	h := s.victim()
	h.freeze()
	s.later(s.spell(), h.thaw)
}

func (s *storm) fillDisk() {
	h := s.victim()
	s.note("fill the disk", h)
	h.diskFull = true
	s.later(s.spell(), func() {
		h.diskFull = false
		h.restart()
	})
}

func (s *storm) resetLinks() {
	if h := s.victim(); h.up() {
		h.breakLinks()
	}
}

// failOver starts up to three at once, so that they compete for an epoch.
func (s *storm) failOver() {
	for range 1 + s.random.IntN(3) {
		h := s.pick((*host).isReplica)
		switch {
		case h == nil:
		case h.group == nil:
			_ = h.failover(oneOf(s.random, cluster.Lossless, cluster.Lossless, cluster.Force, cluster.Force, cluster.Force, cluster.Takeover))
		case h.term != 0:
			_ = h.failover(cluster.Takeover)
		default:
			h.group.elect(s.world)
		}
	}
}

func (s *storm) reshard() {
	source := s.pick((*host).isVoter)
	if s.move != nil || source == nil {
		return
	}
	target := s.pick(func(h *host) bool { return h.isPrimary() && h.Myself().Shard != source.Myself().Shard })
	moving := oneOf(s.random, source.Myself().Slots().Ranges()...).First
	if target == nil || s.durable && !s.settledIn(source.group, moving) {
		return
	}
	s.startMove(moving, source, target)
	deadly, pace := s.random.IntN(2*moveSteps), oneOf(s.random, 2*s.latency, 200*time.Millisecond)
	var advance func()
	advance = func() {
		if s.advanceMove(); s.move == nil {
			return
		}
		if s.move.step == deadly {
			deadly = -1
			s.strike(oneOf(s.random, source, target))
		}
		s.later(time.Millisecond+s.upTo(pace), advance)
	}
	advance()
}

// settledIn reports whether one group's log owns a slot, and no other's.
func (s *storm) settledIn(owner *group, moving slot.Slot) bool {
	return !slices.ContainsFunc(s.groups, func(g *group) bool { return g.owns(moving) != (g == owner) })
}

// changeMembers adds a node, makes a new one a replica, or removes a replica. A group's members stay as they are.
func (s *storm) changeMembers() {
	if s.durable {
		return
	}
	switch s.random.IntN(3) {
	case 0:
		if len(s.joining) < maxJoins && len(s.hosts) < maxNodes {
			s.join()
		}
	case 1:
		h := s.pick(func(h *host) bool { return h.isReplica() || h.isPrimary() && !h.isVoter() })
		if primary := s.pick((*host).isVoter); h != nil && primary != nil {
			_ = h.order("REPLICATE", func() error { return h.Replicate(primary.id) })
		}
	default:
		if h := s.pick((*host).isReplica); h != nil && len(s.forgotten) == 0 && s.disagreement() == nil {
			h.kill(false)
			h.retired, s.forgotten = true, append(s.forgotten, h)
			s.pick((*host).awake).forget(h)
		}
	}
}

// killForGood kills a minority of the voters, which have replicas, at one moment.
func (s *storm) killForGood() {
	s.run(s.timeout + s.upTo(s.timeout))
	s.await(10*time.Second, s.disagreement)
	var voters, doomed []*host
	for _, h := range s.hosts {
		if h.isVoter() {
			voters = append(voters, h)
		}
	}
	for _, h := range voters {
		hasHeir := slices.ContainsFunc(h.Myself().Replicas, func(n *cluster.Node) bool { return !n.Is(nodetable.Failed) && s.byID[n.ID].up() })
		if hasHeir && len(doomed) < min((len(voters)-1)/2, 3) && s.chance(0.7) {
			doomed = append(doomed, h)
		}
	}
	for _, h := range doomed {
		h.kill(s.chance(0.5))
	}
	s.await(3*time.Second+2*s.timeout, s.disagreement)
}
