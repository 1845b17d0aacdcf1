package config

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

const lookupTimeout = 5 * time.Second

// lookupFunc is net.Resolver's LookupNetIP.
type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// resolver turns each host name into one IP address, once.
type resolver struct {
	allowed bool
	lookup  lookupFunc
	cache   map[string]string
}

func (r resolver) resolve(host string) (string, error) {
	if _, err := netip.ParseAddr(host); err == nil {
		return host, nil
	}
	if !r.allowed {
		return "", fmt.Errorf("%q is not an IP address, and host names need resolve-hostnames yes", host)
	}
	if ip, found := r.cache[host]; found {
		return ip, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	ips, err := r.lookup(ctx, "ip", host)
	if err != nil {
		return "", fmt.Errorf("cannot resolve %q: %w", host, err)
	}
	if len(ips) == 0 {
		return "", fmt.Errorf("cannot resolve %q: it has no address", host)
	}
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	// The lowest, IPv4 first, so that all supervisors agree however DNS orders them.
	r.cache[host] = slices.MinFunc(ips, netip.Addr.Compare).String()
	return r.cache[host], nil
}
