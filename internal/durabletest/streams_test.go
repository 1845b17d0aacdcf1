package durabletest

import (
	"fmt"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestAConsumerGroupThroughAFailover(t *testing.T) {
	t.Parallel()
	g := deploy(t, synced)
	old, replicas := g.settle(3)
	entry := func(n int) string { return fmt.Sprintf("*1 *2 $4 jobs *1 *2 $3 %d-0 *2 $1 n $1 %[1]d", n) }
	producer := g.dial(old).send("XGROUP CREATE jobs g $ MKSTREAM").expect("+OK")
	worker := g.dial(old).sendAndAwait(old, "XREADGROUP GROUP g ann BLOCK 0 STREAMS jobs >")
	watcher := g.dial(old).sendAndAwait(old, "XREAD BLOCK 0 STREAMS jobs $")

	g.freeze(replicas...)
	producer.sendAndAwait(old, "XADD jobs 1 n 1")
	g.require(producer.silent() && worker.silent() && watcher.silent(), "an entry was shown before its commit")
	replicas[0].Thaw() // The other may lack all that follows.
	producer.expect("$3 1-0")
	watcher.expect(entry(1))
	worker.expect(entry(1)).send("XREADGROUP GROUP g ann STREAMS jobs 0").expect(entry(1))
	producer.send("XADD jobs 2 n 2;XADD jobs 3 n 3;XADD jobs 4 n 4").expect("$3 2-0 $3 3-0 $3 4-0")
	worker.send("XREADGROUP GROUP g bob COUNT 1 STREAMS jobs >;XACK jobs g 2").expect(entry(2) + " :1")
	worker.send("XREADGROUP GROUP g cy COUNT 1 NOACK STREAMS jobs >").expect(entry(3))
	groups := func(node *testbed.Server) string { return node.Do("XINFO", "GROUPS", "jobs").String() }
	before := groups(old)

	old.Kill()
	replicas[1].Thaw()
	g.write()
	old.Start()
	primary, _ := g.settle(3)
	g.write()
	for _, node := range g.nodes {
		g.awaitData(node)
		if got := groups(node); got != before {
			t.Errorf("%s says %s, want %s", node, got, before)
		}
		pending := node.Client().Do(t.Context(), "XPENDING", "jobs", "g", "-", "+", 9).Val().([]any)
		if len(pending) != 1 || fmt.Sprint(pending[0].([]any)[:2], pending[0].([]any)[3]) != "[1-0 ann] 2" {
			t.Errorf("%s has %v pending, want 1-0 with two deliveries to ann", node, pending)
		}
	}
	g.dial(primary).send("XAUTOCLAIM jobs g bob 0 0 JUSTID;XREADGROUP GROUP g bob STREAMS jobs >").expect("*3 $3 0-0 *1 $3 1-0 *0 " + entry(4))
}
