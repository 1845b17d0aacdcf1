package drill

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/partition"
	"github.com/picket-ha/picket/internal/sleep"
)

const (
	// writeTimeout is short, so that the outage is the group's and not the client's.
	writeTimeout = 250 * time.Millisecond
	askTimeout   = model.MaxHold + time.Second
	retryPause   = 5 * time.Millisecond
)

// connect reaches only the drill's own proxies, and shares the cuts of the server beside it, if any.
func (g *group) connect(beside *partition.Endpoint, addr model.Addr, timeout time.Duration) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: addr.String(), Password: g.password, Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, PoolSize: 2,
		ReadTimeout: timeout, WriteTimeout: timeout,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		Dialer:                   func(context.Context, string, string) (net.Conn, error) { return g.network.Dial(beside, int(addr.Port)) },
	})
}

// writer is an application on one host. Its nth write sets bit n of its key, and is never sent twice.
// After any error it asks that host's supervisor for the primary.
type writer struct {
	group      *group
	key        string
	host       *partition.Endpoint
	supervisor model.Addr

	mu     sync.Mutex
	record record
}

func (g *group) newWriter(key string, host int) *writer {
	return &writer{group: g, key: key, host: g.nodes[host].endpoint, supervisor: g.supervisors[host%len(g.supervisors)].addr()}
}

func (w *writer) run(ctx context.Context) {
	pace := time.NewTicker(time.Second / time.Duration(w.group.plan.Rate))
	defer pace.Stop()
	for sleep.For(ctx, retryPause) {
		if primary, err := w.discover(ctx); err == nil {
			w.writeTo(ctx, primary, pace.C)
		}
	}
}

// open returns a client that the end of ctx interrupts.
func (w *writer) open(ctx context.Context, addr model.Addr, timeout time.Duration) (_ *redis.Client, release func()) {
	client := w.group.connect(w.host, addr, timeout)
	stop := context.AfterFunc(ctx, func() { _ = client.Close() })
	return client, func() { stop(); _ = client.Close() }
}

func (w *writer) discover(ctx context.Context) (model.Addr, error) {
	client, release := w.open(ctx, w.supervisor, askTimeout)
	defer release()
	words, err := client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", groupName).StringSlice()
	if err != nil {
		return model.Addr{}, err
	}
	words = append(words, "", "")
	return model.ParseAddr(words[0], words[1])
}

// writeTo returns at the first error.
func (w *writer) writeTo(ctx context.Context, primary model.Addr, pace <-chan time.Time) {
	client, release := w.open(ctx, primary, writeTimeout)
	defer release()
	for {
		select {
		case <-ctx.Done():
			return
		case <-pace:
		}
		w.mu.Lock()
		number := w.record.send()
		w.mu.Unlock()
		if client.SetBit(ctx, w.key, int64(number), 1).Err() != nil {
			return
		}
		w.mu.Lock()
		w.record.acknowledge(number, primary, time.Now())
		w.mu.Unlock()
	}
}

// lastAck says when a write was last acknowledged, and by whom.
func (w *writer) lastAck() (at time.Time, by model.Addr) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.lastAt, w.record.lastBy
}

// watchGaps forgets the gaps so far, which are the start's and not the fault's.
func (w *writer) watchGaps() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record.longestGap = 0
}
