package clustersim

import (
	"maps"
	"slices"

	"github.com/picket-ha/picket/internal/node/cluster"
)

// partition stops what some hosts send to others, until the function that it returns is called.
func (w *world) partition(from, to []*host) (heal func()) {
	c := &cut{map[*host]bool{}, map[*host]bool{}}
	for _, h := range from {
		c.from[h] = true
	}
	for _, h := range to {
		c.to[h] = true
	}
	w.cuts = append(w.cuts, c)
	w.counts["partition"]++
	w.logf("* %v cannot reach %v", from, to)
	return func() {
		w.logf("* %v can reach %v", from, to)
		w.cuts = slices.DeleteFunc(w.cuts, func(other *cut) bool { return other == c })
		w.retransmit()
	}
}

func (w *world) allBut(hosts ...*host) []*host {
	return slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return slices.Contains(hosts, h) })
}

// sever parts two sets of hosts in both directions.
func (w *world) sever(some, others []*host) (heal func()) {
	out, in := w.partition(some, others), w.partition(others, some)
	return func() {
		out()
		in()
	}
}

func (w *world) isolate(hosts ...*host) (heal func()) { return w.sever(hosts, w.allBut(hosts...)) }

func (h *host) freeze() {
	if h.awake() {
		h.frozen = true
		h.world.note("freeze", h)
	}
}

// breakLinks resets some of a host's connections, with what is on its way through them.
func (h *host) breakLinks() {
	h.world.note("break links", h)
	for _, link := range slices.Sorted(maps.Keys(h.sockets)) {
		if s := h.sockets[link]; h.world.chance(0.5) {
			s.reset()
			s.peer.reset()
		}
	}
}

func (s *socket) reset() {
	for i := range s.incoming {
		if s.incoming[i].kind == data {
			s.incoming[i].kind = hangUp
		}
	}
	s.push(hangUp, nil)
}

func (h *host) failover(mode cluster.FailoverMode) error {
	name := [...]string{cluster.Lossless: "FAILOVER", cluster.Force: "FAILOVER FORCE", cluster.Takeover: "FAILOVER TAKEOVER"}[mode]
	return h.order(name, func() error { return h.Failover(mode) })
}

// heal ends every fault.
func (w *world) heal() {
	w.note("heal")
	w.cuts, w.spikes, w.lag, w.onEvent = nil, 0, 0, nil
	for _, h := range w.hosts {
		h.diskFull = false
		h.thaw()
		h.restart()
	}
	w.retransmit()
}
