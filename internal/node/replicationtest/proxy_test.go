package replicationtest

import (
	"context"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// proxy stands between a replica and its primary.
type proxy struct {
	port int
	// spent counts the links that were cut because they had used their allowance.
	spent atomic.Int64

	mu sync.Mutex
	// allowance says how many of the primary's bytes a new link carries.
	allowance func() int64
	links     context.Context
	cutLinks  context.CancelFunc
}

func unlimited() int64 { return math.MaxInt64 }

func nothing() int64 { return 0 }

func newProxy(t *testing.T, primary *node) *proxy {
	t.Helper()
	p := &proxy{port: testbed.Port(t), cutLinks: func() {}}
	p.cut(unlimited)
	listener, err := net.Listen("tcp", testbed.Addr(p.port))
	must(t, err)
	var workers sync.WaitGroup
	workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() { p.carry(conn, primary.Addr()) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut(nothing)
		workers.Wait()
	})
	return p
}

// cut ends the present links, and sets the allowance of later ones.
func (p *proxy) cut(allowance func() int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutLinks()
	p.allowance = allowance
	p.links, p.cutLinks = context.WithCancel(context.Background())
}

// cutAgainAfter ends the present links, and returns once a new one has been cut after this many bytes.
func (p *proxy) cutAgainAfter(t *testing.T, bytes int64) {
	t.Helper()
	before := p.spent.Load()
	p.cut(func() int64 {
		if p.spent.Load() > before {
			return unlimited()
		}
		return bytes
	})
	testbed.Eventually(t, "a link to be cut", func() bool { return p.spent.Load() > before })
}

func (p *proxy) carry(replica net.Conn, addr string) {
	defer func() { _ = replica.Close() }()
	p.mu.Lock()
	links, allowance := p.links, p.allowance()
	p.mu.Unlock()
	if allowance == 0 {
		return
	}
	primary, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = primary.Close(), replica.Close() }
	defer context.AfterFunc(links, hangUp)()
	var upward sync.WaitGroup
	upward.Go(func() {
		_, _ = io.Copy(primary, replica)
		hangUp()
	})
	if _, err := io.CopyN(replica, primary, allowance); err == nil {
		p.spent.Add(1)
	}
	hangUp()
	upward.Wait()
}

// startProxied starts a replica that reaches this node through a proxy.
func (n *node) startProxied(kind testbed.Kind, config ...string) (*node, *proxy) {
	n.t.Helper()
	link, replica := newProxy(n.t, n), start(n.t, kind, config...)
	replica.follow(link.port)
	replica.await("master_link_status", "up")
	return replica, link
}
