package testbed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// DefaultNodeTimeout is short, yet outlasts the stalls of a busy machine.
const DefaultNodeTimeout = 2 * time.Second

// ClusterSpec describes a cluster to start.
type ClusterSpec struct {
	// Kinds are given to the nodes in turn, primaries first. The default is Redis alone.
	// Picket mixes with either, but Redis and Valkey cannot share a cluster.
	Kinds []Kind
	// Replicas is the number for each primary.
	Primaries, Replicas int
	// NodeTimeout is DefaultNodeTimeout when zero.
	NodeTimeout time.Duration
	// Config holds extra lines for every node.
	Config []string
	// Certificate, unless nil, puts TLS on every port and link.
	Certificate *Certificate
}

// Cluster is a set of cluster-enabled nodes. Kill, Start and Restart of a node
// keep its folder, and with it its ID.
type Cluster struct {
	// Nodes are those that Wait expects to be members. The first primaries come
	// first, and Nodes[i] starts in shard i % Primaries.
	Nodes []*Server

	t       testing.TB
	spec    ClusterSpec
	started int
}

// StartCluster starts a cluster and waits until it serves.
func StartCluster(t testing.TB, spec ClusterSpec) *Cluster {
	t.Helper()
	c := StartClusterNodes(t, spec)
	c.Form()
	c.Wait()
	return c
}

// StartClusterNodes starts a cluster's nodes, which are empty and do not know each other.
func StartClusterNodes(t testing.TB, spec ClusterSpec) *Cluster {
	t.Helper()
	if len(spec.Kinds) == 0 {
		spec.Kinds = []Kind{Redis}
	}
	c := &Cluster{t: t, spec: spec}
	for range spec.Primaries * (1 + spec.Replicas) {
		c.Nodes = append(c.Nodes, c.Spare())
	}
	return c
}

// Spare starts a node of the next kind, with the cluster's settings and more. It is not a member.
func (c *Cluster) Spare(config ...string) *Server {
	c.t.Helper()
	c.started++
	return c.SpareOf(c.spec.Kinds[(c.started-1)%len(c.spec.Kinds)], config...)
}

// SpareOf is Spare for a given kind.
func (c *Cluster) SpareOf(kind Kind, config ...string) *Server {
	c.t.Helper()
	port := Port(c.t)
	// The bus keeps its usual distance, for tools that name only the client port.
	config = slices.Concat([]string{
		"cluster-enabled yes",
		fmt.Sprintf("cluster-port %d", port+ClusterBusOffset),
		fmt.Sprintf("cluster-node-timeout %d", cmp.Or(c.spec.NodeTimeout, DefaultNodeTimeout).Milliseconds()),
	}, c.spec.Config, config)
	var s *Server
	if c.spec.Certificate == nil {
		s = New(c.t, kind, port, config...)
	} else {
		s = NewSecure(c.t, kind, port, *c.spec.Certificate, append(config, "tls-cluster yes")...)
	}
	s.Start()
	return s
}

// Form shares out the slots evenly, in order, and attaches the replicas. It does not wait for agreement.
func (c *Cluster) Form() {
	c.t.Helper()
	primaries := c.spec.Primaries
	for i, s := range c.Nodes {
		// Equal epochs would take rounds of gossip to settle.
		s.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < primaries {
			s.Do("CLUSTER", "ADDSLOTSRANGE", i*slot.Count/primaries, (i+1)*slot.Count/primaries-1)
		}
	}
	for i, s := range c.Nodes {
		s.Meet(c.Nodes[:i]...)
	}
	for i := primaries; i < len(c.Nodes); i++ {
		c.Nodes[i].Replicate(c.Nodes[i%primaries])
	}
}

// Join makes a spare a member, as a replica of primary or, if that is nil, as a primary without slots. It waits for agreement.
func (c *Cluster) Join(spare, primary *Server) {
	c.t.Helper()
	spare.Meet(c.Running()...)
	c.Nodes = append(c.Nodes, spare)
	if primary != nil {
		spare.Replicate(primary)
	}
	c.Wait()
}

// Drop stops Wait from expecting a node, which the test has had the cluster forget.
func (c *Cluster) Drop(s *Server) {
	c.Nodes = slices.DeleteFunc(slices.Clone(c.Nodes), func(other *Server) bool { return other == s })
}

// Running returns the nodes whose processes run.
func (c *Cluster) Running() []*Server {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(s *Server) bool { return !s.Running() })
}

// Wait waits until Settled finds nothing wrong. No node may be frozen.
func (c *Cluster) Wait() {
	c.t.Helper()
	Retry(c.t, c.Settled)
}

// Settled checks that the running nodes serve, know each other, and agree on
// roles and slots, that they own every slot, and that the replicas are linked.
func (c *Cluster) Settled() error {
	running := c.Running()
	tables, owned := make([]nodetable.Table, len(running)), 0
	for i, s := range running {
		var err error
		if tables[i], err = s.nodeTable(); err != nil {
			return err
		}
		self := tables[i].Myself()
		owned += slot.SetOf(self.Slots...).Len()
		if info := s.Client().ClusterInfo(c.t.Context()).Val(); !strings.Contains(info, "cluster_state:ok") {
			return fmt.Errorf("%s does not serve:\n%s", s, tables[i].Listing())
		}
		if self.Flags.Has(nodetable.Replica) && s.Info("master_link_status") != "up" {
			return fmt.Errorf("%s is not linked to its primary", s)
		}
	}
	if owned != slot.Count {
		return fmt.Errorf("the running nodes claim %d slots", owned)
	}
	for i, table := range tables {
		for j, other := range tables {
			if !describes(table, *other.Myself()) {
				return fmt.Errorf("%s says\n%s\nbut %s has\n%s", running[j], other.Myself(), running[i], table.Listing())
			}
		}
	}
	return nil
}

// describes reports whether a table shows a node as healthy and as it sees itself.
func describes(table nodetable.Table, self nodetable.Entry) bool {
	return slices.ContainsFunc(table.Entries, func(e nodetable.Entry) bool {
		return e.ID == self.ID && e.Connected && e.Flags|nodetable.Myself == self.Flags &&
			e.Primary == self.Primary && slices.Equal(e.Slots, self.Slots) &&
			(len(e.Slots) == 0 || e.ConfigEpoch == self.ConfigEpoch)
	})
}

// Owner waits until exactly one running node claims a slot, and returns it.
func (c *Cluster) Owner(of slot.Slot) *Server {
	c.t.Helper()
	var owners []*Server
	Retry(c.t, func() error {
		owners = slices.DeleteFunc(c.Running(), func(s *Server) bool { return !slot.SetOf(s.Self().Slots...).Has(of) })
		if len(owners) != 1 {
			return fmt.Errorf("slot %d is claimed by %v", of, owners)
		}
		return nil
	})
	return owners[0]
}

// ReplicasOf returns the running nodes that say that they follow a running primary.
func (c *Cluster) ReplicasOf(primary *Server) []*Server {
	c.t.Helper()
	id := primary.NodeID()
	return slices.DeleteFunc(c.Running(), func(s *Server) bool { return s.Self().Primary != id })
}

// Client returns a new cluster client, which follows redirections and is closed when the test ends.
func (c *Cluster) Client() *redis.ClusterClient {
	one := c.Nodes[0].Options()
	options := &redis.ClusterOptions{
		Username: one.Username, Password: one.Password, TLSConfig: one.TLSConfig, Protocol: one.Protocol,
		DialerRetries: 1, ReadTimeout: Patience, WriteTimeout: Patience, ContextTimeoutEnabled: true,
		DisableIdentity: true, MaintNotificationsConfig: one.MaintNotificationsConfig,
	}
	for _, s := range c.Nodes {
		options.Addrs = append(options.Addrs, s.Addr())
	}
	client := redis.NewClusterClient(options)
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

// KeyIn returns a key of a slot. Keys that start with it are in that slot too.
func KeyIn(wanted slot.Slot) string {
	for i := 0; ; i++ {
		if key := fmt.Appendf(nil, "{%d}", i); slot.Of(key) == wanted {
			return string(key)
		}
	}
}

// BusPort returns the port of a cluster node's bus.
func (s *Server) BusPort() int { return s.Port + ClusterBusOffset }

// NodeID returns a running cluster node's ID.
func (s *Server) NodeID() nodetable.ID {
	s.t.Helper()
	return s.Self().ID
}

// Self returns a running cluster node's own line of CLUSTER NODES.
func (s *Server) Self() nodetable.Entry {
	s.t.Helper()
	return *s.NodeTable().Myself()
}

// NodeTable returns a running cluster node's CLUSTER NODES.
func (s *Server) NodeTable() (table nodetable.Table) {
	s.t.Helper()
	Retry(s.t, func() (err error) { // A role change closes clients.
		table, err = s.nodeTable()
		return err
	})
	return table
}

func (s *Server) nodeTable() (nodetable.Table, error) {
	text, err := s.Client().ClusterNodes(s.t.Context()).Result()
	if err != nil {
		return nodetable.Table{}, fmt.Errorf("%s: CLUSTER NODES: %w", s, err)
	}
	table, err := nodetable.Parse(text)
	if err != nil || table.Myself() == nil {
		s.t.Fatalf("%s lists its nodes wrongly (%v):\n%s", s, err, text)
	}
	return table, nil
}

// Meet introduces a node to each of the others, which is quicker than gossip. It does not wait.
func (s *Server) Meet(others ...*Server) {
	s.t.Helper()
	for _, other := range others {
		s.Do("CLUSTER", "MEET", Host, other.Port, other.BusPort())
	}
}

// Replicate makes a cluster node follow a primary, as soon as it knows it.
func (s *Server) Replicate(primary *Server) {
	s.t.Helper()
	id := string(primary.NodeID())
	Retry(s.t, func() error { return s.Client().ClusterReplicate(s.t.Context(), id).Err() })
}
