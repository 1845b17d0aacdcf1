package durabletest

import (
	"fmt"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestOnlyTheLeaderEvicts(t *testing.T) {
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
		testbed.Eventually(t, replica.String()+" to have the leader's keys", func() bool { return replica.Info("db0") == primary.Info("db0") })
		if own, leaders := replica.Info("evicted_keys"), primary.Info("evicted_keys"); own != "0" || leaders == "0" {
			t.Errorf("%s evicted %s keys, and its leader %s", replica, own, leaders)
		}
	}
}
