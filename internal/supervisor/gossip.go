package supervisor

import (
	"net"
	"net/netip"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/gossip"
)

// startGossip returns nil if the supervisor is to run without gossip. Gossip
// carries hellos, so it is never more open than the supervisor's own port.
func startGossip(cfg config.Supervisor, listeners []net.Listener, l *loop) (members *gossip.Gossip, err error) {
	if cfg.Gossip.Port == 0 {
		return members, nil
	}
	if len(cfg.PasswordHashes) > 0 && cfg.Gossip.Key == nil {
		l.logger.Info("gossip is off, because the supervisor has a password and no gossip-key")
		return members, nil
	}
	host := gossipHost(listeners)
	if cfg.ProtectedMode && len(cfg.PasswordHashes) == 0 && !host.IsLoopback() {
		host = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	members, err = gossip.Start(gossip.Options{
		ID: l.self.ID, BindHost: host.String(), Port: cfg.Gossip.Port, AnnounceHost: cfg.AnnounceHost,
		Join: cfg.Gossip.Join, Key: cfg.Gossip.Key, Logger: l.logger,
	}, l)
	if err != nil && !cfg.Gossip.PortGiven {
		// A file that works for Sentinel must not fail over a port that it never mentions.
		l.logger.Warn("gossip is off; set gossip-port to a free port, or to 0", zap.Error(err))
		err = nil
	}
	return members, err
}

// gossipHost picks one of the addresses in bind, as memberlist takes only one:
// the first that other machines can reach, if any.
func gossipHost(listeners []net.Listener) netip.Addr {
	var chosen netip.Addr
	for _, listener := range listeners {
		if addr, ok := listener.Addr().(*net.TCPAddr); ok {
			host := addr.AddrPort().Addr().Unmap()
			if !chosen.IsValid() || chosen.IsLoopback() && !host.IsLoopback() {
				chosen = host
			}
		}
	}
	return chosen
}
