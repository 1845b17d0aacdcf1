package clustertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/clusteradmin"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

func (c cluster) tool(program string, args ...any) (string, error) {
	words := strings.Fields(fmt.Sprintln(append([]any{"--cluster"}, args...)...))
	cmd := exec.CommandContext(c.t.Context(), testbed.Binary(c.t, program), append(words, "--cluster-yes")...)
	cmd.Env = append(os.Environ(), "TERM=dumb")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestTheStockTools(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"redis-cli", "valkey-cli"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			if program == "valkey-cli" {
				beyondRedis(t)
			}
			c := cluster{testbed.StartClusterNodes(t, complete(testbed.ClusterSpec{Primaries: 3, Replicas: 1})), t}
			run := func(args ...any) {
				t.Helper()
				if output, err := c.tool(program, args...); err != nil || strings.Contains(output, "[ERR]") {
					t.Fatalf("%v: %v\n%s", args, err, output)
				}
				c.Wait()
			}
			create, seed := []any{"create"}, c.Nodes[0].Addr()
			for _, s := range c.Nodes {
				create = append(create, s.Addr())
			}
			run(append(create, "--cluster-replicas 1")...)
			run("check", seed)
			keys, first, second := c.fill(), c.Owner(0), c.Owner(slot.Count/2)

			added, replica := c.Spare(), c.Spare()
			c.Nodes = append(c.Nodes, added)
			run("add-node", added.Addr(), seed)
			keys = append(keys, testbed.KeyIn(3))
			first.Do("SET", testbed.KeyIn(3), testbed.KeyIn(3))
			run("reshard", seed, "--cluster-from", first.NodeID(), "--cluster-to", added.NodeID(), "--cluster-slots 20")
			c.Nodes = append(c.Nodes, replica)
			run("add-node", replica.Addr(), seed, "--cluster-slave --cluster-master-id", added.NodeID())
			if c.Owner(3) != added || replica.Self().Primary != added.NodeID() {
				t.Fatalf("the new shard is not as asked:\n%s", added.NodeTable().Listing())
			}

			// One slot is left half moved, and another with its keys on the importing side alone.
			for _, s := range []slot.Slot{100, 101} {
				moved, stayed := testbed.KeyIn(s)+"moved", testbed.KeyIn(s)+"stayed"
				first.Do("MSET", moved, moved, stayed, stayed)
				open(s, first, second)
				first.Do("MIGRATE", testbed.Host, second.Port, moved, 0, 5000)
				keys = append(keys, moved, stayed)
			}
			first.Do("CLUSTER", "SETSLOT", 101, "STABLE")
			if output, err := c.tool(program, "check", seed); err == nil || !strings.Contains(output, "The following slots are open") {
				t.Fatalf("the open slots went unnoticed:\n%s", output)
			}
			run("fix", seed)
			run("rebalance", seed, "--cluster-weight", string(added.NodeID())+"=0.01")
			gained := slot.SetOf(added.Self().Slots...).Len()
			if gained < 50 || gained > 60 {
				t.Fatalf("a weight of 0.01 in 3.01 came to %d slots", gained)
			}
			run("reshard", seed, "--cluster-from", added.NodeID(), "--cluster-to", first.NodeID(), "--cluster-slots", gained)
			for _, leaving := range []*testbed.Server{replica, added} {
				c.Drop(leaving)
				run("del-node", seed, leaving.NodeID())
			}
			run("check", seed)
			if known := clusterInfo(first, "known_nodes"); known != "6" {
				t.Errorf("%s nodes are known", known)
			}
			c.requireKeys(keys)
		})
	}
}

// count increments a key until ctx ends, and fails if a reply shows that an increment was lost or made up.
func count(ctx context.Context, client *redis.ClusterClient, key string) error {
	for want := int64(1); ctx.Err() == nil; want++ {
		if got, err := client.Incr(context.WithoutCancel(ctx), key).Result(); got != want {
			return fmt.Errorf("%s counted %d, not %d: %w", key, got, want, err)
		}
	}
	return nil
}

func (c cluster) admin() *clusteradmin.Admin {
	admin := clusteradmin.New(clusteradmin.Options{Seed: model.Addr{Host: testbed.Host, Port: uint16(c.Running()[0].Port)}, Patience: testbed.Patience})
	c.t.Cleanup(admin.Close)
	return admin
}

func TestAClientRunsThroughAReshardAndAFailover(t *testing.T) {
	c := start(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1})
	keys, client, admin := c.fill(), c.Client(), c.admin()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var counters errgroup.Group
	for _, s := range []slot.Slot{0, 100} {
		counters.Go(func() error { return count(ctx, client, testbed.KeyIn(s)) })
	}
	for _, to := range []int{1, 2, 0, 1} {
		before := client.Get(t.Context(), testbed.KeyIn(0)).Val()
		testbed.Eventually(t, "the count to rise", func() bool { return client.Get(t.Context(), testbed.KeyIn(0)).Val() != before })
		_, err := admin.Move(t.Context(), slot.SetOf(slot.Range{Last: 150}), c.Nodes[to].Addr())
		must(t, err)
	}
	stop()
	must(t, counters.Wait())

	c.awaitReplicas()
	counted := client.Get(t.Context(), testbed.KeyIn(0)).Val()
	c.Nodes[1].Kill()
	testbed.Retry(t, func() error {
		client.ReloadState(t.Context())
		return client.Set(t.Context(), testbed.KeyIn(1), "later", 0).Err()
	})
	c.awaitOwner(0, c.Nodes[4])
	if now := client.Get(t.Context(), testbed.KeyIn(0)).Val(); now != counted || now == "" {
		t.Errorf("the count went from %s to %s", counted, now)
	}
	c.requireKeys(keys)
}
