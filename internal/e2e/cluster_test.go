package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestShardKeepsItsNameThroughFailovers(t *testing.T) {
	overClusters(t, func(t *testing.T, kinds []testbed.Kind) {
		c := watchCluster(t, testbed.ClusterSpec{Kinds: kinds, Primaries: 3, Replicas: 1})
		names, seed, second, third := c.awaitAgreement(), c.Nodes[0], c.Nodes[1], c.Nodes[2]

		key := c.write(second)
		c.supervisors[0].Do("SENTINEL", "FAILOVER", names[second.Port])
		c.awaitSwitch(names[second.Port], second, key)
		c.supervisors[0].events.await("+failover-end master " + names[second.Port])
		c.Wait()

		key = c.write(third)
		c.ReplicasOf(third)[0].Do("CLUSTER", "FAILOVER")
		c.awaitSwitch(names[third.Port], third, key)
		wantEqual(t, "the promotions by supervisors", c.count("+promoted-slave"), 1)
		c.Wait()

		key = c.write(seed)
		seed.Kill()
		heir := c.awaitSwitch(names[seed.Port], seed, key)
		wantEqual(t, "the promotions by supervisors", c.count("+promoted-slave"), 2)

		c.supervisors[0].Do("SENTINEL", "SET", clusterName, "quorum", 3)
		c.supervisors[0].wantError("name its cluster, shop", "SENTINEL", "SET", names[seed.Port], "quorum", 1)
		c.supervisors[0].Kill()
		c.supervisors[0].start()
		after := c.awaitAgreement()
		wantEqual(t, "the names", fmt.Sprint(slices.Sorted(maps.Values(after))), fmt.Sprint(slices.Sorted(maps.Values(names))))
		for _, name := range names {
			wantEqual(t, "the quorum of "+name, c.supervisors[0].status(&group{name: name})["quorum"], "3")
		}

		seed.Start()
		c.Wait()
		c.addSupervisor()
		wantEqual(t, "the name that a newcomer gives", c.awaitAgreement()[heir.Port], names[seed.Port])
		for _, node := range c.Nodes {
			if stats := node.Client().Info(t.Context(), "commandstats").Val(); strings.Contains(stats, "slaveof") {
				t.Errorf("%s was sent SLAVEOF:\n%s", node, stats)
			}
		}
		c.supervisors[3].Do("SENTINEL", "REMOVE", clusterName)
		left, err := c.shards(c.supervisors[3])
		must(t, err)
		wantEqual(t, "the shards of a removed cluster", len(left), 0)
	})
}

func TestShardsFollowAReshard(t *testing.T) {
	overClusters(t, func(t *testing.T, kinds []testbed.Kind) {
		c := watchCluster(t, testbed.ClusterSpec{Kinds: kinds, Primaries: 2, Replicas: 1, NodeTimeout: testbed.DefaultNodeTimeout})
		names, first, newcomer, mover := c.awaitAgreement(), c.Nodes[0], c.Spare(), c.Nodes[3]
		c.Join(newcomer, nil)
		var name string
		c.moveSlot(slot.Slot(0), first, newcomer, func() { name = c.awaitAgreement()[newcomer.Port] })
		c.Wait()
		mover.Replicate(newcomer)
		c.Wait()
		wantEqual(t, "the new shard's name", c.awaitAgreement()[newcomer.Port], name)

		c.moveSlot(slot.Slot(0), newcomer, first, func() {})
		mover.Replicate(c.Nodes[1])
		newcomer.Replicate(first)
		for _, s := range c.supervisors {
			s.events.await("-monitor master " + name)
		}
		c.Wait()
		c.awaitAgreement()

		c.Drop(newcomer)
		for _, node := range c.Nodes {
			node.Do("CLUSTER", "FORGET", string(newcomer.NodeID()))
		}
		newcomer.Do("CLUSTER", "RESET", "SOFT")
		wantEqual(t, "the shards", fmt.Sprint(c.awaitAgreement()), fmt.Sprint(names))
		wantEqual(t, "the switches", c.count("+switch-master"), 0)
	})
}

func TestTwoShardsFailTogetherWhileAVoterIsAway(t *testing.T) {
	overClusters(t, func(t *testing.T, kinds []testbed.Kind) {
		c := watchCluster(t, testbed.ClusterSpec{Kinds: kinds, Primaries: 5, Replicas: 1})
		names, dead, voter := c.awaitAgreement(), c.Nodes[:2], c.Nodes[2]
		keys := []string{c.write(dead[0]), c.write(dead[1])}
		for _, s := range c.supervisors {
			s.Do("SENTINEL", "SET", clusterName, "down-after-milliseconds", testbed.Patience.Milliseconds())
		}
		voter.Freeze()
		dead[0].Kill()
		dead[1].Kill()
		c.await("-failover-abort-no-good-slave")
		wantEqual(t, "the elections forced without a majority", c.count("+selected-slave"), 0)
		voter.Thaw()
		for i, old := range dead {
			c.awaitSwitch(names[old.Port], old, keys[i])
		}
		wantEqual(t, "the elections forced", c.count("+selected-slave"), 2)
	})
}

func TestReplicaTakesOverFromAShardThatRestartsEmpty(t *testing.T) {
	overClusters(t, func(t *testing.T, kinds []testbed.Kind) {
		c := watchCluster(t, testbed.ClusterSpec{Kinds: kinds, Primaries: 3, Replicas: 1}, "sentinel crash-down-after-milliseconds shop 60000")
		names, primary := c.awaitAgreement(), c.Nodes[0]
		primary.Do("CONFIG", "SET", "repl-diskless-sync-delay", 5)
		primary.Do("CONFIG", "REWRITE")
		key := c.write(primary)
		testbed.Eventually(t, "the supervisors to see the key", func() bool {
			return !slices.ContainsFunc(c.supervisors, func(s *supervisor) bool {
				return strings.Count(fmt.Sprint(s.Do("SENTINEL", "INFO-CACHE", names[primary.Port]).Val()), "db0:keys=1") < 2
			})
		})
		primary.Kill()
		primary.Start()
		c.awaitSwitch(names[primary.Port], primary, key)
	})
}

func TestShardWaitsForAVoterThatRestarts(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	// Redis pays most for a lost election. The voter is not replaced, as it is back before there is a majority.
	c := watchCluster(t, testbed.ClusterSpec{Kinds: []testbed.Kind{testbed.Redis}, Primaries: 3, Replicas: 1})
	names, dead, voter := c.awaitAgreement(), c.Nodes[0], c.Nodes[1]
	key := c.write(dead)
	voter.Kill()
	dead.Kill()
	c.await("+odown master " + names[dead.Port])
	voter.Start()
	c.awaitSwitch(names[dead.Port], dead, key)
	wantEqual(t, "the elections forced", c.count("+selected-slave"), 1)
}

func TestClusterLoginReachesEveryShard(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	c := watchCluster(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1})
	names, primary := c.awaitAgreement(), c.Nodes[1]
	key := c.write(primary)
	for _, node := range c.Nodes {
		node.Do("ACL", "SETUSER", "picket", "on", ">secret", "&__sentinel__:hello", "+multi", "+exec", "+ping", "+info", "+subscribe", "+publish",
			"+client|setname", "+script|kill", "+cluster|nodes", "+cluster|info", "+cluster|myshardid", "+cluster|failover", "+config|get")
		node.Do("CONFIG", "SET", "requirepass", "other", "masterauth", "other")
		node.UsePassword("other")
		node.Do("CLIENT", "KILL", "TYPE", "normal")
	}
	for _, s := range c.supervisors {
		s.Do("SENTINEL", "SET", clusterName, "auth-user", "picket", "auth-pass", "secret")
	}
	primary.Kill()
	c.awaitSwitch(names[primary.Port], primary, key)
}

func TestSeedThatIsNoClusterNodeIsReported(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	seed := testbed.Start(t, testbed.Redis)
	c := &watchedCluster{t: t, config: []string{fmt.Sprintf("sentinel monitor-cluster shop %s %d 1", testbed.Host, seed.Port)}}
	c.addSupervisor()
	c.supervisors[0].awaitLog("the cluster's seed " + seed.Addr() + " does not list its nodes: ERR This instance has cluster support disabled")
}

func TestReplicaWithAnotherShardsKeysIsNotForced(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	c := watchCluster(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1, Config: []string{"cluster-allow-replica-migration no"}})
	names, primary, mover := c.awaitAgreement(), c.Nodes[0], c.Nodes[4]
	c.write(primary)
	c.write(c.Nodes[1])
	c.Nodes[3].Kill()
	primary.Do("CONFIG", "SET", "repl-diskless-sync-delay", 600)
	mover.Replicate(primary)
	for _, s := range c.supervisors {
		s.events.await(fmt.Sprintf("+slave slave %s %s %d @ %s", mover.Addr(), testbed.Host, mover.Port, names[primary.Port]))
	}
	primary.Kill()
	c.await("-failover-abort-no-good-slave")
	wantEqual(t, "the elections forced", c.count("+selected-slave"), 0)
}

func TestClusterThatFailsOverByItselfIsFollowed(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	c := watchCluster(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1, NodeTimeout: testbed.DefaultNodeTimeout},
		"sentinel down-after-milliseconds shop 60000", "sentinel crash-down-after-milliseconds shop 60000")
	names, primary := c.awaitAgreement(), c.Nodes[0]
	key := c.write(primary)
	primary.Kill()
	c.awaitSwitch(names[primary.Port], primary, key)
	wantEqual(t, "the supervisors' elections", c.count("+try-failover"), 0)
}
