package e2e

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// increment counts up until stop is called, and asks for the primary again after each error.
func increment(t *testing.T, d *deployment) (acknowledged *atomic.Int64, stop func()) {
	t.Helper()
	var addrs []string
	for _, s := range d.supervisors {
		addrs = append(addrs, s.Addr())
	}
	acknowledged = new(atomic.Int64)
	var stopping atomic.Bool
	var writers sync.WaitGroup
	for i := range 3 {
		writers.Go(func() {
			finder := redis.NewSentinelClient(&redis.Options{Addr: addrs[i]})
			defer func() { _ = finder.Close() }()
			for !stopping.Load() {
				addr, err := finder.GetMasterAddrByName(t.Context(), d.name).Result()
				if err != nil {
					continue
				}
				client := redis.NewClient(&redis.Options{Addr: addr[0] + ":" + addr[1], MaxRetries: -1, ReadTimeout: testbed.Patience})
				for !stopping.Load() && client.Incr(t.Context(), "counter").Err() == nil {
					acknowledged.Add(1)
				}
				_ = client.Close()
			}
		})
	}
	stop = func() { stopping.Store(true); writers.Wait() }
	t.Cleanup(stop)
	return acknowledged, stop
}

func awaitMore(t *testing.T, count *atomic.Int64) {
	t.Helper()
	target := count.Load() + 50
	testbed.Eventually(t, "more acknowledged writes", func() bool { return count.Load() >= target })
}

func TestSwitchoverLosesAndRepeatsNothing(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey, testbed.PicketNode} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			d := deploy(t, layout{nodeKind: kind, downAfter: 5 * time.Second, priorities: []int{100, 10}})
			acknowledged, stop := increment(t, d)
			awaitMore(t, acknowledged)
			d.supervisors[0].Do("SENTINEL", "FAILOVER", d.name)
			promoted := d.awaitSwitch(d.group)
			wantEqual(t, "the new primary", promoted, d.replicas[1])
			awaitMore(t, acknowledged)
			stop()
			wantEqual(t, "the counter", promoted.Client().Get(t.Context(), "counter").Val(), strconv.FormatInt(acknowledged.Load(), 10))
			d.primary.awaitFollowing(promoted)
			d.replicas[0].awaitFollowing(promoted)
			promoted.write("after", d.primary, d.replicas[0])
			wantEqual(t, "the new primary's full copies", promoted.Info("sync_full"), "0")
		})
	}
}

func TestSwitchoverToAStuckReplicaChangesNothing(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{downAfter: 5 * time.Second, priorities: []int{100}})
	d.replicas[0].Do("CLIENT", "PAUSE", "600000", "WRITE") // It answers, and applies nothing.
	d.primary.write("only here")
	d.supervisors[0].Do("SENTINEL", "FAILOVER", d.name)
	d.supervisors[0].wantError("INPROG", "SENTINEL", "REMOVE", d.name)
	testbed.Eventually(t, "the switchover to fail", func() bool { return strings.Contains(d.supervisors[0].Log(), "did not catch up in time") })
	d.wantNoPromotion()
	d.primary.write("still the primary")
}

func TestIsolatedPrimaryIsPaused(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	for name, downAfter := range map[string]time.Duration{"then replaced": time.Second, "then released": time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deploy(t, layout{
				proxied: true, downAfter: downAfter, supervisorConfig: []string{"gossip-port 0", groupSetting("fence-isolated-master", "yes")},
			})
			pauses := d.primary.calls("client|pause")
			d.network.cut(
				[]*member{d.primary.member, d.supervisors[0].member},
				[]*member{d.replicas[0].member, d.replicas[1].member, d.supervisors[1].member, d.supervisors[2].member})
			testbed.Eventually(t, "a renewed pause", func() bool { return d.primary.calls("client|pause") >= pauses+2 })
			writer := redis.NewClient(&redis.Options{Addr: d.primary.Addr(), MaxRetries: -1, ReadTimeout: testbed.Patience})
			defer func() { _ = writer.Close() }()
			outcome := make(chan error, 1)
			go func() { outcome <- writer.Set(t.Context(), "cut off", "value", 0).Err() }()
			testbed.Eventually(t, "the write to wait", func() bool { return d.primary.Info("blocked_clients") == "1" })

			primary := d.primary
			if downAfter == time.Second {
				primary = d.awaitSwitch(d.group, d.supervisors[1:]...)
			}
			d.network.heal()
			wantEqual(t, "the waiting write's success", <-outcome == nil, primary == d.primary)
			primary.write("healed", d.primary, d.replicas[0], d.replicas[1])
		})
	}
}
