package probe

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

const minimalACL = "user picket on >secret resetchannels &__sentinel__:hello +multi +exec +slaveof +ping +info " +
	"+subscribe +publish +config|rewrite +client|setname +client|kill +script|kill"

func eachNode(t *testing.T, test func(*testing.T, testbed.Kind)) {
	eachKind(t, test, testbed.Redis, testbed.Valkey)
}

func savedAsReplica(t *testing.T, server *testbed.Server) bool {
	text, err := os.ReadFile(server.ConfigPath)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Contains(string(text), "\nreplicaof ")
}

func clientList(server *testbed.Server) string { return fmt.Sprint(server.Do("CLIENT", "LIST").Val()) }

// healthyOutcome allows for there being no script to kill.
func healthyOutcome(op model.NodeOp) model.Outcome {
	if op == model.KillScript {
		return model.Rejected
	}
	return model.Answered
}

func TestFailoverUnderMinimalACL(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		old := testbed.Start(t, kind, minimalACL)
		heir := testbed.Start(t, kind, minimalACL, old.ReplicaOf(), "replica-priority 7")
		old.Do("SET", "k", "v")
		testbed.Eventually(t, "the copy", func() bool { return heir.Info("db0") != "" && heir.Info("master_link_status") == "up" })
		r := newRig(t, model.Credentials{User: "picket", Password: "secret"})
		r.WatchNode(nodeAt(heir.Port))
		r.wantChannel(true)
		r.wantNode(request(heir.Port, model.Announce), model.Answered)

		primary := r.wantNode(request(old.Port, model.Inspect), model.Answered).Info
		if primary.Role != model.RolePrimary || primary.Keys != 1 || !slices.Equal(primary.Replicas, []model.Addr{local(heir.Port)}) {
			t.Fatalf("primary: %+v", primary)
		}
		before := r.wantNode(request(heir.Port, model.Survey), model.Answered).Info
		if !before.LinkUp || before.Upstream != local(old.Port) || before.Priority != 7 || before.History != primary.History {
			t.Fatalf("replica: %+v", before)
		}
		promoted := r.wantNode(request(heir.Port, model.Promote), model.Answered)
		if got := promoted.Info; got.Role != model.RolePrimary || got.Parent != before.History || got.Fork != got.Offset || promoted.Detail != "" {
			t.Fatalf("promoted: %+v", promoted)
		}
		if savedAsReplica(t, heir) {
			t.Fatal("the new primary would restart as a replica")
		}
		r.wantChannel(false)
		r.wantChannel(true)
		for range 2 {
			if got := r.wantNode(follow(old.Port, heir.Port), model.Answered).Info; got.Upstream != local(heir.Port) {
				t.Fatalf("demoted: %+v", got)
			}
		}
		r.UnwatchNode(nodeAt(old.Port))
		testbed.Eventually(t, "the rewrite of an unwatched node", func() bool { return savedAsReplica(t, old) })
		if denials, _ := heir.Do("ACL", "LOG").Slice(); len(denials) > 0 || r.logs.Len() > 0 {
			t.Fatalf("ACL LOG %v, warnings %v", denials, r.logs.All())
		}
	})
}

func TestCloseSendsTheOwedRewrite(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis)
	r := newRig(t, model.Credentials{})
	if got := r.wantNode(follow(server.Port, 0), model.Answered).Info; got.Upstream != local(0) {
		t.Fatalf("parked: %+v", got)
	}
	r.Close()
	testbed.Eventually(t, "the rewrite", func() bool { return savedAsReplica(t, server) })
}

func TestRoleChangeWithCommandsWithheld(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		const user = "user picket on >secret allchannels +@all "
		for config, want := range map[string]struct {
			outcome model.Outcome
			detail  string
		}{
			user + "-client|kill":                   {model.Answered, "clients were not disconnected: NOPERM"},
			user + "\nrename-command CLIENT hidden": {model.Answered, "clients were not disconnected: ERR unknown command"},
			user + "\nrename-command EXEC hidden":   {model.Answered, ""},
			user + "-multi":                         {model.Answered, ""},
			user + "-slaveof":                       {model.Denied, "NOPERM"},
		} {
			server := testbed.Start(t, kind, config, "replicaof 127.0.0.1 0")
			reply := newRig(t, model.Credentials{User: "picket", Password: "secret"}).wantNode(request(server.Port, model.Promote), want.outcome)
			testbed.Eventually(t, "the role", func() bool {
				role := server.Info("role")
				return role != "" && (role == "master") == (want.outcome == model.Answered)
			})
			if !strings.HasPrefix(reply.Detail, want.detail) {
				t.Errorf("%q: detail %q", config, reply.Detail)
			}
		}
	})
}

func TestRefusedRewriteIsLogged(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis, "rename-command CONFIG hidden")
	r := newRig(t, model.Credentials{})
	r.wantNode(request(server.Port, model.Promote), model.Answered)
	testbed.Eventually(t, "a warning", func() bool { return r.logs.FilterMessageSnippet("CONFIG REWRITE").Len() == 1 })
}

func TestKilledIdleConnectionsFailNothing(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind)
		r := newRig(t, model.Credentials{})
		for range 3 {
			for op := model.Ping; op <= model.Promote; op++ {
				r.wantNode(request(server.Port, op), healthyOutcome(op))
				testbed.Retry(t, func() error { return server.Client().Do(t.Context(), "CLIENT", "KILL", "TYPE", "normal").Err() })
			}
		}
		r.wantNode(request(server.Port, model.Ping), model.Answered)
		server.Kill()
		for op := model.Ping; op <= model.Follow; op++ {
			r.wantNode(request(server.Port, op), model.Refused)
		}
		server.Start()
		r.wantNode(request(server.Port, model.Ping), model.Answered)
		server.Kill()
		server.Start()
		for _, want := range []bool{true, false} {
			if reply := r.wantNode(request(server.Port, model.Ping), model.Answered); reply.Reconnected != want {
				t.Fatalf("after a restart between two PINGs, Reconnected is not %v", want)
			}
		}
	})
}

func TestRoleChangeIsNeverRepeated(t *testing.T) {
	t.Parallel()
	var changes atomic.Int32
	port := scripted(t, func(command string) string {
		if strings.HasPrefix(command, "SLAVEOF") {
			changes.Add(1)
			return hangUp
		}
		return "+OK\r\n"
	})
	newRig(t, model.Credentials{}).wantNode(request(port, model.Promote), model.Lost)
	if changes.Load() != 1 {
		t.Fatalf("SLAVEOF was sent %d times", changes.Load())
	}
}

func TestTimeoutHoldsBehindAStuckRequest(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis)
	r := newRig(t, model.Credentials{})
	server.Freeze()
	r.SendToNode(request(server.Port, model.Inspect))
	for _, op := range []model.NodeOp{model.Ping, model.Redial, model.Survey} {
		brief := request(server.Port, op)
		brief.Timeout = 20 * time.Millisecond
		r.wantNode(brief, model.Lost)
	}
	server.Thaw()
	if reply := next(t, r.fromNode); reply.Request.Op != model.Inspect || reply.Outcome != model.Answered {
		t.Fatalf("%+v", reply)
	}
}

// A reset, unlike an ordinary close, discards what the kernel has yet to deliver.
func TestTimedOutCommandResetsItsConnection(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", testbed.Addr(0))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	promote := request(listener.Addr().(*net.TCPAddr).Port, model.Promote)
	promote.Timeout = time.Second
	newRig(t, model.Credentials{}).wantNode(promote, model.Lost)
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if _, err := io.ReadAll(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Fatalf("the connection ended with %v", err)
	}
}

func TestCloseInterruptsReads(t *testing.T) {
	t.Parallel()
	seen := make(chan string, 16)
	port := scripted(t, func(command string) string { seen <- command; return "" })
	r := newRig(t, model.Credentials{})
	endless := request(port, model.Ping)
	endless.Timeout = time.Hour
	r.SendToNode(endless)
	next(t, seen)
	closed := make(chan bool, 1)
	go func() { r.Close(); closed <- true }()
	if next(t, closed); len(r.fromNode) > 0 {
		t.Fatalf("reply after Close: %+v", <-r.fromNode)
	}
}

func TestWritePauseBlocksOnlyAnnounce(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis)
	r := newRig(t, model.Credentials{})
	server.Do("CLIENT", "PAUSE", "100000", "WRITE")
	r.SendToNode(request(server.Port, model.Announce))
	testbed.Eventually(t, "PUBLISH to block", func() bool { return server.Info("blocked_clients") == "1" })
	r.wantNode(request(server.Port, model.Ping), model.Answered)
	r.wantNode(request(server.Port, model.Survey), model.Answered)
}

func TestIdleCommandConnectionIsClosed(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis)
	newRig(t, model.Credentials{}).wantNode(request(server.Port, model.Survey), model.Answered)
	open := func() bool { return strings.Contains(clientList(server), "name=sentinel-aaaaaaaa-cmd") }
	if !open() {
		t.Fatalf("no named connection in %s", clientList(server))
	}
	testbed.Eventually(t, "the connection to close", func() bool { return !open() })
}

func TestRefusedLogin(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		for _, config := range []string{"", "rename-command AUTH hidden"} {
			open := testbed.Start(t, kind, config)
			r := newRig(t, model.Credentials{Password: "secret"})
			r.WatchNode(nodeAt(open.Port))
			r.wantChannel(true)
			for op := model.Ping; op <= model.Promote; op++ {
				r.wantNode(request(open.Port, op), healthyOutcome(op))
			}
			if r.logs.Len() != 1 || strings.Contains(fmt.Sprint(r.logs.All()[0].ContextMap()), "secret") {
				t.Fatalf("warnings: %v", r.logs.All())
			}
		}
		locked := testbed.Start(t, kind, "requirepass other")
		r := newRig(t, model.Credentials{Password: "secret"})
		for _, op := range []model.NodeOp{model.Ping, model.Vet, model.KillScript, model.Announce, model.Survey, model.Promote, model.Pause, model.Park} {
			if reply := r.wantNode(request(locked.Port, op), model.Denied); !strings.Contains(reply.Detail, "wrong user or password") {
				t.Errorf("op %d: detail %q", op, reply.Detail)
			}
		}
		locked.Do("CONFIG", "SET", "requirepass", "secret")
		r.wantNode(request(locked.Port, model.Ping), model.Answered)
	})
}

func TestUnwellNodes(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		r := newRig(t, model.Credentials{})
		stale := testbed.Start(t, kind, "replicaof 127.0.0.1 0")
		stale.Do("CONFIG", "SET", "replica-serve-stale-data", "no")
		r.wantNode(request(stale.Port, model.Ping), model.Answered)
		r.wantFindings(stale.Port)
		if info := r.wantNode(request(stale.Port, model.Inspect), model.Answered).Info; info.LinkUp || info.LinkDownFor >= 0 {
			t.Fatalf("never linked: %+v", info)
		}

		busy := testbed.Start(t, kind, "busy-reply-threshold 1")
		go busy.Client().Eval(t.Context(), "while true do end", nil)
		testbed.Eventually(t, "BUSY", func() bool {
			r.SendToNode(request(busy.Port, model.Redial))
			reply := next(t, r.fromNode)
			return reply.Outcome == model.Rejected && reply.Busy
		})
		r.wantNode(request(busy.Port, model.Promote), model.Rejected)
		r.wantFindings(busy.Port)
		r.wantNode(request(busy.Port, model.KillScript), model.Answered)
		testbed.Eventually(t, "the script to end", func() bool { return busy.Info("role") != "" })
		if reply := r.wantNode(request(busy.Port, model.Ping), model.Answered); reply.Busy || reply.Info.Loading {
			t.Fatalf("after the script: %+v", reply)
		}

		loading := testbed.Start(t, kind, "key-load-delay 20000", "loading-process-events-interval-bytes 1024", "rdbcompression no")
		loading.Do("EVAL", "for i=1,3000 do redis.call('SET',i,string.rep('x',1024)) end return 1", 0)
		loading.Do("SAVE")
		loading.Kill()
		loading.Launch()
		testbed.Eventually(t, "loading", func() bool { return loading.Info("loading") == "1" })
		r.WatchNode(nodeAt(loading.Port))
		r.wantChannel(true)
		if !r.wantNode(request(loading.Port, model.Ping), model.Answered).Info.Loading {
			t.Fatal("PING does not show the loading")
		}
		r.wantFindings(loading.Port)
		r.wantNode(request(loading.Port, model.Promote), model.Rejected)
		if info := r.wantNode(request(loading.Port, model.Survey), model.Answered).Info; !info.Loading || !strings.Contains(info.Text, "\r\nloading:1\r\n") {
			t.Fatalf("loading: %+v", info)
		}
	})
}

func TestFullNodeSaysWhy(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis)
	server.Do("CONFIG", "SET", "maxclients", "1")
	r := newRig(t, model.Credentials{})
	// The server's reset can overtake its message.
	testbed.Eventually(t, "the server's reason", func() bool {
		r.SendToNode(request(server.Port, model.Ping))
		reply := next(t, r.fromNode)
		return reply.Outcome == model.Rejected && strings.Contains(reply.Detail, "max number of clients")
	})
}

func BenchmarkPing(b *testing.B) {
	ping := request(testbed.Start(b, testbed.Redis).Port, model.Ping)
	r := newRig(b, model.Credentials{})
	b.ReportAllocs()
	for b.Loop() {
		r.SendToNode(ping)
		if reply := <-r.fromNode; reply.Outcome != model.Answered {
			b.Fatal(reply.Detail)
		}
	}
}
