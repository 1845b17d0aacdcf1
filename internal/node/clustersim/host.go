package clustersim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/nodetable"
)

// host is a stand-in for the server. Its Machine is nil while the process is down.
type host struct {
	*cluster.Machine
	world *world
	index int
	ip    string
	id    nodetable.ID
	runs  int

	frozen, unplugged, diskFull bool
	// retired says that it is down for good.
	retired bool
	disk    nodetable.Table
	sockets map[cluster.LinkID]*socket
	due     model.Time

	stream
	membership
	evidence
}

func (w *world) addHost() *host {
	h := &host{world: w, index: len(w.hosts), ip: fmt.Sprint("10.0.0.", len(w.hosts))}
	h.last = &entry{}
	w.hosts, w.byIP[h.ip] = append(w.hosts, h), h
	return h
}

func (h *host) String() string {
	if h == nil {
		return "nobody"
	}
	return fmt.Sprint("n", h.index)
}

func (h *host) endpoint() nodetable.Endpoint {
	return nodetable.Endpoint{IP: h.ip, Port: 6379, BusPort: 16379}
}

func (h *host) up() bool        { return h.Machine != nil }
func (h *host) awake() bool     { return h.up() && !h.frozen }
func (h *host) isPrimary() bool { return h.awake() && h.Myself().Is(nodetable.Primary) }
func (h *host) isReplica() bool { return h.awake() && h.Myself().Primary != nil }
func (h *host) isVoter() bool   { return h.isPrimary() && h.Myself().SlotCount() > 0 }

func (h *host) boot(table nodetable.Table) {
	w := h.world
	config := cluster.Config{
		NodeTimeout: w.timeout, Endpoint: nodetable.Endpoint{Port: 6379, BusPort: 16379}, ReplPingPeriod: 10 * time.Second,
		ValidityFactor: 10, MigrationBarrier: 1, AllowMigration: true, FullCoverage: true, Durable: w.durable,
	}
	if w.adjust != nil {
		w.adjust(&config)
	}
	m, err := cluster.Start(w.now, config, table, rand.New(rand.NewPCG(w.random.Uint64(), 0)))
	if err != nil {
		w.failf("%v cannot start from its table: %v", h, err)
		return
	}
	h.Machine, h.id, h.runs, h.sockets = m, m.Myself().ID, h.runs+1, map[cluster.LinkID]*socket{}
	w.byID[h.id], h.evidence = h, evidence{}
	h.checkRestored(table)
	h.save()
	h.upstream, h.followed, h.syncedShard = nil, false, ""
	h.wakeAt(w.now.Add(w.upTo(w.latency)))
}

// restart starts the process from nodes.conf. As the server does, it stays down if it cannot write that.
func (h *host) restart() {
	if h.up() || h.retired || h.diskFull {
		return
	}
	w := h.world
	w.note("restart", h)
	table, err := nodetable.Parse(string(h.disk.File()))
	if err != nil {
		w.failf("%v cannot read its table: %v", h, err)
		return
	}
	h.unplugged = false
	h.boot(table)
	w.retransmit()
}

// kill ends the process. If the host is unplugged too, its peers see no connection end.
func (h *host) kill(unplug bool) {
	if !h.up() {
		return
	}
	h.world.note("kill", h)
	for _, link := range slices.Sorted(maps.Keys(h.sockets)) {
		if !unplug {
			h.sockets[link].close()
		}
	}
	h.Machine, h.frozen, h.unplugged, h.term = nil, false, unplug, 0
	h.world.retransmit()
}

func (h *host) thaw() {
	if h.frozen {
		h.frozen = false
		h.world.note("thaw", h)
		h.wakeAt(h.world.now.Add(h.world.upTo(20 * h.world.latency)))
		h.world.retransmit()
	}
}

func (h *host) wakeAt(at model.Time) {
	h.due = at
	h.world.agenda.add(at, func() {
		if h.due == at && h.awake() {
			h.due = 0
			h.input(func() {})
		}
	})
}

// input gives the machine one input, and does all that follows from it.
func (h *host) input(give func()) {
	h.observe()
	give()
	h.step()
}

func (h *host) observe() {
	w, shard := h.world, h.Myself().Shard
	if h.upstream == nil && h.Myself().Is(nodetable.Primary) {
		h.syncedShard, h.streamedAt = shard, w.now
	} else if h.followed {
		h.syncedShard = shard
	}
	local := cluster.Local{
		Wall: time.Unix(1<<30, int64(w.now)), Offset: h.offset, HasKeys: h.offset > 0,
		Synced: h.syncedShard == shard, Silence: w.now.Sub(h.streamedAt), Followed: h.followed, Member: h.group != nil,
	}
	local.Confirmed, local.Committed = h.termState()
	h.Observe(w.now, local)
}

func (h *host) receive(link cluster.LinkID, p *bus.Packet) {
	h.beforeReceiving(p)
	h.Receive(link, p)
}

func (h *host) step() {
	w := h.world
	h.followTable()
	h.logHoldings()
	h.observe()
	next := h.Step()
	h.followTable()
	h.logHoldings()
	if h.Unsaved() && !h.diskFull {
		h.save()
	}
	out := h.Take()
	for _, d := range out.Dial {
		h.dial(d)
	}
	for _, send := range out.Send {
		h.checkSent(send.Packet)
		if s := h.sockets[send.Link]; s != nil {
			s.peer.push(data, w.overTheWire(send.Packet))
		}
	}
	for _, link := range out.Close {
		if s := h.sockets[link]; s != nil {
			delete(h.sockets, link)
			s.close()
		}
	}
	for _, event := range out.Events {
		w.counts[string(event.Kind)]++
		if w.trace != nil {
			w.logf("%v: %s: %v, epoch %d", h, event.Kind, w.byID[event.Node], event.Epoch)
		}
		if h.checkEvent(event); w.onEvent != nil {
			w.onEvent(h, event)
		}
	}
	if h.checkTable(); next != h.due {
		h.wakeAt(next)
	}
}

func (h *host) save() {
	h.disk = h.Stored()
	h.Saved()
	if own := h.disk.Myself(); own.Flags.Has(nodetable.Primary) {
		h.savedEpoch = max(h.savedEpoch, own.ConfigEpoch)
	}
}
