package gossip

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
)

const (
	joinPeriod = 2 * time.Second
	// maxJoinsAtOnce bounds the targets that are being looked up or joined.
	maxJoinsAtOnce = 256
)

// keepJoining runs forever, because memberlist does not rejoin by itself after
// a partition. Each target has its own goroutine, so a silent one delays no other.
func (g *Gossip) keepJoining() {
	var busy sync.Map
	slots := make(chan struct{}, maxJoinsAtOnce)
	ticker := time.NewTicker(joinPeriod)
	defer ticker.Stop()
	for g.life.Err() == nil {
		targets := slices.Concat(g.sink.Seeds(), g.options.Join)
		g.identity.learnFromTargets(targets)
		for _, target := range append(targets, g.roster.newcomers()...) {
			if _, joining := busy.Load(target); joining || len(slots) == cap(slots) {
				continue
			}
			busy.Store(target, struct{}{})
			slots <- struct{}{}
			g.running.Go(func() {
				g.join(target)
				busy.Delete(target)
				<-slots
			})
		}
		select {
		case <-g.life.Done():
		case <-ticker.C:
		}
	}
}

func (g *Gossip) join(target string) {
	addrs, err := g.resolve(target)
	if err != nil {
		g.options.Logger.Debug("cannot resolve a gossip address", zap.String("addr", target), zap.Error(err))
	}
	for _, addr := range addrs {
		if g.life.Err() != nil || !g.roster.needsJoin(addr) {
			continue
		}
		// memberlist logs a failure.
		if _, err := g.list.Join([]string{addr.String()}); err == nil {
			g.roster.noteJoined(addr)
		}
	}
}

// resolve looks a name up here, as memberlist's own lookup cannot be interrupted.
func (g *Gossip) resolve(target string) ([]netip.AddrPort, error) {
	host, portText := splitTarget(target)
	port := g.options.Port
	if portText != "" {
		number, err := strconv.ParseUint(portText, 10, 16)
		if err != nil {
			return nil, err
		}
		port = uint16(number)
	}
	ctx, cancel := context.WithTimeout(g.life, streamTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), port)
	}
	return addrs, err
}

// splitTarget returns an empty port for a host alone.
func splitTarget(target string) (host, port string) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return strings.Trim(target, "[]"), ""
	}
	return host, port
}
