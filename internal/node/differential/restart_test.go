package differential

import (
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// The other tests fill replicas from the stream. Here the data goes through full copies and files.
func TestDerivedTypesSurviveCopiesAndFiles(t *testing.T) {
	t.Parallel()
	r := &run{
		subject:    startSide(t, resp.RESP2, testbed.PicketNode),
		reference:  startSide(t, resp.RESP2, testbed.Redis),
		generators: selectGenerators("bitmaps,hyperloglogs,geo,sort,fieldexpiry"),
	}
	node := r.subject.client.server
	node.Do("CONFIG", "SET", "appendonly", "yes")
	testbed.Eventually(t, "the AOF to start", func() bool {
		return node.Info("aof_rewrite_scheduled")+node.Info("aof_rewrite_in_progress") == "00"
	})
	if err := r.play(*seedFlag); err != nil {
		t.Fatal(err)
	}
	// Chance may have left no field with a time.
	err := r.sendAll(exactly("HSET", "timed", "a", "1", "b", "2"), exactly("HEXPIREAT", "timed", "4000000000", "FIELDS", "1", "a"))
	if err != nil {
		t.Fatal(err)
	}
	want := readDataset(r.reference.inspector)
	expect := func(origin string, server *testbed.Server) {
		t.Helper()
		testbed.Eventually(t, origin, func() bool { return server.Info("loading") == "0" && server.Info("master_link_status") != "down" })
		if err := readDataset(connect(t, server, resp.RESP2)).differsFrom(want, clockToleranceMillis); err != nil {
			t.Errorf("%s differs in %v", origin, err)
		}
	}
	expect("Redis's copy of the node", startServer(t, testbed.Redis, node.ReplicaOf()))
	expect("a node's copy of Redis", startServer(t, testbed.PicketNode, r.reference.client.server.ReplicaOf()))

	node.Do("SAVE")
	node.Terminate()
	for _, kind := range []testbed.Kind{testbed.PicketNode, testbed.Redis} {
		for file, appendOnly := range map[string]string{"RDB": "no", "AOF": "yes"} {
			reader := startServer(t, kind, "dir "+node.Dir, "appendonly "+appendOnly)
			expect("the node's "+file+" in "+string(kind), reader)
			reader.Kill()
		}
	}
}
