package clustersim

import (
	"bufio"
	"bytes"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/node/cluster"
)

// network is TCP: a connection keeps its order, and a partition holds its data back until it heals.
type network struct {
	byIP map[string]*host
	// cuts has the partitions that are in force.
	cuts []*cut
	// latency bounds the usual delay, and spikes is the chance of one up to the node timeout.
	latency time.Duration
	spikes  float64
	// encodes sends each packet through its wire format.
	encodes bool
	// stuck has the sockets whose next segment could not be delivered.
	stuck []*socket
}

// cut stops what the hosts in from send to those in to.
type cut struct{ from, to map[*host]bool }

type segmentKind uint8

const (
	// The kernel answers a syn even if the process is frozen, and the process accepts later.
	syn segmentKind = iota
	accept
	connected
	data
	hangUp
)

type segment struct {
	kind   segmentKind
	packet *bus.Packet
	at     model.Time
}

// socket is one end of a connection, with what is on its way there.
type socket struct {
	host *host
	peer *socket
	// run is the start of the host's process to which the socket belongs.
	run      int
	link     cluster.LinkID
	closed   bool
	incoming []segment
	// pump is deliver, bound once.
	pump func()
}

func (w *world) passes(from, to *host) bool {
	for _, c := range w.cuts {
		if c.from[from] && c.to[to] {
			return false
		}
	}
	return !to.unplugged
}

// talk reports whether two processes can exchange messages now.
func (w *world) talk(a, b *host) bool {
	return a.awake() && b.awake() && w.passes(a, b) && w.passes(b, a)
}

func (w *world) delay() time.Duration {
	if w.spikes > 0 && w.chance(w.spikes) {
		return w.upTo(w.timeout)
	}
	return 50*time.Microsecond + w.upTo(w.latency)
}

func (h *host) dial(d cluster.Dial) {
	near, far := &socket{host: h, run: h.runs, link: d.Link}, &socket{host: h.world.byIP[d.Addr.Host]}
	near.peer, far.peer, near.pump, far.pump = far, near, near.deliver, far.deliver
	h.sockets[d.Link] = near
	far.push(syn, nil)
	far.push(accept, nil)
}

func (s *socket) push(kind segmentKind, p *bus.Packet) {
	w := s.host.world
	next := segment{kind, p, w.now.Add(w.delay())}
	if s.incoming = append(s.incoming, next); len(s.incoming) == 1 {
		w.agenda.add(next.at, s.pump)
	}
}

func (s *socket) dead() bool { return s.closed || !s.host.up() || s.run != s.host.runs }

// deliver hands over the first segment. It stays in the queue meanwhile, so that push books no second delivery.
func (s *socket) deliver() {
	h, w, next := s.host, s.host.world, s.incoming[0]
	switch {
	case next.kind == syn && s.peer.dead():
		s.incoming = nil
		return
	case !w.passes(s.peer.host, h), next.kind == syn && !w.passes(h, s.peer.host), next.kind != syn && h.frozen && !s.dead():
		w.stuck = append(w.stuck, s)
		return
	case next.kind == syn && h.up():
		s.run = h.runs
		s.peer.push(connected, nil)
	case s.dead():
		s.close()
	default:
		s.arrive(next)
	}
	if s.incoming = s.incoming[:copy(s.incoming, s.incoming[1:])]; len(s.incoming) > 0 {
		w.agenda.add(s.incoming[0].at, s.pump)
	}
}

func (s *socket) arrive(next segment) {
	h := s.host
	h.observe()
	switch next.kind {
	case accept:
		s.link = h.Accept(h.ip, s.peer.host.ip)
		h.sockets[s.link] = s
	case connected:
		h.Connected(s.link)
	case data:
		h.receive(s.link, next.packet)
	default:
		s.closed = true
		delete(h.sockets, s.link)
		h.Closed(s.link)
	}
	h.step()
}

func (s *socket) close() {
	if !s.closed {
		s.closed = true
		s.peer.push(hangUp, nil)
	}
}

// retransmit tries the stuck sockets again, each in its own time.
func (w *world) retransmit() {
	for _, s := range w.stuck {
		if s.closed && s.peer.dead() {
			continue
		}
		w.after(w.upTo(20*w.latency), s.pump)
	}
	w.stuck = nil
}

func (w *world) overTheWire(p *bus.Packet) *bus.Packet {
	if !w.encodes {
		return p
	}
	decoded, err := bus.Read(bufio.NewReaderSize(bytes.NewReader(p.Encode()), 16), 0)
	if err != nil {
		w.failf("a packet cannot be read: %v", err)
		return p
	}
	return decoded
}
