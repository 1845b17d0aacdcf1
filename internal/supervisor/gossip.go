package supervisor

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/gossip"
	"github.com/picket-ha/picket/internal/model"
)

// gossipSink is the loop as gossip sees it. Gossip carries hellos, which can
// move a primary, so it must never be more open than the supervisor's own port.
type gossipSink struct {
	*loop
	// allowed can turn false at any time, as ACL SETUSER can give the port a password.
	allowed func() bool
}

// startGossip may leave gossip off.
func (l *loop) startGossip(ctx context.Context, workers *sync.WaitGroup, listeners []net.Listener, port *api.Server, shared *sharing) error {
	cfg := *l.config.Load()
	host, listening := gossipHost(listeners, cfg.ProtectedMode && port.Open())
	if cfg.Gossip.Port == 0 || !listening {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	refuse := sync.OnceFunc(func() {
		l.logger.Info("gossip is off, because the supervisor has a password, an ACL or TLS, and no gossip-key")
		stop()
	})
	sink := gossipSink{loop: l, allowed: func() bool {
		if cfg.Gossip.Key == nil && (usesTLS(cfg) || !port.TakesAnyHello()) {
			refuse()
		}
		return ctx.Err() == nil
	}}
	if !sink.allowed() {
		return nil
	}
	members, err := gossip.Start(gossip.Options{
		ID: l.Identity().ID, BindHost: host, Port: cfg.Gossip.Port, AnnounceHost: cfg.AnnounceHost,
		Join: cfg.Gossip.Join, Key: cfg.Gossip.Key, Logger: l.logger,
	}, sink)
	switch {
	case err == nil:
		l.spread = members.Spread
		l.setGossipPort(cfg.Gossip.Port)
		workers.Go(func() { shared.exchange(ctx, members); l.setGossipPort(0); members.Close() })
	case cfg.Gossip.PortGiven:
		return err
	default:
		// A file that works for Sentinel must not fail over a port that it never mentions.
		l.logger.Warn("gossip is off; set gossip-port to a free port, or to 0", zap.Error(err))
	}
	return nil
}

func usesTLS(cfg config.Supervisor) bool { return cfg.TLS.Port != 0 || cfg.TLS.Replication }

// gossipHost picks one of the addresses in bind, as memberlist takes only one:
// the first that other machines can reach, if any and if they may. Empty means all.
func gossipHost(listeners []net.Listener, onlyLocal bool) (host string, found bool) {
	var bound []netip.Addr
	for _, listener := range listeners {
		if addr, isTCP := listener.Addr().(*net.TCPAddr); isTCP {
			bound = append(bound, addr.AddrPort().Addr().Unmap())
		}
	}
	if len(bound) == 0 {
		return "", false
	}
	chosen := bound[max(0, slices.IndexFunc(bound, func(ip netip.Addr) bool { return ip.IsLoopback() == onlyLocal }))]
	switch {
	case onlyLocal && !chosen.IsLoopback() && chosen.Is4():
		return "127.0.0.1", true
	case onlyLocal && !chosen.IsLoopback():
		return "::1", true
	case slices.Contains(bound, netip.IPv4Unspecified()) && slices.Contains(bound, netip.IPv6Unspecified()) && !onlyLocal:
		return "", true
	}
	return chosen.String(), true
}

func (s gossipSink) Heard(hello model.Hello) {
	if s.allowed() {
		s.loop.Heard(hello)
	}
}

func (s gossipSink) LivenessChanged(id model.SupervisorID) {
	s.submit(nil, func(now model.Time) { s.core.LivenessChanged(now, id) })
}

func (s gossipSink) Hellos() (hellos []model.Hello) {
	if !s.allowed() {
		return nil
	}
	self := s.self()
	for _, status := range s.Groups() {
		hellos = append(hellos, model.Hello{
			From: self, CurrentEpoch: status.View.CurrentEpoch,
			Group: status.Settings.Name, Primary: status.Primary.Addr, ConfigEpoch: status.ConfigEpoch,
		})
	}
	return hellos
}

// Seeds uses only a port that a peer has named: a guess could hit another service.
func (s gossipSink) Seeds() (seeds []string) {
	if !s.allowed() {
		return nil
	}
	for _, status := range s.Groups() {
		for _, peer := range status.Peers {
			seed := s.resolver.locate(model.Addr{Host: peer.Addr.Host, Port: peer.Identity.GossipPort})
			if seed.Port != 0 && !seed.IsName() && !slices.Contains(seeds, seed.String()) {
				seeds = append(seeds, seed.String())
			}
		}
	}
	return seeds
}
