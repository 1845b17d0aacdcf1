package gossip

import (
	"cmp"
	"net"
	"net/netip"
	"sync"
)

// identity works out our own address.
//
// memberlist needs one address at the start, and with a wildcard bind that is
// a guess. A hello must not carry a guess: it would contradict the hellos on
// the nodes' channels, and peers would see us move back and forth. So hellos
// carry our end of the route to the peers, as those on the channels do.
type identity struct {
	advertised netip.Addr
	// fixed is the bound host, if there is one. An announced host can change, and comes in the hellos.
	fixed string

	mutex sync.Mutex
	// routed is our end of the route to the peers that we know of. Until there
	// are any, streamed is our end of the latest gossip connection.
	routed, streamed netip.Addr
}

func newIdentity(options Options, bind netip.Addr) *identity {
	self := &identity{}
	announced, _ := netip.ParseAddr(options.AnnounceHost)
	if !bind.IsUnspecified() {
		self.fixed = bind.String()
		self.advertised = cmp.Or(announced, bind)
		return self
	}
	self.routed = routeTo(options.Join)
	self.advertised = announced
	if !announced.IsValid() && !self.routed.IsLoopback() {
		self.advertised = self.routed
	}
	if !self.advertised.IsValid() {
		self.advertised = interfaceAddr()
	}
	return self
}

// host returns the address by which the other supervisors know us.
func (i *identity) host() string {
	if i.fixed != "" {
		return i.fixed
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return cmp.Or(i.routed, i.streamed, i.advertised).String()
}

func (i *identity) learnFromTargets(targets []string) {
	if i.fixed != "" {
		return
	}
	routed := routeTo(targets)
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.routed = cmp.Or(routed, i.routed)
}

func (i *identity) learnFromStream(conn net.Conn) {
	if local, isTCP := conn.LocalAddr().(*net.TCPAddr); isTCP {
		i.mutex.Lock()
		defer i.mutex.Unlock()
		i.streamed = local.AddrPort().Addr().Unmap()
	}
}

// routeTo returns our end of the route to the first target that has one,
// preferring one beyond loopback. It sends nothing and looks up no names.
func routeTo(targets []string) netip.Addr {
	var found netip.Addr
	for _, target := range targets {
		host, _ := splitTarget(target)
		ip, err := netip.ParseAddr(host)
		if err != nil {
			continue
		}
		// Connecting a UDP socket only picks the route, so any port will do.
		socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, 1)))
		if err != nil {
			continue
		}
		local, _ := socket.LocalAddr().(*net.UDPAddr)
		_ = socket.Close()
		if found = local.AddrPort().Addr().Unmap().WithZone(""); !found.IsLoopback() {
			break
		}
	}
	return found
}

func interfaceAddr() netip.Addr {
	addrs, _ := net.InterfaceAddrs() // With no list, loopback is all that we know of.
	return bestAddr(addrs)
}

// bestAddr picks the first routable address, private or public, with IPv4 first; or else loopback.
func bestAddr(addrs []net.Addr) netip.Addr {
	var ipv6 netip.Addr
	for _, addr := range addrs {
		prefix, err := netip.ParsePrefix(addr.String())
		switch ip := prefix.Addr(); {
		case err != nil || !ip.IsGlobalUnicast():
		case ip.Is4():
			return ip
		default:
			ipv6 = cmp.Or(ipv6, ip)
		}
	}
	return cmp.Or(ipv6, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}
