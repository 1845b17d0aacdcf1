package clustertest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestStreamReadersFollowTheirSlot(t *testing.T) {
	c := start(t, testbed.ClusterSpec{Primaries: 2, Replicas: 1, NodeTimeout: patientTimeout})
	source, target, key := c.Nodes[0], c.Nodes[1], testbed.KeyIn(0)
	replica := c.ReplicasOf(source)[0]
	// The group's name is no key, though it is the word that precedes them.
	read, readGroup := "XREAD BLOCK 0 STREAMS "+key+" $", "XREADGROUP GROUP streams ann BLOCK 0 STREAMS "+key+" >"
	entry := func(n int) string { return fmt.Sprintf("*[*[$%s *[*[$%d-0 *[$n $%[2]d]]]]]", key, n) }
	awaitBlocked := func(node *testbed.Server, clients int) {
		testbed.Eventually(t, "the clients to block", func() bool { return node.Info("blocked_clients") == strconv.Itoa(clients) })
	}
	source.Do("XGROUP", "CREATE", key, "streams", "$", "MKSTREAM")
	worker, reader, remote := dial(t, source.Addr()), dial(t, source.Addr()), dial(t, replica.Addr())
	if reply := reader.do("XREAD BLOCK 0 STREAMS " + key + " " + testbed.KeyIn(1) + " $ $"); !strings.HasPrefix(reply, "-CROSSSLOT") {
		t.Errorf("a read of two slots got %s", reply)
	}
	remote.do("READONLY")
	remote.send(readGroup)
	remote.expect("-MOVED 0 " + source.Addr())
	block := func() {
		worker.send(readGroup)
		reader.send(read)
		remote.send(read)
		awaitBlocked(source, 2)
		awaitBlocked(replica, 1)
	}
	block()
	source.Do("XADD", key, 1, "n", 1)
	for _, client := range []*wire{worker, reader, remote} {
		client.expect(entry(1))
	}

	block()
	open(0, source, target)
	source.Do("MIGRATE", testbed.Host, target.Port, key, 0, 5000)
	worker.expect("-ASK 0 " + target.Addr())
	worker = dial(t, target.Addr())
	worker.do("ASKING")
	worker.send(readGroup)
	awaitBlocked(target, 1)
	assign(0, target, target, source)
	reader.expect("-MOVED 0 " + target.Addr())
	remote.expect("-MOVED 0 " + target.Addr())
	target.Do("XADD", key, 2, "n", 2)
	worker.expect(entry(2))
	worker.send("XPENDING " + key + " streams")
	worker.expect("*[:2 $1-0 $2-0 *[*[$ann $2]]]")
}
