package partition

import "net"

// link is one connection through a proxy. The network's lock guards its fields.
type link struct {
	// route has no from until the caller is known to be a server, or beside one.
	route
	caller, server net.Conn
	// offset says which of the server's ports it leads to.
	offset int
	// anonymous marks a caller that is yet to be identified, or was gone before it could be.
	anonymous bool
	dead      bool
}

type direction bool

const (
	toServer direction = true
	toCaller direction = false
)

func (l *link) reset() {
	l.dead = true
	_ = l.caller.Close()
	if l.server != nil {
		_ = l.server.Close()
	}
}

func (n *Network) open(l *link) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ended {
		l.reset()
		return
	}
	n.links[l] = struct{}{}
	l.anonymous = n.mayCrossCut(l)
	n.workers.Go(func() {
		n.identifyNewCaller(l)
		n.carry(l)
		n.change(func() {
			l.reset()
			delete(n.links, l)
		})
	})
}

func (n *Network) carry(l *link) {
	// TCP's handshake needs both directions.
	if !n.await(l, toServer) || !n.await(l, toCaller) {
		return
	}
	server, err := net.Dial("tcp", address(l.to.Target+l.offset))
	if err != nil {
		return
	}
	n.change(func() { l.server = server })
	replied := make(chan struct{})
	go func() {
		defer close(replied)
		n.pump(l, toCaller, server, l.caller)
	}()
	n.pump(l, toServer, l.caller, server)
	<-replied
}

func (n *Network) pump(l *link, way direction, source, sink net.Conn) {
	buffer := make([]byte, 16<<10)
	for {
		size, err := source.Read(buffer)
		if !n.await(l, way) || err != nil {
			_ = sink.Close()
			return
		}
		_, _ = sink.Write(buffer[:size]) // The other pump reports a sink that is gone.
	}
}

// await waits out a cut, and reports whether the link has survived it.
func (n *Network) await(l *link, way direction) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for !l.dead && n.holds(l, way) {
		n.changed.Wait()
	}
	return !l.dead
}

func (n *Network) holds(l *link, way direction) bool {
	if l.anonymous { // What it sent may be from the far side.
		for r, cut := range n.barred {
			if r.to == l.to && l.within(cut) {
				return true
			}
		}
	}
	if way == toServer {
		return l.within(n.barred[l.route])
	}
	return l.within(n.barred[route{from: l.to, to: l.from}])
}

func (l *link) within(cut extent) bool {
	return cut == allTraffic || cut == busTraffic && l.offset != 0
}
