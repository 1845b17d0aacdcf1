package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/node/socket"
)

const (
	// A link's unsent bytes are bounded by cluster-link-sendbuf-limit, or else by these.
	memberSendLimit, strangerSendLimit = 1 << 30, 256 << 10
	// DEBUG DROP-CLUSTER-PACKET-FILTER takes a type, or one of these.
	dropNone, dropAll = -1, -2
)

// busState is the cluster's connections.
type busState struct {
	links          map[cluster.LinkID]*busLink
	sent, received [bus.Types]int64
	overLimit      int64
	dropped        int64
	// held has clients' messages, which wait like replies for the writes that came before them.
	held []heldPublish
}

type heldPublish struct {
	message bus.Publish
	// until is set at the end of the batch.
	until *mark
}

type busLink struct {
	openedAt time.Time
	hangUp   context.CancelFunc
	// out is nil while it is being dialled, and early has what was sent meanwhile.
	out   *socket.Outbox
	early []byte
}

func (l *busLink) unsent() int {
	if l.out == nil {
		return len(l.early)
	}
	return l.out.Unsent()
}

func (s *Server) addBusLink(id cluster.LinkID) (context.Context, *busLink) {
	ctx, hangUp := context.WithCancel(s.lifetime)
	l := &busLink{openedAt: s.now, hangUp: hangUp}
	s.cluster.bus.links[id] = l
	return ctx, l
}

func (s *Server) performOnBus(out cluster.Output) {
	b := &s.cluster.bus
	for _, dial := range out.Dial {
		ctx, l := s.addBusLink(dial.Link)
		s.workers.Go(func() { s.dialBus(ctx, dial, l) })
	}
	var packet *bus.Packet
	var encoded []byte
	for _, send := range out.Send {
		if send.Packet != packet {
			packet, encoded = send.Packet, send.Packet.Encode()
		}
		b.sent[packet.Body.Type()]++
		s.sendOnBus(send.Link, encoded)
	}
	for _, id := range out.Close {
		if l := b.links[id]; l != nil {
			l.hangUp()
		}
	}
}

func (s *Server) sendOnBus(id cluster.LinkID, data []byte) {
	cl := s.cluster
	l, limit := cl.bus.links[id], s.settings.Cluster.LinkSendLimit
	if !cl.IsMember(id) {
		limit = strangerSendLimit
	} else if limit == 0 {
		limit = memberSendLimit
	}
	switch {
	case l == nil:
	case l.unsent() > limit:
		cl.bus.overLimit++
		s.logger.Warn("closing a bus link whose peer does not read", zap.Int("bytes", l.unsent()))
		delete(cl.bus.links, id)
		l.hangUp()
	case l.out == nil:
		l.early = append(l.early, data...)
	default:
		l.out.Put(data)
		l.out.FlushSoon()
	}
}

// serveBus runs without the lock.
func (s *Server) serveBus(conn socket.Conn) {
	if config := s.certificates.Load().BusServer(); config != nil {
		var ok bool
		if conn, ok = s.acceptTLS(conn, config); !ok {
			return
		}
	}
	s.lock()
	id := s.machine().Accept(ipOf(conn.LocalAddr()), ipOf(conn.RemoteAddr()))
	ctx, l := s.addBusLink(id)
	s.unlock()
	s.endBusLink(id, l, s.runBusLink(ctx, id, l, conn))
}

func ipOf(addr net.Addr) string {
	tcp, _ := addr.(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap().WithZone("").String()
}

// dialBus runs without the lock. The machine gives up on a dial that takes too long.
func (s *Server) dialBus(ctx context.Context, to cluster.Dial, l *busLink) {
	conn, err := dial(ctx, to.Addr.String(), 0, s.certificates.Load().ClusterClient())
	if err == nil {
		err = s.runBusLink(ctx, to.Link, l, conn)
	}
	s.endBusLink(to.Link, l, err)
}

// runBusLink reads packets until the link ends. It runs without the lock.
func (s *Server) runBusLink(ctx context.Context, id cluster.LinkID, l *busLink, conn socket.Conn) error {
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, out, err := socket.New(conn, &s.buffers, s.workers.Go)
	if err != nil {
		return err
	}
	s.lock()
	out.Put(l.early)
	l.out, l.early = out, nil
	s.machine().Connected(id)
	s.unlock()
	out.Flush()
	for reader, maxMessage := bufio.NewReader(conn), 0; ; {
		packet, err := bus.Read(reader, maxMessage)
		if err != nil {
			if errors.Is(err, bus.ErrMalformed) {
				s.logger.Warn("closing a bus link", zap.Stringer("addr", conn.RemoteAddr()), zap.Error(err))
			}
			return err
		}
		s.lock()
		if s.receiveOnBus(id, packet); s.cluster.IsMember(id) {
			maxMessage = s.settings.MaxQueryBuffer + bus.MaxControl
		}
		s.unlock()
	}
}

func (s *Server) receiveOnBus(id cluster.LinkID, packet *bus.Packet) {
	b, kind := &s.cluster.bus, packet.Body.Type()
	if kind < bus.Types {
		b.received[kind]++
	}
	if b.dropped != dropAll && b.dropped != int64(kind) {
		s.machine().Receive(id, packet)
	}
}

// endBusLink runs without the lock.
func (s *Server) endBusLink(id cluster.LinkID, l *busLink, cause error) {
	l.hangUp()
	s.logger.Debug("a bus link has ended", zap.Error(cause))
	s.lock()
	defer s.unlock()
	delete(s.cluster.bus.links, id)
	s.machine().Closed(id)
}

// publishOnBus passes a client's message to the other nodes. Supervisors say hello to each node themselves.
func (s *Server) publishOnBus(sharded bool, channel, message []byte) {
	if b := &s.cluster.bus; s.cluster.running && (sharded || string(channel) != model.HelloChannel) {
		b.held = append(b.held, heldPublish{message: bus.Publish{Sharded: sharded, Channel: bytes.Clone(channel), Message: bytes.Clone(message)}})
	}
}

func (s *Server) releasePublishes() {
	b := &s.cluster.bus
	for i := len(b.held) - 1; i >= 0 && b.held[i].until == nil; i-- {
		b.held[i].until = &mark{logged: s.output.written.logged}
		if s.leading() {
			b.held[i].until.offset = s.history.Offset()
		}
	}
	for len(b.held) > 0 && s.output.safe.covers(*b.held[0].until) {
		s.machine().Publish(b.held[0].message)
		b.held[0], b.held = heldPublish{}, b.held[1:]
	}
}
