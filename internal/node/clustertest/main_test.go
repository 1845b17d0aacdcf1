package clustertest

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

var subjectFlag = flag.String("node", string(testbed.PicketNode), "the kind of node to test")

func subject() testbed.Kind { return testbed.Kind(*subjectFlag) }

func TestMain(m *testing.M) {
	logging.Disable() // Broken connections are the subject here, not news.
	// The tests mostly wait for timers, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "10")
	m.Run()
}

func beyondRedis(t *testing.T) {
	if subject() != testbed.PicketNode {
		t.Skip("only Picket promises this")
	}
}

// patientTimeout is for tests in which no node may be taken for failed.
const patientTimeout = 10 * time.Second

type cluster struct {
	*testbed.Cluster
	t *testing.T
}

// start makes the test parallel, and starts a cluster for it.
func start(t *testing.T, spec testbed.ClusterSpec) cluster {
	t.Helper()
	t.Parallel()
	return cluster{testbed.StartCluster(t, complete(spec)), t}
}

func complete(spec testbed.ClusterSpec) testbed.ClusterSpec {
	if spec.Kinds == nil {
		spec.Kinds = []testbed.Kind{subject()}
	}
	spec.Config = append(spec.Config, "enable-debug-command yes")
	return spec
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill writes keys all over the slots, each with its own name as its value, and waits for the replicas to have them.
func (c cluster) fill() (keys []string) {
	c.t.Helper()
	client := c.Client()
	for i := range 100 {
		keys = append(keys, fmt.Sprint("key:", i))
		must(c.t, client.Set(c.t.Context(), keys[i], keys[i], 0).Err())
	}
	c.awaitReplicas()
	return keys
}

func (c cluster) awaitReplicas() {
	c.t.Helper()
	for _, primary := range c.Running() {
		offset, _ := strconv.Atoi(primary.Info("master_repl_offset"))
		for _, replica := range c.ReplicasOf(primary) {
			testbed.Eventually(c.t, "a replica to catch up", func() bool {
				reached, _ := strconv.Atoi(replica.Info("slave_repl_offset"))
				return reached >= offset && replica.Info("master_link_status") == "up"
			})
		}
	}
}

func (c cluster) requireKeys(keys []string) {
	c.t.Helper()
	client := c.Client()
	for _, key := range keys {
		if value, err := client.Get(c.t.Context(), key).Result(); value != key {
			c.t.Fatalf("%s holds %q (%v)", key, value, err)
		}
	}
}

// awaitOwner waits until a node owns a slot, and the cluster has settled on that.
func (c cluster) awaitOwner(of slot.Slot, owner *testbed.Server) {
	c.t.Helper()
	testbed.Eventually(c.t, fmt.Sprintf("%s to own slot %d", owner, of), func() bool { return slot.SetOf(owner.Self().Slots...).Has(of) })
	c.Wait()
}

// open marks a slot on both ends of a move.
func open(s slot.Slot, source, target *testbed.Server) {
	target.Do("CLUSTER", "SETSLOT", int(s), "IMPORTING", string(source.NodeID()))
	source.Do("CLUSTER", "SETSLOT", int(s), "MIGRATING", string(target.NodeID()))
}

func assign(s slot.Slot, owner *testbed.Server, on ...*testbed.Server) {
	for _, node := range on {
		node.Do("CLUSTER", "SETSLOT", int(s), "NODE", string(owner.NodeID()))
	}
}

// listed returns one node's line for another, or the zero value.
func listed(by *testbed.Server, id nodetable.ID) nodetable.Entry {
	entries := by.NodeTable().Entries
	if i := slices.IndexFunc(entries, func(e nodetable.Entry) bool { return e.ID == id }); i >= 0 {
		return entries[i]
	}
	return nodetable.Entry{}
}

// clusterInfo returns one field of CLUSTER INFO, or "".
func clusterInfo(s *testbed.Server, field string) string {
	text, _ := s.Do("CLUSTER", "INFO").Text()
	_, rest, _ := strings.Cut("\n"+text, "\ncluster_"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}
