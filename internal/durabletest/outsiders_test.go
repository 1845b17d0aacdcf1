package durabletest

import (
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestOnlyAnElectionMovesThePrimary(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	primary, replicas := g.settle(3)
	for _, node := range []*testbed.Server{primary, replicas[0]} {
		for _, command := range [][]any{{"REPLICAOF", testbed.Host, replicas[1].Port}, {"SLAVEOF", "NO", "ONE"}, {"FAILOVER"}} {
			g.wantRefusal(node, "use picket switchover, or SENTINEL FAILOVER", command...)
		}
	}

	g.supervisors[0].Kill() // Sentinel must be a majority by itself.
	sentinel := testbed.Start(t, testbed.RedisSentinel, g.supervisorConfig(1)...)
	testbed.Retry(t, func() error { return sentinel.Client().Do(t.Context(), "SENTINEL", "FAILOVER", groupName).Err() })
	g.awaitLog(sentinel, "-failover-abort-slave-timeout")
	g.require(strings.Contains(sentinel.Log(), "+failover-state-wait-promotion"), "Sentinel never tried a promotion")
	sentinel.Kill()
	for _, replica := range replicas {
		g.awaitLink(replica, primary)
	}
	g.require(primary.Do("INCR", "count").Val() == int64(2), "the primary does not serve as before")
}

func TestRedisFollowsAndIsNoMember(t *testing.T) {
	t.Parallel()
	g := startNodes(t, 3, majority, synced)
	// The lowest priority wins among ordinary replicas. It is not in g.nodes, so being named fails the test.
	stock := testbed.Start(t, testbed.Redis, g.nodes[0].ReplicaOf(), "replica-priority 1")
	g.awaitLink(stock, g.nodes[0])
	g.supervise(1)
	old, replicas := g.settle(3)
	g.write()
	g.awaitData(stock)
	g.wantPicket(2, "NOGOODSLAVE", "switchover", "--to", stock.Addr())

	g.freeze(replicas...)
	write := g.dial(old).send("INCR count")
	g.written++
	g.awaitData(stock)
	g.require(write.silent(), "Redis's copy counted towards a commit")
	for _, replica := range replicas {
		replica.Thaw()
	}
	write.expect(":2")

	old.Kill()
	primary, _ := g.settle(3)
	g.write()
	g.awaitLink(stock, primary)
	g.awaitData(stock)
	g.require(!strings.Contains(stock.Log(), "MASTER MODE enabled"), "Redis was promoted")
}
