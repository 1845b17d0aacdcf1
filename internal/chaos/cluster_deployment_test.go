package chaos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	// Each shard has a member on each host.
	shards = 3
	// ballastKeys in each moving slot make a move take several batches.
	ballastKeys = 250
)

// cluster is a deployment with several shards, whose nodes are listed shard by shard.
type cluster struct {
	*deployment
	// leaders are those of the last recovery.
	leaders [shards]*server
	// moving are the slots that travel together, and tags lead to those and to one that stays in each shard.
	moving    *slot.Set
	tags      []string
	mover     mover
	staleAsks atomic.Int64
}

func firstSlotOf(shard int) slot.Slot { return slot.Slot(shard * slot.Count / shards) }

func deployCluster(t *testing.T, m mode) *cluster {
	c := &cluster{deployment: &deployment{t: t, mode: m, network: testbed.NewNetwork(t), history: newHistory()}}
	c.moving = slot.SetOf(slot.Range{First: 1, Last: 2})
	for each := range c.moving.All() {
		c.tags = append(c.tags, slices.Repeat([]string{testbed.KeyIn(each)}, shards)...)
	}
	for shard := range shards {
		c.tags = append(c.tags, testbed.KeyIn(firstSlotOf(shard)))
		for host := range hosts {
			c.nodes = append(c.nodes, c.newNode(fmt.Sprintf("node-%c%d", 'a'+shard, host)))
		}
	}
	for host := range hosts {
		c.supervisors = append(c.supervisors, c.newSupervisor(host, "monitor-cluster"))
	}
	t.Cleanup(c.keepEvidence)
	c.form()
	for _, s := range c.supervisors {
		s.Start()
	}
	testbed.Retry(t, c.health)
	return c
}

func (c *cluster) newNode(name string) *server {
	s := &server{name: name, publicPort: testbed.Port(c.t)}
	s.Server = testbed.New(c.t, testbed.PicketNode, testbed.Port(c.t), append(c.mode.config(),
		"cluster-enabled yes",
		fmt.Sprint("cluster-node-timeout ", testbed.DefaultNodeTimeout.Milliseconds()),
		fmt.Sprint("replica-announce-port ", s.publicPort),
		fmt.Sprint("cluster-announce-port ", s.publicPort),
		fmt.Sprint("cluster-announce-bus-port ", s.publicPort+testbed.ClusterBusOffset))...)
	c.must(os.Mkdir(filepath.Join(s.Dir, dataDir), 0o700))
	c.network.ServeWithBus(s.Server, s.publicPort)
	return s
}

func (c *cluster) form() {
	for i, node := range c.nodes {
		node.Start()
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
	}
	for i, node := range c.nodes {
		if shard := i / hosts; i%hosts == 0 {
			node.Do("CLUSTER", "ADDSLOTSRANGE", int(firstSlotOf(shard)), int(firstSlotOf(shard+1))-1)
		}
		for _, other := range c.nodes[:i] {
			node.Do("CLUSTER", "MEET", testbed.Host, other.publicPort)
		}
	}
	for i, node := range c.nodes {
		if i%hosts != 0 {
			node.Replicate(c.members(i / hosts)[0].Server)
		}
	}
}

func (c *cluster) members(shard int) []*server { return slices.Clone(c.nodes[shard*hosts:][:hosts]) }

func (c *cluster) followers(shard int) []*server {
	return slices.DeleteFunc(c.members(shard), func(s *server) bool { return s == c.leaders[shard] })
}

func ballastKey(tag string, i int) string { return fmt.Sprint(tag, "ballast:", i) }

// fill writes the ballast.
func (c *cluster) fill() {
	for each := range c.moving.All() {
		tag, start := testbed.KeyIn(each), c.history.now()
		var pairs []any
		for i := range ballastKeys {
			pairs = append(pairs, ballastKey(tag, i), -1)
		}
		testbed.Retry(c.t, func() error { return c.leaders[0].Client().MSet(c.t.Context(), pairs...).Err() })
		for pair := range slices.Chunk(pairs, 2) {
			c.history.record(operation{client: "first", verb: set, key: fmt.Sprint(pair[0]), value: -1, start: start, end: c.history.now()}, &reply{text: "OK"})
		}
	}
}

// awaitRecovery also takes a move that began after the call.
func (c *cluster) awaitRecovery() {
	c.t.Helper()
	since := c.history.now()
	testbed.Retry(c.t, func() error {
		if err := c.allWrote(since); err != nil {
			return errors.Join(err, c.mover.movedSince(since), c.health())
		}
		if err := c.mover.movedSince(since); err != nil {
			return err
		}
		return c.health()
	})
}

func (c *cluster) health() error {
	for shard := range shards {
		if err := c.shardHealth(shard); err != nil {
			return err
		}
	}
	for _, s := range c.supervisors {
		view := s.Client().Do(c.t.Context(), "SENTINEL", "MASTERS").String()
		wanted := map[string]int{" flags master ": shards, " num-slaves 2 ": shards, " num-other-sentinels 2 ": shards}
		for _, leader := range c.leaders {
			wanted[fmt.Sprintf(" port %d ", leader.publicPort)] = 1
		}
		for text, count := range wanted {
			if strings.Count(view, text) != count {
				return fmt.Errorf("%s does not have%s%d times: %s", s.name, text, count, view)
			}
		}
	}
	return nil
}

func (c *cluster) shardHealth(shard int) error {
	var leaders []*server
	for _, node := range c.members(shard) {
		sections, err := node.Client().InfoMap(c.t.Context(), "replication").Result()
		if err != nil {
			return fmt.Errorf("%s: %w", node.name, err)
		}
		info := sections["Replication"]
		status, err := model.ParseMembership(info)
		switch {
		case err != nil:
			return err
		case !status.Intact || !status.Ledger.Has(status.Node) || len(status.Ledger.Members) != hosts:
			return fmt.Errorf("%s is not an intact member of %d: %v", node.name, hosts, info)
		case status.Leading && info["durability_members"] == strconv.Itoa(hosts) && node.Self().Primary == "":
			leaders = append(leaders, node)
		case info["master_link_status"] != "up":
			return fmt.Errorf("%s is not linked, nor its shard's primary: %v\n%s", node.name, info, node.NodeTable().Listing())
		}
	}
	if len(leaders) != 1 {
		return fmt.Errorf("shard %d has %d leaders", shard, len(leaders))
	}
	c.leaders[shard] = leaders[0]
	return nil
}

// readBack adds a last read of every key to the history. The clients and the mover have stopped.
func (c *cluster) readBack() {
	h := c.history
	for _, tag := range slices.Compact(slices.Clone(c.tags)) {
		keys := slices.DeleteFunc(h.keys(), func(key string) bool { return !strings.HasPrefix(key, tag) })
		var values []string
		start := h.now()
		testbed.Retry(c.t, func() error {
			err := c.health()
			for _, leader := range c.leaders {
				var refusal error
				if values, refusal = c.values(leader, keys); refusal == nil {
					return err
				}
			}
			return errors.Join(fmt.Errorf("no leader serves %s", tag), err)
		})
		for i, key := range keys {
			h.record(operation{client: "last", verb: get, key: key, start: start, end: h.now()}, &reply{text: values[i]})
		}
	}
}

// awaitSameKeys catches a replica that has diverged, and a key that a move has left behind.
func (c *cluster) awaitSameKeys() {
	testbed.Retry(c.t, func() error {
		for shard, leader := range c.leaders {
			owned := slot.SetOf(leader.Self().Slots...)
			want := leader.Client().Keys(c.t.Context(), "*").Val()
			slices.Sort(want)
			if i := slices.IndexFunc(want, func(key string) bool { return !owned.Has(slot.Of([]byte(key))) }); i >= 0 {
				return fmt.Errorf("%s has %s, and not its slot", leader.name, want[i])
			}
			for _, node := range c.followers(shard) {
				got := node.Client().Keys(c.t.Context(), "*").Val()
				if slices.Sort(got); !slices.Equal(got, want) {
					return fmt.Errorf("%s has other keys than %s: %d and %d", node.name, leader.name, len(got), len(want))
				}
			}
		}
		return nil
	})
}

func (c *cluster) countInLogs(text string) (count int) {
	for _, node := range c.nodes {
		count += strings.Count(node.Log(), text)
	}
	return count
}

// play injects a fault and heals it, and returns how long the cluster then took to recover.
func (c *cluster) play(t shardTurn) time.Duration {
	time.Sleep(t.lead)
	at := shardAim{delay: t.delay, host: t.host}
	if at.shard, at.peer = c.mover.ends(); t.atTarget {
		at.shard, at.peer = at.peer, at.shard
	}
	at.leader, at.peerLeader = c.leaders[at.shard], c.leaders[at.peer]
	c.note("%s: at %s, the target %t, across from %s, host %d, delay %v, hold %v, past a failover %t, late delivery %t",
		t.name, at.leader.name, t.atTarget, at.peerLeader.name, t.host, t.delay, t.hold, t.pastFailover, t.late)
	t.inject(c, at)
	if t.pastFailover {
		c.awaitSuccessor(at.shard)
	}
	time.Sleep(t.hold)
	c.heal(t.late)
	healed := c.history.now()
	c.note("  healed")
	c.awaitRecovery()
	took := c.history.now() - healed
	c.note("  recovered in %v", took.Round(time.Millisecond))
	return took
}

// awaitSuccessor waits, with the fault in place, until another member leads a shard.
func (c *cluster) awaitSuccessor(shard int) {
	testbed.Eventually(c.t, "a successor to "+c.leaders[shard].name, func() bool {
		return slices.ContainsFunc(c.followers(shard), func(s *server) bool { return s.Info("durability_leading") == "1" })
	})
	c.note("  failed over")
}
