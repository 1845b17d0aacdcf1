package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

const clusterName = "shop"

// watchedCluster is a cluster under three supervisors, which know only its first node.
type watchedCluster struct {
	*testbed.Cluster
	t           testing.TB
	supervisors []*supervisor
	config      []string
}

// watchCluster returns once all supervisors agree with the cluster. By default
// its node timeout outlasts the test, so any failover is the supervisors' work.
func watchCluster(t testing.TB, spec testbed.ClusterSpec, config ...string) *watchedCluster {
	t.Helper()
	timeout := cmp.Or(spec.NodeTimeout, 2*testbed.Patience)
	spec.NodeTimeout = testbed.DefaultNodeTimeout // News spreads faster while it is short.
	c := &watchedCluster{Cluster: testbed.StartCluster(t, spec), t: t}
	for _, node := range c.Nodes {
		node.Do("CONFIG", "SET", "cluster-node-timeout", timeout.Milliseconds())
		node.Do("CONFIG", "REWRITE")
	}
	c.config = append([]string{
		fmt.Sprintf("sentinel monitor-cluster %s %s %d 2", clusterName, testbed.Host, c.Nodes[0].Port),
		"sentinel down-after-milliseconds shop 2000", "sentinel crash-down-after-milliseconds shop 50",
	}, config...)
	for range 3 {
		c.addSupervisor()
	}
	c.awaitAgreement()
	return c
}

func (c *watchedCluster) addSupervisor() {
	server := testbed.New(c.t, testbed.PicketSupervisor, testbed.Port(c.t), c.config...)
	s := &supervisor{t: c.t, member: &member{Server: server, publicHost: testbed.Host, publicPort: server.Port}}
	s.start()
	c.supervisors = append(c.supervisors, s)
}

// shards returns the name of each shard by its primary's port, if the supervisor is in touch with all of them and with its peers.
func (c *watchedCluster) shards(s *supervisor) (map[int]string, error) {
	cmd := redis.NewMapStringStringSliceCmd(c.t.Context(), "SENTINEL", "MASTERS")
	must(c.t, s.Client().Process(c.t.Context(), cmd))
	names := map[int]string{}
	for _, fields := range cmd.Val() {
		if fields["flags"] != "master" || fields["runid"] == "" || fields["num-other-sentinels"] != strconv.Itoa(len(c.supervisors)-1) {
			return nil, fmt.Errorf("%s sees %v", s, fields)
		}
		port, err := strconv.Atoi(fields["port"])
		must(c.t, err)
		names[port] = fields["name"]
	}
	return names, nil
}

// awaitAgreement waits until every supervisor has the running nodes' shards, under the same names, and returns those by port.
func (c *watchedCluster) awaitAgreement() (names map[int]string) {
	c.t.Helper()
	testbed.Retry(c.t, func() error {
		want := map[int][]int{}
		for _, node := range c.Running() {
			self := node.Self()
			if replicas := c.ReplicasOf(node); len(self.Slots)+len(self.Open)+len(replicas) > 0 && self.Primary == "" {
				want[node.Port] = nil
				for _, replica := range replicas {
					want[node.Port] = append(want[node.Port], replica.Port)
				}
			}
		}
		for i, s := range c.supervisors {
			theirs, err := c.shards(s)
			if i == 0 {
				names = theirs
			}
			if err != nil || len(theirs) != len(want) || !maps.Equal(theirs, names) {
				return fmt.Errorf("%s has the shards %v, not %v as %v (%w)", s, theirs, want, names, err)
			}
			for port, replicas := range want {
				if err := c.listsReplicas(s, names[port], replicas); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return names
}

// listsReplicas allows for stopped nodes, which stay listed until the cluster forgets them.
func (c *watchedCluster) listsReplicas(s *supervisor, shard string, want []int) error {
	cmd := redis.NewMapStringStringSliceCmd(c.t.Context(), "SENTINEL", "REPLICAS", shard)
	if err := s.Client().Process(c.t.Context(), cmd); err != nil {
		return fmt.Errorf("%s lacks the shard of %v: %w", s, want, err)
	}
	linked := 0
	for _, fields := range cmd.Val() {
		port, _ := strconv.Atoi(fields["port"])
		if slices.Contains(want, port) && fields["flags"] == "slave" && fields["master-link-status"] == "ok" {
			linked++
		} else if !slices.ContainsFunc(c.Nodes, func(n *testbed.Server) bool { return n.Port == port && !n.Running() }) {
			return fmt.Errorf("%s lists %v in %s, which has %v", s, fields, shard, want)
		}
	}
	if linked != len(want) {
		return fmt.Errorf("%s lists %d of %v in %s", s, linked, want, shard)
	}
	return nil
}

// write gives a primary a key, which its replicas hold on return.
func (c *watchedCluster) write(primary *testbed.Server) (key string) {
	c.t.Helper()
	key = testbed.KeyIn(primary.Self().Slots[0].First)
	testbed.Retry(c.t, func() error { return primary.Client().Set(c.t.Context(), key, 1, 0).Err() })
	for _, replica := range c.ReplicasOf(primary) {
		testbed.Eventually(c.t, replica.String()+" to hold the key", func() bool { return replica.Client().DBSize(c.t.Context()).Val() > 0 })
	}
	return key
}

// awaitSwitch waits until every supervisor has announced the same successor of a primary, and that has its key.
func (c *watchedCluster) awaitSwitch(shard string, old *testbed.Server, key string) *testbed.Server {
	c.t.Helper()
	words := fmt.Sprintf("+switch-master %s %s %d", shard, testbed.Host, old.Port)
	first := c.supervisors[0].events.await(words).text
	index := slices.IndexFunc(c.Nodes, func(n *testbed.Server) bool { return strings.HasSuffix(first, " "+strconv.Itoa(n.Port)) })
	heir := c.Nodes[index]
	for _, s := range c.supervisors {
		wantEqual(c.t, "the switch of "+s.String(), s.events.await(words).text, first)
		addr, err := s.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", shard).StringSlice()
		must(c.t, err)
		wantEqual(c.t, "the primary named by "+s.String(), strings.Join(addr, ":"), heir.Addr())
	}
	testbed.Retry(c.t, func() error { return heir.Client().Get(c.t.Context(), key).Err() })
	return heir
}

// count returns how many events of all supervisors begin with these words.
func (c *watchedCluster) count(words string) (count int) {
	for _, s := range c.supervisors {
		count += len(s.events.matching(words))
	}
	return count
}

func (c *watchedCluster) await(words string) {
	c.t.Helper()
	testbed.Eventually(c.t, "a supervisor to publish "+words, func() bool { return c.count(words) > 0 })
}

// moveSlot moves a slot that holds no keys.
func (c *watchedCluster) moveSlot(moved slot.Slot, from, to *testbed.Server, whileOpen func()) {
	c.t.Helper()
	to.Do("CLUSTER", "SETSLOT", moved.String(), "IMPORTING", string(from.NodeID()))
	from.Do("CLUSTER", "SETSLOT", moved.String(), "MIGRATING", string(to.NodeID()))
	whileOpen()
	to.Do("CLUSTER", "SETSLOT", moved.String(), "NODE", string(to.NodeID()))
	// A source that has lost its last slot may be a replica by now, and then refuses.
	_ = from.Client().Do(c.t.Context(), "CLUSTER", "SETSLOT", moved.String(), "NODE", string(to.NodeID()))
}

func overClusters(t *testing.T, test func(*testing.T, []testbed.Kind)) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) { test(t, []testbed.Kind{kind}) })
}
