package gossip

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// fabric is a network in memory that can be cut, for use under synctest.
type fabric struct {
	mutex    sync.Mutex
	ports    map[string]*port
	isolated string
	dials    int
}

type port struct {
	fabric  *fabric
	addr    netip.AddrPort
	packets chan *memberlist.Packet
	streams chan net.Conn
}

func (f *fabric) attach(addr netip.AddrPort) network {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	p := &port{fabric: f, addr: addr, packets: make(chan *memberlist.Packet, 256), streams: make(chan net.Conn, 256)}
	f.ports[addr.String()] = p
	return network{Transport: p, dial: p.dial}
}

func (f *fabric) isolate(addr string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.isolated = addr
}

func (f *fabric) countDials(more int) int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.dials += more
	return f.dials
}

func (p *port) reach(addr string) *port {
	p.fabric.mutex.Lock()
	defer p.fabric.mutex.Unlock()
	if p.fabric.isolated == addr || p.fabric.isolated == p.addr.String() {
		return nil
	}
	return p.fabric.ports[addr]
}

func (p *port) dial(ctx context.Context, _, addr string) (net.Conn, error) {
	p.fabric.countDials(1)
	target := p.reach(addr)
	if target == nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	near, far := net.Pipe()
	offer(target.streams, far)
	return near, nil
}

func (p *port) WriteTo(data []byte, addr string) (time.Time, error) {
	if target := p.reach(addr); target != nil {
		offer(target.packets, &memberlist.Packet{Buf: bytes.Clone(data), From: net.UDPAddrFromAddrPort(p.addr), Timestamp: time.Now()})
	}
	return time.Now(), nil
}

func (p *port) FinalAdvertiseAddr(ip string, number int) (net.IP, int, error) {
	return net.ParseIP(ip), number, nil
}

func (p *port) DialTimeout(string, time.Duration) (net.Conn, error) { return nil, net.ErrClosed }
func (p *port) PacketCh() <-chan *memberlist.Packet                 { return p.packets }
func (p *port) StreamCh() <-chan net.Conn                           { return p.streams }

func (p *port) Shutdown() error {
	p.fabric.mutex.Lock()
	defer p.fabric.mutex.Unlock()
	delete(p.fabric.ports, p.addr.String())
	return nil
}
