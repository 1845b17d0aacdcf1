package clustersim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// layout is the cluster that a run starts with.
type layout struct {
	// replicas has each shard's number of replicas.
	replicas []int
	timeout  time.Duration
	durable  bool
	// tinyShard leaves the last shard one slot.
	tinyShard bool
	// adjust changes the default settings of every node.
	adjust func(*cluster.Config)
}

// world is one run.
type world struct {
	layout
	random *rand.Rand
	now    model.Time
	agenda agenda
	hosts  []*host
	byID   map[nodetable.ID]*host
	groups []*group

	network
	ledger
	operator
	// lag is the chance that a replica misses a round of its stream.
	lag float64
	// onEvent lets a storm aim a fault at a moment.
	onEvent func(*host, cluster.Event)

	// counts has how often each event, fault and order has occurred.
	counts map[string]int
	// trace is nil unless the run is being replayed.
	trace func(string)
	// failure is the first broken invariant. It stops the run.
	failure error
}

// newWorld starts the nodes from the tables of a cluster that has been formed.
func newWorld(random *rand.Rand, l layout, trace func(string)) *world {
	w := emptyWorld(random, l, trace)
	var table nodetable.Table
	for i, replicas := range l.replicas {
		shard, primary, g := nodetable.ShardID(w.newID()), nodetable.ID(""), &group{}
		table.CurrentEpoch++
		for range replicas + 1 {
			h := w.addHost()
			e := nodetable.Entry{
				ID: nodetable.ID(w.newID()), Endpoint: h.endpoint(), Shard: shard,
				Flags: nodetable.Replica, Primary: primary, ConfigEpoch: table.CurrentEpoch,
			}
			if primary == "" {
				primary, e.Flags, e.Slots = e.ID, nodetable.Primary, []slot.Range{l.slotsOf(i)}
			}
			if table.Entries = append(table.Entries, e); l.durable {
				h.group, g.members = g, append(g.members, h)
			}
		}
		if w.probes = append(w.probes, l.slotsOf(i).Last); l.durable {
			w.groups = append(w.groups, g)
		}
	}
	for i, h := range w.hosts {
		h.disk = table
		h.disk.Entries = append([]nodetable.Entry(nil), table.Entries...)
		h.disk.Entries[i].Flags |= nodetable.Myself
		h.boot(h.disk)
	}
	for _, g := range w.groups {
		g.appoint(g.members[0], g.members)
	}
	return w
}

func emptyWorld(random *rand.Rand, l layout, trace func(string)) *world {
	w := &world{layout: l, random: random, now: 1, trace: trace, byID: map[nodetable.ID]*host{}, counts: map[string]int{}}
	w.network = network{latency: time.Millisecond, byIP: map[string]*host{}}
	w.ledger = ledger{votes: map[vote]bool{}, winners: map[model.Epoch]*host{}}
	w.every(streamPeriod, w.replicate)
	return w
}

func (l layout) slotsOf(shard int) slot.Range {
	shards, slots := len(l.replicas), slot.Count
	if l.tinyShard {
		if shards, slots = shards-1, slots-1; shard == shards {
			return slot.Range{First: slot.Count - 1, Last: slot.Count - 1}
		}
	}
	return slot.Range{First: slot.Slot(shard * slots / shards), Last: slot.Slot((shard+1)*slots/shards - 1)}
}

func (w *world) newID() string { return fmt.Sprintf("%016x%024x", w.random.Uint64(), 0) }

func (w *world) after(d time.Duration, do func()) { w.agenda.add(w.now.Add(d), do) }

func (w *world) every(period time.Duration, do func()) {
	var again func()
	again = func() {
		do()
		w.after(period, again)
	}
	w.after(period, again)
}

func (w *world) run(d time.Duration) {
	end := w.now.Add(d)
	for w.failure == nil && w.agenda[0].at <= end {
		next := w.agenda.pop()
		w.now = max(w.now, next.at)
		next.do()
	}
	w.now = end
}

// await runs until nothing is amiss, and fails if that takes longer than the limit. It returns how long it took.
func (w *world) await(limit time.Duration, amiss func() error) time.Duration {
	start, pace := w.now, min(limit/50, 200*time.Millisecond)
	for w.failure == nil {
		err := amiss()
		if err == nil {
			break
		}
		if w.now.Sub(start) >= limit {
			w.failf("no convergence within %v: %v", limit, err)
		}
		w.run(pace)
	}
	return w.now.Sub(start)
}

func (w *world) failf(format string, args ...any) {
	if w.failure != nil {
		return
	}
	w.failure = fmt.Errorf(format, args...)
	w.logf("FAILURE: %v", w.failure)
	for _, h := range w.hosts {
		if w.trace != nil && h.up() {
			w.logf("the table of %v:\n%s", h, h.Table().Listing())
		}
	}
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		w.trace(fmt.Sprintf("%9.4f ", w.now.Sub(0).Seconds()) + fmt.Sprintf(format, args...))
	}
}

// note counts and traces something that happens to some hosts.
func (w *world) note(what string, hosts ...*host) {
	w.counts[what]++
	w.logf("* %s %v", what, hosts)
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d) + 1))
}

// pick returns a random host of those that fit, or nil.
func (w *world) pick(fits func(*host) bool) (picked *host) {
	seen := 0
	for _, h := range w.hosts {
		if fits(h) {
			if seen++; w.random.IntN(seen) == 0 {
				picked = h
			}
		}
	}
	return picked
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
