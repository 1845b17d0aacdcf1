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
	mutex sync.Mutex
	alive map[string]memberlist.Node
	// joinedAt covers members that we reach by another address than they
	// advertise. We cannot tell whose it is, so any departure clears it.
	joinedAt map[netip.AddrPort]time.Time
}

func (r *roster) add(member *memberlist.Node) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.alive == nil {
		r.alive = map[string]memberlist.Node{}
	}
	r.alive[member.Name] = memberlist.Node{Name: member.Name, Addr: slices.Clone(member.Addr), Port: member.Port}
}

func (r *roster) remove(member *memberlist.Node) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.alive, member.Name)
	clear(r.joinedAt)
}

func (r *roster) members() []memberlist.Node {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Collect(maps.Values(r.alive))
}

func (r *roster) noteJoined(addr netip.AddrPort) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.joinedAt == nil {
		r.joinedAt = map[netip.AddrPort]time.Time{}
	}
	maps.DeleteFunc(r.joinedAt, func(_ netip.AddrPort, at time.Time) bool { return time.Since(at) >= joinMemory })
	r.joinedAt[addr] = time.Now()
}

func (r *roster) missing(addr netip.AddrPort) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, member := range r.alive {
		if member.Port == addr.Port() && member.Addr.Equal(addr.Addr().AsSlice()) {
			return false
		}
	}
	return time.Since(r.joinedAt[addr]) >= joinMemory
}
