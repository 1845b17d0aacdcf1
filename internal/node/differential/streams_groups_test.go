package differential

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// wholeStreams has a line for each stream, with all that streamContent leaves out but the consumers' own times.
func wholeStreams(c *connection) (lines []string) {
	for db := range databases {
		keys := c.pipeline(words("SELECT", strconv.Itoa(db)), words("KEYS", "*"))[1].leaves()
		for _, key := range slices.Sorted(slices.Values(keys)) {
			if c.must("TYPE", key).text != "stream" {
				continue
			}
			var texts []string
			items := reportOf(c.must("XINFO", "STREAM", key, "FULL", "COUNT", "0"))
			for i, item := range items[1:] {
				if name := items[i].text; name != "seen-time" && name != "active-time" {
					texts = append(texts, item.text)
				}
			}
			lines = append(lines, fmt.Sprintf("%d %q: %s %s", db, key, strings.Join(texts, " "), c.must("XINFO", "GROUPS", key)))
		}
	}
	return lines
}

func expectWholeStreams(t *testing.T, origin string, server *testbed.Server, want []string) {
	t.Helper()
	testbed.Eventually(t, origin, func() bool { return server.Info("loading") == "0" && server.Info("master_link_status") != "down" })
	got := wholeStreams(connect(t, server, resp.RESP2))
	if len(got) != len(want) {
		t.Fatalf("%s has %d streams, want %d", origin, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s differs\n   got %s\n  want %s", origin, got[i], want[i])
		}
	}
}

// Who is in a group, how far it has read, and when and how often each entry was
// delivered decide what is retried after a failover or a restart.
func TestGroupsSurviveReplicationAndFiles(t *testing.T) {
	t.Parallel()
	r := &run{
		subject:    startSide(t, resp.RESP2, testbed.PicketNode, testbed.PicketNode, testbed.Redis),
		reference:  startSide(t, resp.RESP2, testbed.Redis, testbed.PicketNode, testbed.Redis),
		generators: selectGenerators("streams"),
	}
	node, stock := r.subject.client.server, r.reference.client.server
	node.Do("CONFIG", "SET", "appendonly", "yes")
	testbed.Eventually(t, "the AOF to start", func() bool {
		return node.Info("aof_rewrite_scheduled")+node.Info("aof_rewrite_in_progress") == "00"
	})
	if err := r.play(*seedFlag); err != nil {
		t.Fatal(err)
	}
	// Chance may have left out some ways to change a group.
	for line := range strings.SplitSeq("XGROUP CREATE jobs g 0 MKSTREAM; XADD jobs 1 f 1; XADD jobs 2 f 2; XADD jobs 3 f 3; XADD jobs 4 f 4; "+
		"XADD jobs 5 f 5; XREADGROUP GROUP g ann COUNT 3 STREAMS jobs >; XREADGROUP GROUP g ann COUNT 1 STREAMS jobs 0; "+
		"XREADGROUP GROUP g bob COUNT 1 NOACK STREAMS jobs >; XDEL jobs 2; XAUTOCLAIM jobs g cy 0 2; XCLAIM jobs g idle 0 9; "+
		"XGROUP CREATE jobs done $ ENTRIESREAD 5; XSETID jobs 5 ENTRIESADDED 3", "; ") {
		if err := r.send(exactly(strings.Fields(line)...)); err != nil {
			t.Fatal(err)
		}
	}
	if err := r.compareData(); err != nil {
		t.Fatal(err)
	}
	// Redis tells its replicas less than it knows, so one of its own sets the standard.
	expectWholeStreams(t, "a node that follows Redis", r.reference.replicas[0].server, wholeStreams(r.reference.replicas[1]))
	expectWholeStreams(t, "a node's copy of Redis", startServer(t, testbed.PicketNode, stock.ReplicaOf()), wholeStreams(r.reference.inspector))

	r.subject.client.must("XSETID", "jobs", "5", "ENTRIESADDED", "4") // Fewer than a group has read.
	if _, err := r.subject.replicatedData(); err != nil {
		t.Fatal(err)
	}
	want := wholeStreams(r.subject.inspector)
	expectWholeStreams(t, "Redis's copy of the node", startServer(t, testbed.Redis, node.ReplicaOf()), want)
	node.Do("SAVE")
	node.Kill()
	for _, replica := range r.subject.replicas {
		replica.must("REPLICAOF", "NO", "ONE")
		expectWholeStreams(t, fmt.Sprint(replica.server, " after its promotion"), replica.server, want)
	}
	for _, kind := range []testbed.Kind{testbed.PicketNode, testbed.Redis} {
		for file, appendOnly := range map[string]string{"RDB": "no", "AOF": "yes"} {
			reader := startServer(t, kind, "dir "+node.Dir, "appendonly "+appendOnly)
			expectWholeStreams(t, "the node's "+file+" in "+string(kind), reader, want)
			reader.Kill()
		}
	}
}
