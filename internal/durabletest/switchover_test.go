package durabletest

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/testbed"
)

// writer increments a key of its own. After a refusal it looks for the primary
// again; any other failure would leave an outcome unknown, and ends it.
type writer struct {
	key          string
	supervisor   *redis.Client
	options      redis.Options
	acknowledged atomic.Int64
}

func (w *writer) run(ctx context.Context, stop *atomic.Bool) error {
	for !stop.Load() {
		addr, err := w.supervisor.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", groupName).StringSlice()
		if err != nil {
			return err
		}
		options := w.options
		options.Addr = net.JoinHostPort(addr[0], addr[1])
		client := redis.NewClient(&options)
		err = w.increment(ctx, client, stop)
		if _ = client.Close(); err != nil && !redis.IsReadOnlyError(err) {
			return fmt.Errorf("%s at %s: %w", w.key, options.Addr, err)
		}
	}
	return nil
}

func (w *writer) increment(ctx context.Context, client *redis.Client, stop *atomic.Bool) error {
	for !stop.Load() {
		count, err := client.Incr(ctx, w.key).Result()
		if err != nil {
			return err
		}
		if want := w.acknowledged.Add(1); count != want {
			return fmt.Errorf("increment %d returned %d", want, count)
		}
	}
	return nil
}

// underWrites runs steps while clients write, and requires each write to be applied once or refused.
func (g *group) underWrites(steps ...func()) {
	g.Helper()
	var stop atomic.Bool
	running, ctx := errgroup.WithContext(g.Context())
	defer func() { stop.Store(true); _ = running.Wait() }()
	writers := make([]*writer, 4)
	for i := range writers {
		w := &writer{key: "writer" + strconv.Itoa(i), supervisor: g.supervisors[i%len(g.supervisors)].Client(), options: *g.nodes[0].Options()}
		writers[i] = w
		running.Go(func() error { return w.run(ctx, &stop) })
	}
	for _, step := range append(steps, func() {}) {
		for _, w := range writers {
			enough := w.acknowledged.Load() + 10
			testbed.Eventually(g, "more writes", func() bool { return w.acknowledged.Load() >= enough || ctx.Err() != nil })
		}
		if ctx.Err() == nil {
			step()
		}
	}
	stop.Store(true)
	g.must(running.Wait())
	for _, w := range writers {
		if count, _ := g.named().Do("GET", w.key).Int64(); count != w.acknowledged.Load() {
			g.Fatalf("%s is %d after %d acknowledged increments", w.key, count, w.acknowledged.Load())
		}
	}
}

func TestSentinelFailoverUnderWrites(t *testing.T) {
	t.Parallel()
	g := startNodes(t, 3, majority)
	g.supervise(3)
	g.settle(3)
	handOver := func(supervisor *testbed.Server) func() {
		return func() {
			old, _ := g.settle(3)
			idle := g.dial(old).send("PING").expect("+PONG")
			testbed.Eventually(t, "the last failover to end", func() bool {
				err := supervisor.Client().Do(t.Context(), "SENTINEL", "FAILOVER", groupName).Err()
				g.require(err == nil || strings.HasPrefix(err.Error(), "INPROG"), fmt.Sprint(err))
				return err == nil
			})
			testbed.Eventually(t, "another primary", func() bool { return g.named() != old })
			idle.expectClosed()
		}
	}
	g.underWrites(handOver(g.supervisors[0]), handOver(g.supervisors[1]), handOver(g.supervisors[2]))
}

// The old primary is soon a replica in good order, which would answer.
func TestAConnectionToTheOldPrimaryReadsNothing(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	old, _ := g.settle(3)
	reader := g.dial(old).send("GET count").expect("$1 1")
	g.supervisors[0].Do("SENTINEL", "FAILOVER", groupName)
	testbed.Eventually(t, "the old primary to follow", func() bool { return old.Info("master_link_status") == "up" })
	if reader.silent() { // Otherwise its grace is over.
		g.must(reader.conn.SetReadDeadline(time.Now().Add(testbed.Patience)))
		line, _ := reader.send("GET count").reader.ReadString('\n')
		g.require(line == "" || strings.HasPrefix(line, "-MASTERDOWN"), "the old primary answered "+line)
	}
	reader.expectClosed()
}

func TestRollingRestart(t *testing.T) {
	t.Parallel()
	g := deploy(t, "appendonly yes")
	old, replicas := g.settle(3)
	restart := func(node *testbed.Server) func() {
		return func() {
			g.require(node.Terminate() == 0, "the stop was not clean")
			node.Start()
			g.settle(3)
		}
	}
	switchover := func() {
		g.wantPicket(0, "the primary is now", "switchover")
		g.settle(3)
	}
	g.underWrites(restart(replicas[0]), restart(replicas[1]), switchover, restart(old))
	g.write()
}
