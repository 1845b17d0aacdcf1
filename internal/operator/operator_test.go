package operator

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/testbed"
)

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantFailure(t *testing.T, err error, code int, parts ...string) {
	t.Helper()
	if err == nil || ExitCode(err) != code {
		t.Fatalf("got %v, want exit code %d", err, code)
	}
	wantParts(t, err.Error(), parts...)
}

func addrOf(server *testbed.Server) model.Addr {
	return model.Addr{Host: testbed.Host, Port: uint16(server.Port)}
}

func TestStatusWarnsAndEscapes(t *testing.T) {
	ledger := []snapshot.Member{{ID: "a", Addr: "a:1"}, {ID: "gone", Addr: "z:1"}}
	best := view{from: "s:1", Group: snapshot.Group{
		Name: "g\x1b[2J\n", Durable: "ours", Epoch: 2, Quorum: 2,
		Primary: snapshot.Node{Addr: "a:1", Role: snapshot.Primary, Durability: snapshot.Durability{Node: "a", Group: "ours", Leading: true, Members: ledger}},
		Replicas: []snapshot.Node{
			{Addr: "b:1", Role: snapshot.Replica},
			{Addr: "c:1", Role: snapshot.Replica, Durability: snapshot.Durability{Node: "c", Group: "theirs", LedgerEpoch: 9, Members: ledger[:1]}},
		},
	}}
	stale := best
	stale.from, stale.Epoch = "s:2", 1
	best.Warnings, stale.Warnings = []string{"shared"}, []string{"shared", "own\n"}
	g := newGroup(best)
	g.judge(best.Durable)
	g.compare(byGroup([]view{stale, best})[0], []Asked{{Addr: "s:3"}})
	status := Status{Groups: []Group{g}}
	wantParts(t, status.String(), `g\x1b[2J\n: NO WORKING PRIMARY`, "durability-group-size", "b:1 has durability async", "c:1 belongs to another group",
		"no known node is member gone", "s:2 has a:1 in epoch 1", "s:3 does not watch", "a failover takes 2", "takes 3 members",
		"warning: shared", `supervisor s:2: own\n`)
	wantFailure(t, status.Err(), exitRefused, `g\x1b`)
}

func TestAnotherOutcomeIsNoSuccess(t *testing.T) {
	at := func(addr string, epoch model.Epoch) view {
		return view{Group: snapshot.Group{Epoch: epoch, Primary: snapshot.Node{Addr: addr}, Problem: "why"}}
	}
	_, err := judgeSwitchover(model.Switchover{}, at("a:1", 1), at("a:1", 1))
	wantFailure(t, err, exitRefused, "why")
	_, err = judgeSwitchover(model.Switchover{}, at("a:1", 1), at("a:1", 2))
	wantFailure(t, err, exitRefused, "still a:1")
	_, err = judgeSwitchover(model.Switchover{To: model.Addr{Host: "c", Port: 1}}, at("a:1", 1), at("b:1", 2))
	wantFailure(t, err, exitRefused, "not c:1")
}

func TestAsyncGroupsBehindAPassword(t *testing.T) {
	t.Parallel()
	monitor := func(name string) string {
		return fmt.Sprintf("sentinel monitor %s %s %d 1", name, testbed.Host, testbed.Start(t, testbed.Redis).Port)
	}
	supervisor := testbed.Start(t, testbed.PicketSupervisor, "requirepass secret", monitor("g"), monitor("h"))
	c := Client{Supervisors: []model.Addr{addrOf(supervisor)}, Timeout: testbed.Patience}
	_, err := c.Status(t.Context(), "")
	wantFailure(t, err, exitError, "PICKET_PASSWORD")

	path := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(path, []byte("\ufeffsecret\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if c.Password, err = ReadPassword(path, ""); err != nil {
		t.Fatal(err)
	}
	awaitStatus(t, c, "g: ok", "durability async")
	_, err = c.Status(t.Context(), "nope")
	wantFailure(t, err, exitError, `named "nope"`)
	_, err = c.Switchover(t.Context(), model.Switchover{})
	wantFailure(t, err, exitError, "2 groups")
	_, err = c.Switchover(t.Context(), model.Switchover{Group: "g", To: model.Addr{Host: "a", Port: 1}})
	wantFailure(t, err, exitRefused, "not a node of g")
	_, err = c.RemoveMember(t.Context(), "g", "a:1")
	wantFailure(t, err, exitRefused, "async")
}

func awaitStatus(t *testing.T, c Client, parts ...string) (status Status) {
	t.Helper()
	testbed.Retry(t, func() (err error) {
		status, err = c.Status(t.Context(), "g")
		for _, part := range parts {
			if err == nil && !strings.Contains(status.String(), part) {
				err = fmt.Errorf("%q is missing from:\n%v", part, status)
			}
		}
		return err
	})
	return status
}

func TestOperatingAMajorityGroup(t *testing.T) {
	t.Parallel()
	nodes := []*testbed.Server{testbed.Start(t, testbed.PicketNode, "durability majority")}
	for range 3 {
		nodes = append(nodes, testbed.Start(t, testbed.PicketNode, "durability majority", nodes[0].ReplicaOf()))
	}
	c := Client{Timeout: testbed.Patience}
	for range 3 {
		c.Supervisors = append(c.Supervisors, addrOf(testbed.Start(t, testbed.PicketSupervisor,
			fmt.Sprintf("sentinel monitor g %s %d 2", testbed.Host, nodes[0].Port), "sentinel down-after-milliseconds g 1000")))
	}
	awaitStatus(t, c, "g: ok", "committed members: 4", nodes[1].Addr()+"  replica", nodes[2].Addr()+"  replica", nodes[3].Addr()+"  replica")
	nodes[0].Do("SET", "k", "v")

	if switched, err := c.Switchover(t.Context(), model.Switchover{To: addrOf(nodes[1])}); err != nil || switched.Primary != nodes[1].Addr() {
		t.Fatalf("got %v, %v", switched, err)
	}
	awaitStatus(t, c, "g: ok", "primary "+nodes[1].Addr(), "committed members: 4")
	testbed.Eventually(t, "the replicas to follow", func() bool { return nodes[1].Info("connected_slaves") == "3" })
	if value := nodes[1].Do("GET", "k").Val(); value != "v" {
		t.Fatalf("the new primary has %v", value)
	}

	_, err := c.RemoveMember(t.Context(), "", nodes[3].Addr())
	wantFailure(t, err, exitRefused, "stop it first")
	nodes[3].Kill()
	testbed.Eventually(t, "the link to end", func() bool { return nodes[1].Info("connected_slaves") == "2" })
	if removed, err := c.RemoveMember(t.Context(), "", nodes[3].Addr()); err != nil || removed.CommittedMembers != 3 {
		t.Fatalf("got %v, %v", removed, err)
	}

	nodes[0].Kill()
	nodes[1].Kill()
	down := awaitStatus(t, c, "NO WORKING PRIMARY", "2 intact members of 3", "--accept-data-loss")
	wantFailure(t, down.Err(), exitRefused)
	testbed.Retry(t, func() error {
		_, err := c.Switchover(t.Context(), model.Switchover{AcceptDataLoss: true})
		return err
	})
	awaitStatus(t, c, "g: ok", "primary "+nodes[2].Addr())
}
