package durabletest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// wantNoStart requires a node to exit with a message, and to leave its files as they were.
func (g *group) wantNoStart(node *testbed.Server, message string) {
	g.Helper()
	files := func() (all string) {
		paths, err := filepath.Glob(filepath.Join(node.Dir, "appendonlydir", "*"))
		g.must(err)
		for _, path := range append(paths, filepath.Join(node.Dir, memberFile)) {
			all += path + g.readFile(path)
		}
		return all
	}
	before := files()
	node.Launch()
	g.require(node.Wait() == 1 && strings.Contains(node.Log(), message), "no failure that says "+message)
	g.require(files() == before, "the files changed")
}

func TestAMemberThatCannotStart(t *testing.T) {
	t.Parallel()
	g := deploy(t, synced)
	_, replicas := g.settle(3)
	node := replicas[0]
	node.Kill()
	g.configure(node, "durability async")
	g.wantNoStart(node, "but its config says durability async; set durability majority, or delete that file")
	g.configure(node, majority)

	path := filepath.Join(node.Dir, memberFile)
	record := g.readFile(path)
	for message, damaged := range map[string]string{
		"its checksum does not match":           strings.Replace(record, " syncing ", " shutdown ", 1),
		"it is damaged; if you delete it":       record[:len(record)/2],
		`format "2" is not one that this relea`: strings.Replace(record, " 1 ", " 2 ", 1),
	} {
		g.writeFile(path, damaged)
		g.wantNoStart(node, message)
	}
	g.must(os.Remove(path))
	node.Start()
	g.settle(3)
	g.write()
	g.awaitData(node)
}

func TestAGroupTooSmallOrOfMixedModes(t *testing.T) {
	t.Parallel()
	g := startNodes(t, 2, majority)
	primary := g.nodes[0]
	g.wantRefusal(primary, "NOREPLICAS this node has majority durability and belongs to no group yet", "SET", "key", "value")
	lone := testbed.Start(t, testbed.PicketNode, majority)
	misled := g.dial(lone).send("ROLE").expect("*3 $6 master :0 *0")
	lone.Do("REPLICAOF", testbed.Host, primary.Port)
	misled.expectClosed()
	lone.Kill()

	async := testbed.Start(t, testbed.PicketNode, primary.ReplicaOf())
	g.awaitLink(async, primary)
	g.supervise(1)
	g.awaitStatus(2, "committed members: 2", "serves nothing until it has durability-group-size members",
		async.Addr()+" has durability async, and the group has majority")
	for _, command := range [][]any{{"SET", "key", "value"}, {"GET", "key"}} {
		g.wantRefusal(primary, "NOREPLICAS this node's group has yet to reach durability-group-size members", command...)
	}

	async.Do("CONFIG", "SET", "durability", "majority")
	g.nodes = append(g.nodes, async)
	g.settle(3)
	g.write()
}

func TestANewNodeThatFollowsAReplica(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	primary, replicas := g.settle(3)
	node := g.addNode(replicas[0])
	g.awaitLog(node, "members follow their primary directly: use "+primary.ReplicaOf())
	node.Do("REPLICAOF", testbed.Host, primary.Port)
	g.settle(4)
}

// A primary that has lost its disk and its setting is the likeliest way to overwrite every copy.
func TestAnEmptyAsyncNodeAtThePrimarysAddress(t *testing.T) {
	t.Parallel()
	g := deploy(t)
	old, replicas := g.settle(3)
	g.supervisors[0].Kill()
	old.Kill()
	g.wipe(old)
	g.configure(old, "durability async")
	old.Start()
	for _, replica := range replicas {
		g.awaitLog(replica, "this node has durability async, and the caller expects majority")
	}
	g.supervisors[0].Start()
	testbed.Eventually(t, "another primary", func() bool { return g.named() != old })
	g.write()
	g.awaitStatus(0, old.Addr()+" has durability async, and the group has majority")
}

func TestANodeOfAnotherGroup(t *testing.T) {
	t.Parallel()
	other := startNodes(t, 1, majority, synced, "durability-group-size 1")
	other.supervise(1)
	other.settle(1)
	other.nodes[0].Do("SET", "theirs", "precious")
	other.supervisors[0].Kill()
	other.nodes[0].Kill()

	g := deploy(t, synced)
	_, replicas := g.settle(3)
	node := replicas[0]
	node.Kill()
	g.restore(node, other.nodes[0].Dir)
	node.Start()
	g.awaitLog(node, "and the caller belongs to")
	g.awaitLog(g.supervisors[0], node.Addr()+" is a member of another group")
	g.awaitStatus(0, node.Addr()+" belongs to another group")
	g.wantPicket(0, "the primary is now "+replicas[1].Addr(), "switchover")
	g.write()
	g.wantRefusal(node, "MASTERDOWN", "GET", "theirs")

	node.Kill()
	other.restore(other.nodes[0], node.Dir)
	other.nodes[0].Start()
	other.supervisors[0].Start()
	primary, _ := other.settle(1)
	g.require(primary.Do("GET", "theirs").Val() == "precious" && primary.Do("DBSIZE").Val() == int64(1), "the other group's data changed")
}

func TestRestoredAndCopiedFolders(t *testing.T) {
	t.Parallel()
	g := deploy(t, synced)
	primary, replicas := g.settle(3)
	snapshot := func(node *testbed.Server) string {
		g.freeze(node)
		defer node.Thaw()
		return g.backUp(node)
	}
	ofPrimary, ofReplica := snapshot(primary), snapshot(replicas[0])

	t.Log("a copy on a second node")
	twin := testbed.New(t, testbed.PicketNode, testbed.Port(t), majority, synced, primary.ReplicaOf())
	g.restore(twin, ofReplica)
	twin.Start()
	g.awaitLog(twin, "a data folder must not be copied to a second node")
	g.require(follows(replicas[0], primary) && !strings.Contains(primary.Info("durability_ledger"), "/"+strings.Split(twin.Addr(), ":")[1]),
		"the copy took the member's place")
	twin.Kill()

	t.Log("an old folder on a replica")
	g.freeze(replicas[1]) // So the other acknowledges.
	g.write()
	replicas[1].Thaw()
	replicas[0].Kill()
	g.restore(replicas[0], ofReplica)
	replicas[0].Start()
	g.awaitLog(replicas[0], "as if restored from a backup")
	g.awaitLog(primary, "as if restored from a backup")
	g.settle(3)
	g.awaitData(replicas[0])

	t.Log("an old folder on the primary")
	g.write()
	g.awaitData(replicas[0])
	g.awaitData(replicas[1])
	g.supervisors[0].Freeze() // The restored node must be back before anything is decided.
	primary.Kill()
	g.restore(primary, ofPrimary)
	primary.Start()
	g.wantRefusal(primary, "waiting to be told who leads its group", "GET", "count")
	g.supervisors[0].Thaw()
	g.write()
	g.settle(3)
	g.awaitData(primary)
}
