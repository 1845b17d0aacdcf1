package probe

import (
	"context"
	"crypto/tls"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
)

// closeGrace is how long Close waits for a CONFIG REWRITE that is still owed.
const closeGrace = 250 * time.Millisecond

// Sink takes what the links learn. It is called from many goroutines, and may block.
type Sink interface {
	NodeReplied(model.NodeReply)
	PeerReplied(model.PeerReply)
	// Heard gets each well-formed hello of another supervisor from a node's channel.
	Heard(model.Hello)
	// ChannelChanged says that a hello subscription came up, or that an established one broke.
	ChannelChanged(node model.NodeKey, subscribed bool)
}

// Options configure Links.
type Options struct {
	ID model.SupervisorID
	// TLS, unless nil, is used on every link.
	TLS *tls.Config
	// Locate replaces a host name with its last good address, or leaves it if there is none.
	// It is called before each use of a link to a name, from many goroutines, and must not block.
	Locate func(model.Addr) model.Addr
	Logger *zap.Logger
}

// Links holds a supervisor's outgoing connections.
type Links struct {
	options Options
	sink    Sink
	nodes   map[model.NodeKey]*node
	peers   map[model.Addr]*peer
	running sync.WaitGroup
	crew    crew
	// pace holds a model.Pace.
	pace atomic.Uint32

	accessMutex sync.RWMutex
	nodeAccess  map[string]*access
	noAccess    access
	peerAccess  atomic.Pointer[access]

	// open ends when Close begins, and grace at most closeGrace later.
	open, grace       context.Context
	endOpen, endGrace context.CancelFunc
}

// New returns Links with no connections and no logins yet.
func New(options Options, sink Sink) *Links {
	if options.Locate == nil {
		options.Locate = func(addr model.Addr) model.Addr { return addr }
	}
	if options.Logger == nil {
		options.Logger = zap.NewNop()
	}
	l := &Links{options: options, sink: sink, nodes: map[model.NodeKey]*node{}, peers: map[model.Addr]*peer{}}
	l.crew.running, l.crew.jobs = &l.running, make(chan func())
	l.nodeAccess = map[string]*access{}
	l.peerAccess.Store(&l.noAccess)
	l.open, l.endOpen = context.WithCancel(context.Background())
	l.grace, l.endGrace = context.WithCancel(context.Background())
	return l
}

// SetPace adapts the subscriptions, and the patience with peers, to a large fleet.
func (l *Links) SetPace(pace model.Pace) { l.pace.Store(uint32(pace)) }

func (l *Links) reaches(pace model.Pace) bool { return model.Pace(l.pace.Load()) >= pace }

// WatchNode keeps the node's hello channel subscribed until UnwatchNode.
func (l *Links) WatchNode(key model.NodeKey) {
	if n := l.node(key); !n.watched {
		n.watched = true
		l.running.Go(n.listen)
	}
}

// UnwatchNode closes the node's connections and drops its requests.
func (l *Links) UnwatchNode(key model.NodeKey) {
	if n, known := l.nodes[key]; known {
		delete(l.nodes, key)
		n.close()
	}
}

// UnwatchPeer closes the peer's connection and drops its requests.
func (l *Links) UnwatchPeer(addr model.Addr) {
	if p, known := l.peers[addr]; known {
		delete(l.peers, addr)
		p.stop()
	}
}

// SendToNode starts a request. Its Timeout runs from now.
func (l *Links) SendToNode(request model.NodeRequest) { l.node(request.Node).send(request) }

// SendToPeers queues requests. Those for one peer travel together where they can.
func (l *Links) SendToPeers(requests []model.PeerRequest) {
	for i := range requests {
		l.peer(requests[i].Peer).enqueue(&requests[i])
	}
	for i := range requests {
		l.peers[requests[i].Peer].wake()
	}
}

// Close drops every request, closes every connection and waits for every goroutine.
func (l *Links) Close() {
	if l.open.Err() == nil {
		l.crew.dismiss()
	}
	l.endOpen()
	for key := range l.nodes {
		l.UnwatchNode(key)
	}
	limit := time.AfterFunc(closeGrace, l.endGrace)
	l.running.Wait()
	limit.Stop()
	l.endGrace()
}

func (l *Links) node(key model.NodeKey) *node {
	n, known := l.nodes[key]
	if !known {
		n = newNode(l, key)
		l.nodes[key] = n
	}
	return n
}

func (l *Links) peer(addr model.Addr) *peer {
	p, known := l.peers[addr]
	if !known {
		p = newPeer(l, addr)
		l.peers[addr] = p
		l.running.Go(p.run)
	}
	return p
}
