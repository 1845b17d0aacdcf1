package gossip

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
)

const (
	clusterLabel = "picket"
	// streamTimeout is short, so that a join which hung in a partition is soon tried again.
	streamTimeout = 3 * time.Second
	// reclaimTime is how long a supervisor must be dead before its ID may come back at another address.
	reclaimTime = time.Second
)

// Sink is the supervisor as gossip sees it. Its methods may block, and may run at the same time.
type Sink interface {
	Heard(model.Hello)
	// Hellos returns our current hello for each group. From.Addr.Host may be empty.
	Hellos() []model.Hello
	// LivenessChanged says that a supervisor joined, left or died.
	LivenessChanged(model.SupervisorID)
	// Seeds returns the gossip addresses of the known peers, as host:port.
	Seeds() []string
}

// Options configure gossip.
type Options struct {
	ID model.SupervisorID
	// BindHost is empty for every interface, or 0.0.0.0 or :: for those of one family.
	BindHost string
	Port     uint16
	// AnnounceHost is where others reach us, if that is not the address of an interface. A name has no effect.
	AnnounceHost string
	// Join lists other supervisors as host:port. A host alone means our own Port.
	Join []string
	// Key encrypts gossip. It has 16, 24 or 32 bytes, or none.
	Key    []byte
	Logger *zap.Logger
}

// Gossip is a running member of the supervisors' gossip cluster.
type Gossip struct {
	options  Options
	sink     Sink
	list     *memberlist.Memberlist
	identity *identity
	roster   *roster
	outbox   outbox
	inbox    inbox
	// posting has an entry for each long letter on its way, and postingTo its receiver.
	posting   chan struct{}
	postingTo sync.Map

	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	closing sync.Once
}

// Start opens the gossip port, TCP and UDP, and begins to join the others in the background.
func Start(options Options, sink Sink) (*Gossip, error) {
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	resolved, err := net.ResolveIPAddr("ip", cmp.Or(options.BindHost, "0.0.0.0"))
	if err != nil {
		return nil, fmt.Errorf("gossip bind address: %w", err)
	}
	bind, _ := netip.AddrFromSlice(resolved.IP)
	sockets, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{
		BindAddrs: []string{resolved.IP.String()}, BindPort: int(options.Port), Logger: libraryLogger(options.Logger),
	})
	if err != nil {
		return nil, fmt.Errorf("gossip port %d: %w", options.Port, err)
	}
	under := network{Transport: sockets, dial: new(net.Dialer).DialContext}
	if options.BindHost != "" {
		under.family = bind.Unmap()
	}
	return start(options, sink, bind.Unmap(), under)
}

func start(options Options, sink Sink, bind netip.Addr, under network) (*Gossip, error) {
	g := &Gossip{options: options, sink: sink, identity: newIdentity(options, bind), roster: newRoster(string(options.ID)), inbox: newInbox()}
	g.posting = make(chan struct{}, maxParcelsAtOnce)
	g.life, g.stop = context.WithCancel(context.Background())
	carrier := newTransport(g.life, under, g.identity)

	config := memberlist.DefaultLANConfig()
	config.Name, config.Label, config.SecretKey = string(options.ID), clusterLabel, options.Key
	config.BindPort, config.AdvertisePort = int(options.Port), int(options.Port)
	config.AdvertiseAddr = g.identity.advertised.String()
	config.TCPTimeout, config.DeadNodeReclaimTime = streamTimeout, reclaimTime
	config.Transport, config.Logger = carrier, libraryLogger(options.Logger)
	config.Delegate, config.Events = delegate{g}, delegate{g}

	var err error
	if g.list, err = memberlist.Create(config); err != nil {
		g.stop()
		_ = carrier.Shutdown()
		return nil, fmt.Errorf("gossip: %w", err)
	}
	g.running.Go(g.serveSink)
	g.running.Go(g.keepJoining)
	return g, nil
}

func libraryLogger(logger *zap.Logger) *log.Logger {
	return log.New(&libraryLog{logger: logger}, "", 0)
}

// Spread broadcasts a hello that carries a new primary, in place of any
// earlier one for its group. It does not block.
func (g *Gossip) Spread(hello model.Hello) {
	g.outbox.put(hello.Group, encodeHellos([]model.Hello{hello}, g.identity.host()))
}

// Close tells the others that we are leaving, and stops.
func (g *Gossip) Close() {
	g.closing.Do(func() {
		// memberlist's own Leave waits for rounds of gossip; one packet each does not.
		for _, member := range g.roster.others() {
			_ = g.list.SendBestEffort(member, encodeFarewell(g.options.ID))
		}
		g.stop()
		_ = g.list.Shutdown() // It logs its own failure.
		g.running.Wait()
	})
}
