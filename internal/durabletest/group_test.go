package durabletest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	groupName = "orders"
	majority  = "durability majority"
	synced    = "appendonly yes\nappendfsync always"
	// memberFile is in a node's folder.
	memberFile = "dump.rdb.member"
)

func TestMain(m *testing.M) {
	logging.Disable() // Broken connections are the subject here, not news.
	os.Exit(m.Run())
}

// group is Picket nodes and their supervisors. Unless a test is about the supervisors, one is enough.
type group struct {
	testing.TB
	config []string
	// nodes are those that should be members while they run.
	nodes, supervisors []*testbed.Server
	// written counts the acknowledged increments of the key "count".
	written int
}

// startNodes starts a primary and its replicas, with the given config lines.
func startNodes(t testing.TB, count int, config ...string) *group {
	t.Helper()
	g := &group{TB: t, config: config, nodes: []*testbed.Server{testbed.Start(t, testbed.PicketNode, config...)}}
	for range count - 1 {
		g.awaitLink(g.addNode(g.nodes[0]), g.nodes[0])
	}
	return g
}

// deploy returns a group of three that serves, and has had a write.
func deploy(t testing.TB, config ...string) *group {
	t.Helper()
	g := startNodes(t, 3, append(config, majority)...)
	g.supervise(1)
	g.settle(3)
	g.write()
	return g
}

func (g *group) addNode(primary *testbed.Server) *testbed.Server {
	g.Helper()
	node := testbed.Start(g, testbed.PicketNode, append(slices.Clone(g.config), primary.ReplicaOf())...)
	g.nodes = append(g.nodes, node)
	return node
}

func (g *group) supervisorConfig(quorum int) []string {
	return []string{
		fmt.Sprintf("sentinel monitor %s %s %d %d", groupName, testbed.Host, g.nodes[0].Port, quorum),
		"sentinel down-after-milliseconds " + groupName + " 3000",
		"sentinel failover-timeout " + groupName + " 5000",
	}
}

func (g *group) supervise(count int) {
	g.Helper()
	for range count {
		config := append(g.supervisorConfig(count/2+1), "sentinel crash-down-after-milliseconds "+groupName+" 100")
		g.supervisors = append(g.supervisors, testbed.Start(g, testbed.PicketSupervisor, config...))
	}
}

// named returns the node that the first supervisor gives to clients.
func (g *group) named() *testbed.Server {
	g.Helper()
	addr, err := g.supervisors[0].Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", groupName).StringSlice()
	g.must(err)
	i := slices.IndexFunc(g.nodes, func(n *testbed.Server) bool { return strconv.Itoa(n.Port) == addr[1] })
	if i < 0 {
		g.Fatalf("the supervisor names %v, which is not one of the group's nodes", addr)
	}
	return g.nodes[i]
}

// settle waits until a primary has committed that many members, every running node is
// an intact one, and the supervisors know it. It returns the primary and the running replicas.
func (g *group) settle(members int) (primary *testbed.Server, replicas []*testbed.Server) {
	g.Helper()
	testbed.Retry(g, func() error {
		primary, replicas = g.named(), nil
		if !primary.Running() {
			return fmt.Errorf("the primary is still %s", primary)
		}
		lead := g.membership(primary)
		if count := primary.Info("durability_members"); count != strconv.Itoa(members) || len(lead.Ledger.Members) != members || !lead.Ledger.Formed {
			return fmt.Errorf("%s has %s committed members: %+v", primary, count, lead)
		}
		for _, node := range g.nodes {
			if node == primary || !node.Running() {
				continue
			}
			own := g.membership(node)
			if !own.Intact || own.Ledger.String() != lead.Ledger.String() || !lead.Ledger.Has(own.Node) || !follows(node, primary) {
				return fmt.Errorf("%s is not in step with %s: %+v", node, primary, own)
			}
			replicas = append(replicas, node)
		}
		return g.supervisorsSee(replicas)
	})
	return primary, replicas
}

func (g *group) supervisorsSee(replicas []*testbed.Server) error {
	for _, s := range g.supervisors {
		view := s.Do("SENTINEL", "MASTER", groupName).String()
		if !strings.Contains(view, " flags master ") || !strings.Contains(view, fmt.Sprintf(" num-other-sentinels %d ", len(g.supervisors)-1)) {
			return fmt.Errorf("%s says %s", s, view)
		}
		listed := s.Do("SENTINEL", "REPLICAS", groupName).String()
		for _, replica := range replicas {
			_, entry, _ := strings.Cut(listed, "name "+replica.Addr())
			if entry, _, _ = strings.Cut(entry, "]"); !strings.Contains(entry, " flags slave ") {
				return fmt.Errorf("%s sees %s as %q", s, replica, entry)
			}
		}
	}
	return nil
}

func (g *group) membership(node *testbed.Server) model.Membership {
	g.Helper()
	fields := map[string]string{}
	for line := range strings.Lines(node.Client().Info(g.Context(), "replication").Val()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	membership, err := model.ParseMembership(fields)
	g.must(err)
	return membership
}

func follows(replica, primary *testbed.Server) bool {
	return replica.Info("master_port") == strconv.Itoa(primary.Port) && replica.Info("master_link_status") == "up"
}

func (g *group) awaitLink(replica, primary *testbed.Server) {
	g.Helper()
	testbed.Eventually(g, fmt.Sprint(replica, " to follow ", primary), func() bool { return follows(replica, primary) })
}

// write shows that the group serves, and has every earlier write exactly once.
func (g *group) write() {
	g.Helper()
	var primary *testbed.Server
	testbed.Retry(g, func() error {
		if primary = g.named(); !primary.Running() || primary.Info("role") != "master" {
			return fmt.Errorf("%s is no primary", primary)
		}
		return primary.Client().DBSize(g.Context()).Err()
	})
	g.written++
	if count, _ := primary.Do("INCR", "count").Int(); count != g.written {
		g.Fatalf("%s counts %d writes, and %d were acknowledged", primary, count, g.written)
	}
}

// awaitData waits until a replica has every write.
func (g *group) awaitData(replica *testbed.Server) {
	g.Helper()
	testbed.Eventually(g, replica.String()+" to have every write", func() bool {
		return replica.Client().Get(g.Context(), "count").Val() == strconv.Itoa(g.written)
	})
}

// picket runs an operator's command, and returns its output and exit status.
func (g *group) picket(args ...string) (string, int) {
	g.Helper()
	p := testbed.Run(g, slices.Concat([]string{testbed.Picket(g)}, args, []string{"--supervisor", g.supervisors[0].Addr()})...)
	status := p.Wait()
	return p.Log(), status
}

// wantPicket runs an operator's command once.
func (g *group) wantPicket(status int, text string, args ...string) {
	g.Helper()
	if output, got := g.picket(args...); got != status || !strings.Contains(output, text) {
		g.Fatalf("picket %v ended with %d, want %d and %q:\n%s", args, got, status, text, output)
	}
}

func (g *group) awaitStatus(status int, texts ...string) {
	g.Helper()
	testbed.Retry(g, func() error {
		output, got := g.picket("status")
		if got != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
			return fmt.Errorf("picket status ended with %d, want %d and %q:\n%s", got, status, texts, output)
		}
		return nil
	})
}

func (g *group) awaitLog(s *testbed.Server, text string) {
	g.Helper()
	testbed.Eventually(g, fmt.Sprintf("%s to log %q", s, text), func() bool { return strings.Contains(s.Log(), text) })
}

func (g *group) wantRefusal(s *testbed.Server, text string, args ...any) {
	g.Helper()
	if cmd := s.Client().Do(g.Context(), args...); cmd.Err() == nil || !strings.Contains(cmd.Err().Error(), text) {
		g.Fatalf("%s: %v, want an error with %q", s, cmd, text)
	}
}

// freeze returns only once the nodes have stopped, so that none acknowledges anything more.
func (g *group) freeze(nodes ...*testbed.Server) {
	g.Helper()
	for _, node := range nodes {
		node.Freeze()
		testbed.Retry(g, func() error {
			_, err := syscall.Wait4(node.PID(), nil, syscall.WUNTRACED, nil)
			return err
		})
	}
}

// wipe removes a stopped node's data, as a new disk would.
func (g *group) wipe(node *testbed.Server) {
	g.Helper()
	for _, name := range []string{memberFile, "dump.rdb", "appendonlydir"} {
		g.must(os.RemoveAll(filepath.Join(node.Dir, name)))
	}
}

// backUp copies the data of a stopped node that has an AOF.
func (g *group) backUp(node *testbed.Server) (dir string) {
	g.Helper()
	dir = g.TempDir()
	g.copyData(node.Dir, dir)
	return dir
}

func (g *group) restore(node *testbed.Server, backup string) {
	g.Helper()
	g.wipe(node)
	g.copyData(backup, node.Dir)
}

func (g *group) copyData(from, to string) {
	g.Helper()
	g.must(os.CopyFS(filepath.Join(to, "appendonlydir"), os.DirFS(filepath.Join(from, "appendonlydir"))))
	g.writeFile(filepath.Join(to, memberFile), g.readFile(filepath.Join(from, memberFile)))
}

func (g *group) readFile(path string) string {
	g.Helper()
	text, err := os.ReadFile(path)
	g.must(err)
	return string(text)
}

func (g *group) writeFile(path, text string) {
	g.Helper()
	g.must(os.WriteFile(path, []byte(text), 0o600))
}

// configure adds a line to a node's config file, where it overrides the earlier ones.
func (g *group) configure(node *testbed.Server, line string) {
	g.Helper()
	g.writeFile(node.ConfigPath, g.readFile(node.ConfigPath)+line+"\n")
}

func (g *group) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *group) require(holds bool, otherwise string) {
	g.Helper()
	if !holds {
		g.Fatal(otherwise)
	}
}
