package clustertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

// The arguments of DEBUG DROP-CLUSTER-PACKET-FILTER.
const dropNothing, dropAll, dropUpdates = -1, -2, 7

func drop(s *testbed.Server, packets int) { s.Do("DEBUG", "DROP-CLUSTER-PACKET-FILTER", packets) }

// requireFullMaps checks that each node's CLUSTER SLOTS and SHARDS give every slot to a live primary.
func (c cluster) requireFullMaps() {
	c.t.Helper()
	live := map[string]bool{}
	for _, s := range c.Running() {
		live[string(s.NodeID())] = s.Self().Flags.Has(nodetable.Primary)
	}
	for _, s := range c.Running() {
		var bySlots, byShards int64
		ranges, err := s.Client().ClusterSlots(c.t.Context()).Result() //nolint:staticcheck // Most clients still use it.
		must(c.t, err)
		for _, r := range ranges {
			if live[r.Nodes[0].ID] {
				bySlots += int64(r.End - r.Start + 1)
			}
		}
		shards, _ := s.Do("CLUSTER", "SHARDS").Slice()
		for _, shard := range shards {
			fields := shard.([]any)
			for _, node := range fields[3].([]any) {
				for ends := fields[1].([]any); len(ends) > 0 && live[node.([]any)[1].(string)]; ends = ends[2:] {
					byShards += ends[1].(int64) - ends[0].(int64) + 1
				}
			}
		}
		if bySlots != slot.Count || byShards != slot.Count {
			c.t.Fatalf("%s maps %d slots in SLOTS and %d in SHARDS: %v", s, bySlots, byShards, shards)
		}
	}
}

func TestFailoverThereAndBack(t *testing.T) {
	t.Parallel()
	// The first shard's primary is of the first kind and its replica of the second. One voter is of each.
	for _, kinds := range [][]testbed.Kind{{subject()}, {subject(), testbed.Redis}, {testbed.Valkey, subject()}} {
		t.Run(fmt.Sprint(kinds), func(t *testing.T) {
			if len(kinds) > 1 {
				beyondRedis(t)
			}
			c := start(t, testbed.ClusterSpec{Kinds: kinds, Primaries: 3, Replicas: 1})
			keys, primary, replica := c.fill(), c.Nodes[0], c.Nodes[3]
			for range 2 {
				primary.Kill()
				c.awaitOwner(0, replica)
				c.requireFullMaps()
				c.requireKeys(keys)
				primary.Start()
				c.Wait()
				c.awaitReplicas()
				c.requireFullMaps()
				primary, replica = replica, primary
			}
		})
	}
}

func TestManualFailoverLosesNoWrite(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][]testbed.Kind{{subject()}, {subject(), testbed.Redis}, {testbed.Valkey, subject()}} {
		t.Run(fmt.Sprint(kinds), func(t *testing.T) {
			if len(kinds) > 1 {
				beyondRedis(t)
			}
			c := start(t, testbed.ClusterSpec{Kinds: kinds, Primaries: 3, Replicas: 1})
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var counter errgroup.Group
			client := c.Client()
			counter.Go(func() error { return count(ctx, client, testbed.KeyIn(0)) })
			for _, next := range []*testbed.Server{c.Nodes[3], c.Nodes[0]} {
				next.Do("CLUSTER", "FAILOVER")
				c.awaitOwner(0, next)
			}
			stop()
			must(t, counter.Wait())
		})
	}
}

func TestForceAndTakeover(t *testing.T) {
	c := start(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1, Config: []string{"cluster-replica-no-failover yes"}})
	keys := c.fill()
	c.Nodes[0].Kill()
	c.Nodes[3].Do("CLUSTER", "FAILOVER", "FORCE")
	c.awaitOwner(0, c.Nodes[3])

	// With two of three primaries gone, nobody can be elected.
	c.Nodes[1].Kill()
	c.Nodes[2].Kill()
	c.Nodes[4].Do("CLUSTER", "FAILOVER", "FORCE")
	testbed.Eventually(t, "the cluster to be down", func() bool { return clusterInfo(c.Nodes[3], "state") == "fail" })
	if self := c.Nodes[4].Self(); !self.Flags.Has(nodetable.Replica) {
		t.Fatalf("one vote of three elected %s", self)
	}
	c.Nodes[4].Do("CLUSTER", "FAILOVER", "TAKEOVER")
	c.Nodes[5].Do("CLUSTER", "FAILOVER", "TAKEOVER")
	c.awaitOwner(slot.Count-1, c.Nodes[5])
	c.requireKeys(keys)
}

func TestAPrimaryInAMinorityStopsServing(t *testing.T) {
	beyondRedis(t) // Redis drops only one type of packet at a time.
	c := start(t, testbed.ClusterSpec{Primaries: 3})
	cutOff, key := c.Nodes[0], testbed.KeyIn(0)
	client := dial(t, cutOff.Addr())
	answers := func(command, want string) {
		t.Helper()
		testbed.Eventually(t, command+" to get "+want, func() bool { return strings.HasPrefix(client.do(command), want) })
	}
	answers("SET "+key+" kept", "+OK")
	drop(cutOff, dropAll)
	answers("SET "+key+" kept", "-CLUSTERDOWN The cluster is down")
	answers("GET "+key, "-CLUSTERDOWN The cluster is down")
	cutOff.Do("CONFIG", "SET", "cluster-allow-reads-when-down", "yes")
	answers("GET "+key, "$kept")
	answers("SET "+key+" kept", "-CLUSTERDOWN The cluster is down and only accepts read commands")
	drop(cutOff, dropNothing)
	answers("SET "+key+" later", "+OK")
}

func TestAReplicaThatMissedAnEpochIsToldAndThenWins(t *testing.T) {
	beyondRedis(t)
	c := start(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1})
	keys, primary, replica := c.fill(), c.Nodes[0], c.Nodes[3]
	primaryID, replicaID, file := primary.NodeID(), replica.NodeID(), filepath.Join(primary.Dir, "nodes.conf")
	// The primary comes back for a moment with a later epoch, and with no way to reach its replica.
	const later = 100
	drop(replica, dropUpdates)
	replica.Freeze()
	primary.Kill()
	text, err := os.ReadFile(file)
	must(t, err)
	table, err := nodetable.Parse(string(text))
	must(t, err)
	table.CurrentEpoch, table.Myself().ConfigEpoch = later, later
	for i, e := range table.Entries {
		if e.ID == replicaID {
			table.Entries[i].BusPort = uint16(testbed.Port(t))
		}
	}
	must(t, os.WriteFile(file, table.File(), 0o600))
	primary.Start()
	for _, voter := range c.Nodes[1:3] {
		testbed.Eventually(t, "a voter to hear of the epoch", func() bool { return listed(voter, primaryID).ConfigEpoch == later })
	}
	primary.Kill()
	replica.Thaw()

	for _, voter := range c.Nodes[1:3] {
		testbed.Eventually(t, "a voter to be asked", func() bool { return clusterInfo(voter, "stats_messages_auth-req_received") != "" })
		if votes := clusterInfo(voter, "stats_messages_auth-ack_sent"); votes != "" && listed(replica, primaryID).ConfigEpoch != later {
			t.Fatalf("%s voted for a stale claim", voter)
		}
	}
	drop(replica, dropNothing)
	c.awaitOwner(0, replica)
	c.requireKeys(keys)
}

func TestTwoPrimariesDieTogether(t *testing.T) {
	beyondRedis(t)
	c := start(t, testbed.ClusterSpec{Primaries: 5})
	for _, primary := range c.Nodes[:2] {
		c.Join(c.Spare(), primary)
	}
	keys := c.fill()
	c.Nodes[0].Kill()
	c.Nodes[1].Kill()
	testbed.Eventually(t, "the deaths to be noticed", func() bool {
		return clusterInfo(c.Nodes[2], "state") == "fail" || clusterInfo(c.Nodes[2], "stats_messages_auth-ack_sent") != ""
	})
	noticed := time.Now()
	c.awaitOwner(0, c.Nodes[5])
	c.awaitOwner(slot.Count/5, c.Nodes[6])
	if took := time.Since(noticed); took >= 4*testbed.DefaultNodeTimeout {
		t.Errorf("it took %v, which is a whole period between two tries", took)
	}
	c.requireKeys(keys)
}

func TestAPrimaryThatRestartsEmptyYieldsToItsReplica(t *testing.T) {
	beyondRedis(t)
	c := start(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1, NodeTimeout: patientTimeout})
	keys := c.fill()
	held, _ := c.Nodes[0].Do("DBSIZE").Int()
	c.Nodes[0].Restart()
	c.awaitOwner(0, c.Nodes[3])
	c.requireKeys(keys)
	if copied := c.Nodes[0].Info("db0"); !strings.HasPrefix(copied, "keys="+strconv.Itoa(held)+",") {
		t.Errorf("it had %d keys, and now has %s", held, copied)
	}
}
