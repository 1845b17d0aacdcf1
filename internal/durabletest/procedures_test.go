package durabletest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestTurningItOnAndOff(t *testing.T) {
	t.Parallel()
	g := startNodes(t, 3, synced)
	g.supervise(1)
	g.write()
	set := func(mode string, nodes ...*testbed.Server) {
		for _, node := range nodes {
			node.Do("CONFIG", "SET", "durability", mode)
		}
		for _, node := range nodes {
			node.Do("CONFIG", "REWRITE")
		}
	}
	set("majority", g.nodes[1], g.nodes[2], g.nodes[0])
	g.settle(3)
	g.awaitStatus(0, "majority (committed members: 3)")
	g.write()
	g.nodes[0].Restart()
	primary, replicas := g.settle(3)
	g.write()

	g.wantRefusal(primary, "set durability async on them first", "CONFIG", "SET", "durability", "async")
	set("async", replicas...)
	set("async", primary)
	g.write()
	g.awaitStatus(0, "durability async")
	for _, node := range g.nodes {
		g.awaitData(node)
		_, err := os.Stat(filepath.Join(node.Dir, memberFile))
		g.require(os.IsNotExist(err), "the member file is still there")
	}
	replicas[0].Restart()
	g.awaitLink(replicas[0], primary)
	g.require(replicas[0].Info("durability") == "async", "the mode was not saved")
	primary.Kill()
	g.write() // By an ordinary failover.
}

func TestReplacingADeadMember(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	primary, replicas := g.settle(3)

	t.Log("at the same address")
	dead := g.membership(replicas[0]).Node
	replicas[0].Kill()
	g.write()
	g.wipe(replicas[0])
	replicas[0].Start()
	g.settle(3)
	g.require(!g.membership(primary).Ledger.Has(dead), "the old ID is still a member")

	t.Log("at a new address")
	replicas[1].Kill()
	g.wantPicket(2, "start the replacement first", "member", "remove", replicas[1].Addr())
	g.addNode(primary)
	g.settle(4)
	g.wantPicket(0, "committed members: 3", "member", "remove", replicas[1].Addr())
	g.settle(3)

	t.Log("the primary, whose replacements are now a majority")
	primary.Kill()
	g.write()
	g.wipe(primary)
	g.configure(primary, g.named().ReplicaOf())
	primary.Start()
	g.settle(3)
	g.write()
}

func TestGrowingAndShrinking(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	primary, replicas := g.settle(3)
	g.addNode(primary)
	g.addNode(primary)
	g.settle(5)
	g.write()
	g.wantPicket(2, "stop it first", "member", "remove", replicas[0].Addr())

	replicas[0].Kill()
	primary.Kill()
	g.write()

	g.wantPicket(0, "committed members: 4", "member", "remove", replicas[0].Addr())
	g.wantPicket(0, "committed members: 3", "member", "remove", primary.Addr())
	primary, _ = g.settle(3)
	primary.Kill() // Two of the former five are now a majority.
	g.write()
}

func TestStoppingAndStartingEverything(t *testing.T) {
	t.Parallel()
	g := deploy(t, "save 3600 1")
	for _, s := range slices.Concat(g.supervisors, g.nodes) {
		g.require(s.Terminate() == 0, "the stop was not clean")
	}
	for _, s := range slices.Concat(g.nodes, g.supervisors) {
		s.Start()
	}
	g.settle(3)
	g.write()
}

func TestThePrimaryRefillsACrashedMajority(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	_, replicas := g.settle(3)
	replicas[0].Kill()
	replicas[1].Restart()
	replicas[0].Start()
	g.settle(3)
	g.write()
}

func TestNoSafePromotion(t *testing.T) {
	t.Parallel()
	g := deploy(t, "appendonly yes")
	primary, replicas := g.settle(3)
	g.awaitData(replicas[1])
	g.freeze(primary) // Or the restarted replica would catch up with it.
	replicas[0].Restart()
	primary.Kill()

	missing := []string{
		"a safe promotion takes 2 intact members of 3", primary.Addr() + " does not answer",
		replicas[0].Addr() + " has restarted and may lack writes", "picket switchover --accept-data-loss",
	}
	for _, text := range missing {
		g.awaitLog(g.supervisors[0], text)
	}
	g.awaitStatus(2, missing...)
	g.wantPicket(2, missing[0], "switchover")
	g.require(!strings.Contains(g.supervisors[0].Log(), "+promoted-slave slave"), "a node was promoted")

	g.wantPicket(0, "the primary is now", "switchover", "--accept-data-loss")
	g.settle(2)
	g.write()
	primary.Start()
	g.settle(3)
	g.awaitData(primary)
}
