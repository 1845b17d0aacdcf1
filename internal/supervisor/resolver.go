package supervisor

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// lookupTimeout leaves time for a second name server, which is usually tried after 5 s.
	lookupTimeout = 8 * time.Second
	// A name whose last lookup failed waits among its own kind, so it cannot starve the sound ones.
	maxLookups        = 256
	maxFailingLookups = 32
	// maxKnownNames is more than the decision code keeps in use.
	maxKnownNames = 1 << 15
)

// Lookup returns a host name's addresses. It must return when ctx ends.
type Lookup func(ctx context.Context, name string) ([]netip.Addr, error)

// resolver looks names up, and keeps the last good address of each.
type resolver struct {
	lookup         Lookup
	logger         *zap.Logger
	sound, failing chan struct{}

	mu    sync.RWMutex
	known map[string]knownName
}

type knownName struct {
	ip        netip.Addr
	failing   bool
	checkedAt time.Time
}

func newResolver(lookup Lookup, saved []model.Host, logger *zap.Logger) *resolver {
	r := &resolver{
		lookup: lookup, logger: logger, known: map[string]knownName{},
		sound: make(chan struct{}, maxLookups), failing: make(chan struct{}, maxFailingLookups),
	}
	for _, host := range saved {
		ip, _ := netip.ParseAddr(host.IP) // A bad one counts as none.
		r.known[host.Name] = knownName{ip: ip}
	}
	return r
}

// locate replaces a name with its last good address, if it has one. It never waits for a lookup.
func (r *resolver) locate(addr model.Addr) model.Addr {
	if ip := r.last(addr.Host).ip; ip.IsValid() {
		addr.Host = ip.String()
	}
	return addr
}

func (r *resolver) last(name string) knownName {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.known[name]
}

// resolve looks a name up afresh. The result has no IP if that failed.
func (r *resolver) resolve(ctx context.Context, name string) model.Host {
	slots := r.sound
	if r.last(name).failing {
		slots = r.failing
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return model.Host{Name: name}
	}
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	answers, err := r.lookup(limited, name)
	if err == nil && len(answers) == 0 {
		err = errors.New("it has no address")
	}
	if ctx.Err() != nil {
		return model.Host{Name: name}
	}
	return r.note(name, answers, err)
}

func (r *resolver) note(name string, answers []netip.Addr, err error) model.Host {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, found := r.known[name]
	if !found && len(r.known) >= maxKnownNames {
		r.dropStalest()
	}
	if err != nil {
		if !last.failing {
			r.logger.Warn("cannot resolve a host name; its last good address, if any, stays in use", zap.String("name", name), zap.Error(err))
		}
		r.known[name] = knownName{ip: last.ip, failing: true, checkedAt: time.Now()}
		return model.Host{Name: name}
	}
	ip := choose(answers, last.ip)
	if found && (last.failing || ip != last.ip) {
		r.logger.Info("a host name resolves anew", zap.String("name", name), zap.Stringer("address", ip))
	}
	r.known[name] = knownName{ip: ip, checkedAt: time.Now()}
	return model.Host{Name: name, IP: ip.String()}
}

func (r *resolver) dropStalest() {
	stalest, checkedAt := "", time.Now()
	for name, entry := range r.known {
		if !entry.checkedAt.After(checkedAt) {
			stalest, checkedAt = name, entry.checkedAt
		}
	}
	delete(r.known, stalest)
}

// choose keeps the current address if it can, as name servers shuffle their answers. Otherwise IPv4 comes first.
func choose(answers []netip.Addr, current netip.Addr) netip.Addr {
	if slices.ContainsFunc(answers, func(ip netip.Addr) bool { return ip.Unmap() == current }) {
		return current
	}
	return answers[max(0, slices.IndexFunc(answers, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))].Unmap()
}
