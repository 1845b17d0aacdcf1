package durabletest

import (
	"bufio"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// absent is how go-redis starts its error for a missing key.
const absent = "redis:"

func TestOpenSlotSurvives(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		config  string
		disturb func(*cluster, shard)
	}{
		"a failover": {"", (*cluster).failOver},
		"a restart from the AOF": {synced, func(c *cluster, members shard) {
			c.restartShard(members, (*testbed.Server).Kill)
		}},
		"a restart from the RDB": {"save 3600 1\nshutdown-timeout 1", func(c *cluster, members shard) {
			c.restartShard(members, func(node *testbed.Server) { c.require(node.Terminate() == 0, "a node did not stop cleanly") })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := deployCluster(t, test.config)
			c.leader(c.source).Do("MSET", key("gone"), "1", key("left"), "2")
			c.open(c.source, c.target)
			c.migrate("gone")
			for _, members := range []shard{c.source, c.target} {
				test.disturb(c, members)
				c.awaitAnswers("gone", "ASK", "1")
				c.awaitAnswers("left", "2", absent)
			}
			c.migrate("left")
			c.finish(c.source, c.target)
			c.awaitAnswers("left", "MOVED", "2")
		})
	}
}

func (c *cluster) restartShard(members shard, stop func(*testbed.Server)) {
	c.Helper()
	c.freeze(c.supervisors...)
	for _, node := range members {
		stop(node)
	}
	for _, node := range members {
		node.Start()
	}
	c.supervisors[0].Thaw()
	c.awaitWhole(members)
	c.bed.Wait()
}

// intercept has the source send a key's batch to the test in place of the target. It returns once the batch is on its way.
func (c *cluster) intercept(name string) io.Reader {
	c.Helper()
	port := testbed.Port(c)
	listener, err := net.Listen("tcp", testbed.Addr(port))
	c.must(err)
	defer func() { _ = listener.Close() }()
	c.must(listener.(*net.TCPListener).SetDeadline(time.Now().Add(testbed.Patience)))
	client, answered := c.leader(c.source).Client(), make(chan error)
	go func() { answered <- client.Do(c.Context(), migration(port, testbed.Patience, name)...).Err() }()
	c.Cleanup(func() { c.require(<-answered != nil, "a MIGRATE succeeded with no answer from its target") })
	conn, err := listener.Accept()
	c.must(err)
	c.Cleanup(func() { _ = conn.Close() })
	batch := bufio.NewReader(conn)
	_, err = batch.Peek(1)
	c.must(err)
	return batch
}

// loseBatch returns a key's batch, and the leader that sent it, which is dead. The supervisor is frozen.
func (c *cluster) loseBatch(name string) (batch []byte, sender *testbed.Server) {
	c.Helper()
	sender = c.leader(c.source)
	sent := c.intercept(name)
	c.freeze(c.supervisors...)
	sender.Kill()
	batch, err := io.ReadAll(sent)
	c.must(err)
	return batch, sender
}

func (c *cluster) deliver(batch []byte, want string) {
	c.Helper()
	conn, err := net.Dial("tcp", c.leader(c.target).Addr())
	c.must(err)
	defer func() { _ = conn.Close() }()
	c.must(conn.SetDeadline(time.Now().Add(testbed.Patience)))
	_, err = conn.Write(batch)
	c.must(err)
	if answer, err := bufio.NewReader(conn).ReadString('\n'); !strings.HasPrefix(answer, want) {
		c.Fatalf("the target answers a batch with %q (%v), want %q", answer, err, want)
	}
}

func TestSuccessorSettlesALostAnswer(t *testing.T) {
	t.Parallel()
	c := deployCluster(t)
	c.leader(c.source).Do("MSET", key("taken"), "1", key("late"), "2")
	c.open(c.source, c.target)

	batch, sender := c.loseBatch("taken")
	c.deliver(batch, "+OK")
	c.supervisors[0].Thaw()
	c.rejoin(sender, c.source)
	c.awaitAnswers("taken", "ASK", "1")
	client := c.bed.Client()
	c.must(client.Del(c.Context(), key("taken")).Err())
	c.deliver(batch, "+OK")
	c.awaitAnswers("taken", "ASK", absent)

	batch, sender = c.loseBatch("late")
	c.supervisors[0].Thaw()
	c.rejoin(sender, c.source)
	c.awaitAnswers("late", "2", absent)
	c.failOver(c.target)
	c.deliver(batch, "-REFUSED")
	c.awaitAnswers("late", "2", absent)

	c.leader(c.source).Do("SET", key("late"), "3")
	c.migrate("late")
	c.deliver(batch, "-ERR a later batch")
	c.awaitAnswers("late", "ASK", "3")
}

// If the move could end now, the batch might still arrive, and replace a later write.
func TestSlotWithAnUnansweredBatchIsNotEmpty(t *testing.T) {
	t.Parallel()
	c := deployCluster(t)
	source, target := c.leader(c.source), c.leader(c.target)
	source.Do("SET", key("frozen"), "1")
	c.open(c.source, c.target)
	targetID := string(target.NodeID())
	c.freeze(c.target...)
	c.wantRefusal(source, "IOERR", migration(target.Port, 50*time.Millisecond, "frozen")...)
	c.wantRefusal(source, "TRYAGAIN", "GET", key("frozen"))
	source.Do("FLUSHALL")
	c.wantRefusal(source, "TRYAGAIN", "CLUSTER", "COUNTKEYSINSLOT", int(moving))
	c.wantRefusal(source, "still hold keys", "CLUSTER", "SETSLOT", int(moving), "NODE", targetID)
	for _, node := range c.target {
		node.Thaw()
	}
	testbed.Retry(c, func() error { return source.Client().ClusterCountKeysInSlot(c.Context(), int(moving)).Err() })
}

// A new leader whose table missed the slot's arrival must not take that for the end of its way back.
func TestOldClaimDoesNotEndAMove(t *testing.T) {
	t.Parallel()
	c := deployCluster(t, "enable-debug-command yes")
	c.source, c.target = c.target, c.source
	old := c.leader(c.source)
	old.Do("CLUSTER", "BUMPEPOCH") // So taking the slot needs no new epoch, which voters would tell a successor of.
	c.bed.Wait()
	dropPackets := func(kind int) {
		for _, node := range c.source {
			if node != old {
				node.Do("DEBUG", "DROP-CLUSTER-PACKET-FILTER", kind)
			}
		}
	}
	dropPackets(-2)
	c.open(c.target, c.source)
	c.finish(c.target, c.source)
	old.Do("SET", key("kept"), "1")
	c.open(c.source, c.target)
	old.Kill()
	dropPackets(-1)
	testbed.Eventually(c, "the successor to serve the slot", func() bool { return c.get(c.source, "kept") == "1" })
}
