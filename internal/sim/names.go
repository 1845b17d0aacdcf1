package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// Naming is how a deployment uses host names.
type Naming uint8

// The ways of naming. With names, the config files monitor one, and the nodes on odd hosts announce theirs.
const (
	NoNames Naming = iota
	ResolvedNames
	AnnouncedNames
)

// resolver is the state of the name service.
type resolver uint8

const (
	resolving resolver = iota
	failing
	hanging
)

const lookupTimeout = 30 * time.Second

// locate spells an address with its IP, and named with its host name.
func locate(addr model.Addr) model.Addr {
	if host, found := strings.CutPrefix(addr.Host, hostPrefix); found {
		addr.Host = subnet + host
	}
	return addr
}

func named(addr model.Addr) model.Addr {
	addr.Host = hostPrefix + strings.TrimPrefix(addr.Host, subnet)
	return addr
}

// announced is the address that a node gives its primary.
func (n *node) announced() model.Addr {
	if n.world.layout.Naming != NoNames && n.host%2 == 1 {
		return named(n.addr)
	}
	return n.addr
}

func (s *supervisor) lookUp(name string) {
	w, life, host := s.world, s.life, model.Host{Name: name}
	took := w.delay()
	switch w.resolver {
	case resolving:
		host.IP = locate(model.Addr{Host: name}).Host
	case hanging:
		took = lookupTimeout
	case failing:
	}
	w.after(took, func() {
		s.input(life, func(now model.Time) {
			if host.IP != "" && !slices.Contains(s.hosts, host) {
				s.hosts = append(s.hosts, host)
			}
			s.core.Resolved(now, host)
		})
	})
}

// canDial reports whether the supervisor has an IP for the address.
func (s *supervisor) canDial(addr model.Addr) bool {
	return locate(addr) == addr || slices.ContainsFunc(s.hosts, func(h model.Host) bool { return h.Name == addr.Host })
}
