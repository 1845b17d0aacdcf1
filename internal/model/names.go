package model

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	// maxNames bounds what hellos and INFO can make a supervisor look up.
	maxNames = 16384
	// A name is looked up again every nameRefresh, or every nameRetry while its host is in doubt.
	nameRefresh  = 10 * time.Second
	nameRetry    = time.Second
	nameLifetime = 10 * time.Minute
)

// Host is a host name with the last address that it resolved to.
type Host struct{ Name, IP string }

// Names is what a supervisor knows of host names. A name keeps its last good
// address through any failure of the resolver, and nothing waits for a lookup.
type Names struct {
	// Welcome allows names in what nodes and peers say.
	Welcome bool
	// Announced makes names, and not their addresses, what others are told.
	Announced bool
	entries   map[string]*name
	sweptAt   Time
}

type name struct {
	ip                        string
	usedAt, askedAt           Time
	asking, answered, doubted bool
}

// NewNames resumes from saved addresses.
func NewNames(now Time, hosts []Host) *Names {
	n := &Names{entries: map[string]*name{}}
	for _, host := range hosts {
		n.entries[host.Name] = &name{ip: host.IP, usedAt: now, answered: true}
	}
	return n
}

// IsName reports whether the host is a name, and not an IP address.
func (a Addr) IsName() bool {
	_, err := netip.ParseAddr(a.Host)
	return err != nil && a.Host != ""
}

// Use keeps an address's name looked up; more often if it is in doubt, as a host that does not answer may have moved.
func (n *Names) Use(now Time, addr Addr, doubted bool) {
	entry := n.entries[addr.Host]
	if entry == nil {
		if !addr.IsName() || len(n.entries) >= maxNames {
			return
		}
		entry, n.sweptAt = &name{}, 0
		n.entries[addr.Host] = entry
	}
	entry.usedAt, entry.doubted = now, entry.doubted || doubted
}

// Learn is Use for an address that a node or a peer has given. It reports
// whether it is known where that leads; until then it may be anything's other name.
func (n *Names) Learn(now Time, addr Addr) (located bool) {
	if n.Welcome {
		n.Use(now, addr, false)
	}
	return !n.Locate(addr).IsName()
}

// Obstacle says why Learn will not soon succeed for an address, or "".
func (n *Names) Obstacle(addr Addr) string {
	switch entry := n.entries[addr.Host]; {
	case entry == nil && !n.Welcome && addr.IsName():
		return addr.String() + " is ignored: a host name needs resolve-hostnames yes"
	case entry != nil && entry.answered && entry.ip == "":
		return addr.String() + " does not resolve"
	default:
		return ""
	}
}

// Advance asks for the lookups that are due, and drops names that are no longer used.
func (n *Names) Advance(s *Step) {
	if len(n.entries) == 0 || !s.Due(n.sweptAt.NextBeat(nameRetry)) {
		return
	}
	n.sweptAt = s.Now
	s.Due(s.Now.NextBeat(nameRetry))
	for _, host := range slices.Sorted(maps.Keys(n.entries)) {
		switch entry := n.entries[host]; {
		case entry.asking:
		case s.Now.Sub(entry.usedAt) > nameLifetime:
			delete(n.entries, host)
		case entry.doubted || entry.ip == "" || s.Now >= entry.askedAt.NextBeat(nameRefresh):
			entry.asking, entry.doubted, entry.askedAt = true, false, s.Now
			s.Out.Resolve = append(s.Out.Resolve, host)
		}
	}
}

// Resolved takes the end of a lookup, with no IP if it failed, and reports whether the name has a new address.
func (n *Names) Resolved(now Time, host Host) (changed bool) {
	if n.entries[host.Name] == nil && host.IP != "" {
		n.Use(now, Addr{Host: host.Name}, false) // It was looked up for a group that is about to be added.
	}
	entry := n.entries[host.Name]
	if entry == nil {
		return false
	}
	changed = host.IP != "" && host.IP != entry.ip
	if entry.asking, entry.answered = false, true; host.IP != "" {
		entry.ip = host.IP
	}
	return changed
}

// Locate replaces a name with its address, if it has one.
func (n *Names) Locate(addr Addr) Addr {
	if entry := n.entries[addr.Host]; entry != nil && entry.ip != "" {
		addr.Host = entry.ip
	}
	return addr
}

// Same reports whether two addresses lead to one place.
func (n *Names) Same(a, b Addr) bool {
	return a.Port == b.Port && (a.Host == b.Host || n.Locate(a) == n.Locate(b))
}

// Public returns an address as clients, peers and nodes are told it.
func (n *Names) Public(addr Addr) Addr {
	if n.Announced {
		return addr
	}
	return n.Locate(addr)
}

// Hosts returns the names that have an address, in order.
func (n *Names) Hosts() (hosts []Host) {
	for host, entry := range n.entries {
		if entry.ip != "" {
			hosts = append(hosts, Host{Name: host, IP: entry.ip})
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return strings.Compare(a.Name, b.Name) })
	return hosts
}
