package gossip

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// joinMemory is how long a successful join stands for an address that no member advertises.
const joinMemory = time.Minute

// roster is our own copy of who is alive, as memberlist's is not safe to read.
type roster struct {
	self  string
	mutex sync.Mutex
	alive map[string]netip.AddrPort
	// unmet holds the members that have come up since we last joined them. One
	// that we know of only through a third has not sent us its hellos.
	unmet map[netip.AddrPort]bool
	// joinedAt covers members that we reach by another address than they
	// advertise. We cannot tell whose it is, so any departure clears it.
	joinedAt map[netip.AddrPort]time.Time
}

func newRoster(self string) *roster {
	return &roster{
		self: self, alive: map[string]netip.AddrPort{},
		unmet: map[netip.AddrPort]bool{}, joinedAt: map[netip.AddrPort]time.Time{},
	}
}

func (r *roster) add(member *memberlist.Node) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	ip, _ := netip.AddrFromSlice(member.Addr)
	addr := netip.AddrPortFrom(ip.Unmap(), member.Port)
	r.alive[member.Name] = addr
	if member.Name != r.self {
		r.unmet[addr] = true
	}
}

func (r *roster) remove(member *memberlist.Node) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.unmet, r.alive[member.Name])
	delete(r.alive, member.Name)
	clear(r.joinedAt)
}

func (r *roster) others() []*memberlist.Node {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var others []*memberlist.Node
	for name, addr := range r.alive {
		if name != r.self {
			others = append(others, nodeAt(name, addr))
		}
	}
	return others
}

// find returns nil unless the member is alive.
func (r *roster) find(name string) *memberlist.Node {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if addr, alive := r.alive[name]; alive {
		return nodeAt(name, addr)
	}
	return nil
}

func nodeAt(name string, addr netip.AddrPort) *memberlist.Node {
	return &memberlist.Node{Name: name, Addr: addr.Addr().AsSlice(), Port: addr.Port()}
}

func (r *roster) newcomers() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var addrs []string
	for addr := range r.unmet {
		addrs = append(addrs, addr.String())
	}
	return addrs
}

func (r *roster) noteJoined(addr netip.AddrPort) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.DeleteFunc(r.joinedAt, func(_ netip.AddrPort, at time.Time) bool { return time.Since(at) >= joinMemory })
	r.joinedAt[addr] = time.Now()
	delete(r.unmet, addr)
}

func (r *roster) needsJoin(addr netip.AddrPort) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	isMember := slices.Contains(slices.Collect(maps.Values(r.alive)), addr)
	return r.unmet[addr] || !isMember && time.Since(r.joinedAt[addr]) >= joinMemory
}
