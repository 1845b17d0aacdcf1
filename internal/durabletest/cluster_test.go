package durabletest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

// cluster has two durable shards and one supervisor. A lone async primary is the third voter.
type cluster struct {
	*group
	bed            *testbed.Cluster
	source, target shard
}

// shard is a group's members.
type shard []*testbed.Server

// moving is a slot that starts in the source.
const moving slot.Slot = 1

func deployCluster(t *testing.T, config ...string) *cluster {
	t.Helper()
	c := &cluster{
		group: &group{TB: t, config: append(config, majority)},
		bed:   testbed.StartClusterNodes(t, testbed.ClusterSpec{Kinds: []testbed.Kind{testbed.PicketNode}, NodeTimeout: 10 * time.Second}),
	}
	c.source, c.target = c.startShard(), c.startShard()
	primaries := shard{c.source[0], c.target[0], c.bed.Spare()}
	c.bed.Nodes = slices.Concat(primaries, c.source[1:], c.target[1:])
	for i, node := range c.bed.Nodes {
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
	}
	for i, node := range c.bed.Nodes {
		node.Meet(c.bed.Nodes[:i]...)
	}
	for i, primary := range primaries {
		primary.Do("CLUSTER", "ADDSLOTSRANGE", i*slot.Count/len(primaries), (i+1)*slot.Count/len(primaries)-1)
	}
	for _, members := range []shard{c.source, c.target} {
		for _, node := range members[1:] {
			node.Replicate(members[0])
		}
	}
	c.bed.Wait()
	c.supervisors = shard{testbed.Start(t, testbed.PicketSupervisor,
		fmt.Sprintf("sentinel monitor-cluster %s %s %d 1", groupName, testbed.Host, primaries[2].Port),
		"sentinel down-after-milliseconds "+groupName+" 3000",
		"sentinel crash-down-after-milliseconds "+groupName+" 100",
		"sentinel failover-timeout "+groupName+" 5000")}
	c.awaitWhole(c.source)
	c.awaitWhole(c.target)
	return c
}

func (c *cluster) startShard() (members shard) {
	for range 3 {
		members = append(members, c.bed.Spare(c.config...))
	}
	return members
}

// leader waits for a member that leads its group, serves, and is its shard's primary.
func (c *cluster) leader(of shard) (leader *testbed.Server) {
	c.Helper()
	testbed.Eventually(c, fmt.Sprint("a leader among ", of), func() bool {
		return slices.ContainsFunc(of, func(node *testbed.Server) bool {
			leader = node
			return node.Running() && node.Info("durability_members") == "3" && node.Self().Flags.Has(nodetable.Primary)
		})
	})
	return leader
}

// awaitWhole waits until a shard could lose its leader.
func (c *cluster) awaitWhole(members shard) {
	c.Helper()
	testbed.Retry(c, func() error {
		leader := c.leader(members)
		name := fmt.Sprintf("%s-%.8s", groupName, leader.Client().Do(c.Context(), "CLUSTER", "MYSHARDID").Val())
		for _, node := range members {
			if node != leader && (!follows(node, leader) || !c.membership(node).Intact) {
				return fmt.Errorf("%s is not in step with %s", node, leader)
			}
		}
		if view := c.supervisors[0].Client().Do(c.Context(), "SENTINEL", "REPLICAS", name).String(); strings.Count(view, " flags slave ") != 2 {
			return fmt.Errorf("the supervisor says %s", view)
		}
		return nil
	})
}

// failOver kills a shard's leader, and starts it again once it has a successor.
func (c *cluster) failOver(members shard) {
	c.Helper()
	old := c.leader(members)
	old.Kill()
	c.rejoin(old, members)
}

func (c *cluster) rejoin(killed *testbed.Server, members shard) {
	c.Helper()
	c.leader(members)
	killed.Start()
	c.awaitWhole(members)
	c.bed.Wait()
}

func key(name string) string { return testbed.KeyIn(moving) + name }

// open starts to move the slot.
func (c *cluster) open(from, to shard) {
	c.Helper()
	source, target := c.leader(from), c.leader(to)
	target.Do("CLUSTER", "SETSLOT", int(moving), "IMPORTING", string(source.NodeID()))
	source.Do("CLUSTER", "SETSLOT", int(moving), "MIGRATING", string(target.NodeID()))
}

func migration(port int, timeout time.Duration, name string) []any {
	return []any{"MIGRATE", testbed.Host, port, key(name), 0, timeout.Milliseconds(), "REPLACE"}
}

func (c *cluster) migrate(name string) {
	c.Helper()
	c.leader(c.source).Do(migration(c.leader(c.target).Port, testbed.Patience, name)...)
}

// finish ends a move whose keys have all gone.
func (c *cluster) finish(from, to shard) {
	c.Helper()
	source, target := c.leader(from), c.leader(to)
	for _, node := range (shard{target, source}) {
		node.Do("CLUSTER", "SETSLOT", int(moving), "NODE", string(target.NodeID()))
	}
	testbed.Eventually(c, "the target to claim the slot", func() bool { return slot.SetOf(target.Self().Slots...).Has(moving) })
}

// get returns a key's value on a shard's leader, or the code of the error.
func (c *cluster) get(on shard, name string) string {
	c.Helper()
	pipeline := c.leader(on).Client().Pipeline()
	pipeline.Do(c.Context(), "ASKING")
	read := pipeline.Get(c.Context(), key(name))
	if _, err := pipeline.Exec(c.Context()); err != nil {
		code, _, _ := strings.Cut(err.Error(), " ")
		return code
	}
	return read.Val()
}

// awaitAnswers waits out what a new leader refuses at first, and then wants one answer from each shard.
func (c *cluster) awaitAnswers(name, fromSource, fromTarget string) {
	c.Helper()
	var got [2]string
	testbed.Retry(c, func() error {
		got = [2]string{c.get(c.source, name), c.get(c.target, name)}
		if slices.ContainsFunc(got[:], func(code string) bool { return code == "TRYAGAIN" || code == "CLUSTERDOWN" || code == "NOREPLICAS" }) {
			return fmt.Errorf("for %s the shards answer %q", name, got)
		}
		return nil
	})
	if want := [2]string{fromSource, fromTarget}; got != want {
		c.Fatalf("for %s the source and the target answer %q, want %q", name, got, want)
	}
}
