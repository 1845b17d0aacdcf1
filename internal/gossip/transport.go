package gossip

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// network is memberlist's transport, with a dial that can be interrupted.
type network struct {
	memberlist.Transport
	dial func(ctx context.Context, protocol, addr string) (net.Conn, error)
	// family, if set, is an address of the only family to serve. memberlist's wildcard sockets take both.
	family netip.Addr
}

func (n network) admits(from net.Addr) bool {
	sender, _ := netip.ParseAddrPort(from.String())
	return !n.family.IsValid() || sender.Addr().Is4() == n.family.Is4()
}

// transport ends every dial and stream when life ends. memberlist's own would
// leave a join to a silent peer running until its timeout.
type transport struct {
	network
	life     context.Context
	identity *identity
	accepted chan net.Conn
	received chan *memberlist.Packet

	shutDown  chan struct{}
	once      sync.Once
	accepting sync.WaitGroup
}

func newTransport(life context.Context, under network, self *identity) *transport {
	t := &transport{
		network: under, life: life, identity: self,
		accepted: make(chan net.Conn), received: make(chan *memberlist.Packet), shutDown: make(chan struct{}),
	}
	t.accepting.Go(t.receive)
	t.accepting.Go(t.accept)
	return t
}

// accept runs until the listener has stopped, which waits for its streams to be taken.
func (t *transport) accept() {
	for {
		select {
		case <-t.shutDown:
			return
		case conn := <-t.Transport.StreamCh():
			if !t.admits(conn.RemoteAddr()) {
				_ = conn.Close()
				continue
			}
			adopted := t.adopt(conn)
			select {
			case t.accepted <- adopted:
			case <-t.life.Done():
				_ = adopted.Close()
			}
		}
	}
}

func (t *transport) receive() {
	for {
		select {
		case <-t.shutDown:
			return
		case packet := <-t.Transport.PacketCh():
			if !t.admits(packet.From) {
				continue
			}
			select {
			case t.received <- packet:
			case <-t.life.Done():
			}
		}
	}
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.received }

func (t *transport) StreamCh() <-chan net.Conn { return t.accepted }

func (t *transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.life, timeout)
	defer cancel()
	conn, err := t.dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return t.adopt(conn), nil
}

func (t *transport) Shutdown() (err error) {
	t.once.Do(func() {
		err = t.Transport.Shutdown()
		close(t.shutDown)
		t.accepting.Wait()
	})
	return err
}

func (t *transport) adopt(conn net.Conn) net.Conn {
	t.identity.learnFromStream(conn)
	// memberlist sets its own deadline only after the label has been written.
	_ = conn.SetDeadline(time.Now().Add(streamTimeout))
	return stream{Conn: conn, detach: context.AfterFunc(t.life, func() { _ = conn.Close() })}
}

type stream struct {
	net.Conn
	detach func() bool
}

func (s stream) Close() error {
	s.detach()
	return s.Conn.Close()
}
