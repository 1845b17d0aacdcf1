package clusteradmin

import (
	"fmt"
	"testing"

	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestShardsWithMajorityDurability(t *testing.T) {
	t.Parallel()
	c := testbed.StartClusterNodes(t, testbed.ClusterSpec{
		Kinds: []testbed.Kind{testbed.PicketNode}, Primaries: 1, Replicas: 2, Config: []string{"durability majority"},
	})
	sh, seed := shell{T: t}, c.Nodes[0]
	awaitMembers := func(count string) {
		t.Helper()
		testbed.Eventually(t, count+" members", func() bool { return seed.Info("durability_members") == count })
	}
	sh.run(2, "use --replicas 2", append([]string{"create"}, addrsOf(c.Nodes...)...)...)
	sh.run(0, "until supervisors", append([]string{"create", "--replicas", "2"}, addrsOf(c.Nodes...)...)...)
	testbed.Start(t, testbed.PicketSupervisor,
		fmt.Sprintf("sentinel monitor-cluster cluster %s %d 1", testbed.Host, seed.Port), "sentinel down-after-milliseconds cluster 2000")
	sh.requireShape(seed, "16384x3")
	keys := fill(seed, slot.Count-1, 3)

	sh.run(2, "only one has durability majority", "add-node", seed.Addr(), c.Spare("durability async").Addr(), "--replica")
	primary, first, second := c.Spare(), c.Spare(), c.Spare()
	sh.run(0, "has no slots", "add-node", seed.Addr(), primary.Addr())
	sh.run(0, "a replica of", "add-node", seed.Addr(), first.Addr(), "--replica-of", primary.Addr())
	sh.run(0, "a replica of", "add-node", seed.Addr(), second.Addr(), "--replica-of", first.Addr())
	sh.run(0, "Moved 16 slots and 3 keys", "rebalance", seed.Addr(), "--weight", seed.Addr()+"=1023")
	sh.requireShape(seed, "16368x3 16x3")

	sh.run(0, "Moved 16 slots and 3 keys", "remove-node", seed.Addr(), primary.Addr())
	sh.requireShape(seed, "16384x5")
	awaitMembers("5")
	sh.run(0, "Removed", "remove-node", seed.Addr(), first.Addr())
	awaitMembers("4")
	second.Kill()
	sh.run(0, "Removed", "remove-node", seed.Addr(), second.Addr())
	awaitMembers("3")
	sh.requireShape(seed, "16384x3")
	requireKeys(t, c, keys)
}
