package durabletest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func keysOf(node *testbed.Server) string {
	keys, _ := node.Do("KEYS", "*").StringSlice()
	slices.Sort(keys)
	return fmt.Sprint(keys)
}

func TestOnlyTheLeaderEvictsAndAFullOneHandsOver(t *testing.T) {
	t.Parallel()
	g := deploy(t, "maxmemory-policy volatile-lru", "replica-ignore-maxmemory no")
	primary, replicas := g.settle(3)
	for _, replica := range replicas {
		replica.Do("CONFIG", "SET", "maxmemory", 1)
	}
	primary.Do("CONFIG", "SET", "maxmemory", "1mb")
	for i := range 20 {
		primary.Do("SET", fmt.Sprint("k", i), make([]byte, 100_000), "EX", 1000)
	}
	g.write()
	for _, replica := range replicas {
		testbed.Eventually(t, replica.String()+" to have the leader's keys", func() bool { return keysOf(replica) == keysOf(primary) })
		if own, leaders := replica.Info("evicted_keys"), primary.Info("evicted_keys"); own != "0" || leaders == "0" {
			t.Errorf("%s evicted %s keys, and its leader %s", replica, own, leaders)
		}
	}

	for _, replica := range replicas {
		replica.Do("CONFIG", "SET", "maxmemory", 0)
	}
	primary.Do("CONFIG", "SET", "maxmemory-policy", "noeviction", "maxmemory", 1)
	g.wantRefusal(primary, "OOM", "INCR", "count")
	kept := keysOf(primary)
	g.require(primary.Do("GET", "count").Val() == fmt.Sprint(g.written), "a full leader does not serve reads")
	testbed.Retry(t, func() error {
		return g.supervisors[0].Client().Do(t.Context(), "SENTINEL", "FAILOVER", groupName).Err()
	})
	testbed.Eventually(t, "a successor", func() bool { return g.named() != primary })
	successor, _ := g.settle(3)
	g.write()
	g.awaitData(primary)
	for _, node := range []*testbed.Server{successor, primary} {
		if has := keysOf(node); has != kept {
			t.Errorf("after the switchover %s has %s, want %s", node, has, kept)
		}
	}
}
