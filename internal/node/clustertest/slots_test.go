package clustertest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestTheLastSlotLeaves(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"gossip", "SETSLOT"} {
		t.Run(first, func(t *testing.T) {
			c := start(t, testbed.ClusterSpec{Primaries: 2})
			source, replica, target, key := c.Spare(), c.Spare(), c.Nodes[0], testbed.KeyIn(0)
			c.Join(source, nil)
			_, err := c.admin().Move(t.Context(), slot.SetOf(slot.Range{}), source.Addr())
			must(t, err)
			c.Join(replica, source)
			source.Do("SET", key, key)
			open(0, source, target)
			source.Do("MIGRATE", testbed.Host, target.Port, key, 0, 5000)
			if first == "SETSLOT" {
				assign(0, target, source, target)
			} else {
				assign(0, target, target)
				testbed.Eventually(t, "gossip", func() bool { return len(source.Self().Slots) == 0 })
				// The tools forgive this one refusal.
				reply := dial(t, source.Addr()).do("CLUSTER SETSLOT 0 NODE " + string(target.NodeID()))
				if reply != "+OK" && reply != "-ERR Please use SETSLOT only with masters." {
					t.Fatal(reply)
				}
			}
			testbed.Eventually(t, "the empty shard to follow the target", func() bool { return len(c.ReplicasOf(target)) == 2 })
			c.Wait()
			if open := slices.Concat(source.Self().Open, target.Self().Open); len(open) > 0 {
				t.Errorf("still open: %v", open)
			}
			c.requireKeys([]string{key})
		})
	}
}

func TestBlockedClientsFollowTheirSlot(t *testing.T) {
	c := start(t, testbed.ClusterSpec{Primaries: 2, Replicas: 1, NodeTimeout: patientTimeout})
	source, target, heir := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	var clients []*wire
	for s, command := range []string{"BLPOP %s 0", "BZPOPMIN %s 0", "BLMOVE %s %[1]s LEFT LEFT 0"} {
		clients = append(clients, dial(t, source.Addr()))
		clients[s].send(fmt.Sprintf(command, testbed.KeyIn(slot.Slot(s))))
	}
	testbed.Eventually(t, "the clients to block", func() bool { return source.Info("blocked_clients") == "3" })
	open(0, source, target)
	assign(0, target, target, source)
	clients[0].expect("-MOVED 0 " + target.Addr())
	open(1, source, target)
	assign(1, target, target) // The source hears of this one by gossip.
	clients[1].expect("-MOVED 1 " + target.Addr())
	if blocked := source.Info("blocked_clients"); blocked != "1" {
		t.Fatalf("%s clients are blocked on the slot that stayed", blocked)
	}
	c.Wait()
	heir.Do("CLUSTER", "FAILOVER")
	if reply := clients[2].read(); reply != "-MOVED 2 "+heir.Addr() && !strings.HasPrefix(reply, "-UNBLOCKED") {
		t.Fatalf("after a failover it got %s", reply)
	}
}

func TestMessagesCrossTheCluster(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][]testbed.Kind{{subject()}, {subject(), testbed.Redis, testbed.Redis, subject()}, {testbed.Valkey, subject(), subject(), testbed.Valkey}} {
		t.Run(fmt.Sprint(kinds), func(t *testing.T) {
			if len(kinds) > 1 {
				beyondRedis(t)
			}
			c := start(t, testbed.ClusterSpec{Kinds: kinds, Primaries: 2, Replicas: 1, NodeTimeout: patientTimeout})
			var listeners []*wire
			for i, s := range c.Nodes {
				listeners = append(listeners, dial(t, s.Addr()))
				listeners[i].do("SUBSCRIBE news")
			}
			// A message that came twice would stand in the place of the next.
			for i, s := range slices.Concat(c.Nodes, c.Nodes[:1]) {
				message := strings.Repeat(fmt.Sprint(i), 1+i*100_000)
				s.Do("PUBLISH", "news", message)
				for _, listener := range listeners {
					if got := listener.read(); got != "*[$message $news $"+message+"]" {
						t.Fatalf("from %s came %.80s", s, got)
					}
				}
			}
			c.checkShardedMessages()
		})
	}
}

func (c cluster) checkShardedMessages() {
	primary, other, replica, channel := c.Nodes[0], c.Nodes[1], c.Nodes[2], testbed.KeyIn(0)
	outsider := dial(c.t, other.Addr())
	for _, command := range []string{"SSUBSCRIBE " + channel, "SPUBLISH " + channel + " lost"} {
		outsider.send(command)
		outsider.expect("-MOVED 0 " + primary.Addr())
	}
	listeners := []*wire{dial(c.t, primary.Addr()), dial(c.t, replica.Addr())}
	for _, listener := range listeners {
		listener.send("SSUBSCRIBE " + channel)
		listener.expect("*[$ssubscribe $" + channel + " :1]")
	}
	for _, message := range []string{"one", "two"} {
		primary.Do("SPUBLISH", channel, message)
		for _, listener := range listeners {
			listener.expect("*[$smessage $" + channel + " $" + message + "]")
		}
	}
	open(0, primary, other)
	assign(0, other, other, primary)
	for _, listener := range listeners {
		listener.expect("*[$sunsubscribe $" + channel + " :0]")
	}
}

func TestANodeLoadsWhatItWrote(t *testing.T) {
	c := start(t, testbed.ClusterSpec{Primaries: 2, Replicas: 1, NodeTimeout: patientTimeout, Config: []string{
		"cluster-announce-hostname localhost", "cluster-announce-human-nodename a-name", "cluster-replica-no-failover yes",
	}})
	open(0, c.Nodes[0], c.Nodes[1])
	// Each is killed while it has a handshake under way, and has just had to save.
	for _, s := range c.Nodes {
		nobody := testbed.Port(t)
		s.Do("CLUSTER", "MEET", testbed.Host, nobody, nobody+testbed.ClusterBusOffset)
		s.Do("CLUSTER", "SAVECONFIG")
		before, shard := s.Self(), s.Do("CLUSTER", "MYSHARDID").Val()
		s.Restart()
		after := s.Self()
		after.PingSent, after.PongReceived = before.PingSent, before.PongReceived
		if before.String() != after.String() || s.Do("CLUSTER", "MYSHARDID").Val() != shard {
			t.Errorf("%s was\n%s\nand is\n%s", s, before, after)
		}
		members := slices.DeleteFunc(s.NodeTable().Entries, func(e nodetable.Entry) bool { return e.Flags.Has(nodetable.Handshake) })
		if len(members) != len(c.Nodes) {
			t.Errorf("%s knows %v", s, members)
		}
	}
	c.Wait()
}
