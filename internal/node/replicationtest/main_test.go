package replicationtest

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/picket-ha/picket/internal/testbed"
)

const picket = testbed.PicketNode

func TestMain(m *testing.M) {
	logging.Disable() // Broken connections are the subject here, not news.
	// The tests mostly wait for timers, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "10")
	os.Exit(m.Run())
}

// node is a data node of any kind.
type node struct {
	*testbed.Server
	t *testing.T
}

func start(t *testing.T, kind testbed.Kind, config ...string) *node {
	t.Helper()
	return &node{testbed.Start(t, kind, append([]string{"enable-debug-command yes"}, config...)...), t}
}

// startReplica returns once the new node holds this one's data and receives its stream.
func (n *node) startReplica(kind testbed.Kind, config ...string) *node {
	n.t.Helper()
	replica := start(n.t, kind, append([]string{n.ReplicaOf()}, config...)...)
	n.replicate(replica)
	return replica
}

// eachKind runs a test for Picket and for both of its peers.
func eachKind(t *testing.T, test func(t *testing.T, kind testbed.Kind)) {
	t.Parallel()
	for _, kind := range []testbed.Kind{picket, testbed.Redis, testbed.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// eachPairing runs a test for every primary and replica of which at least one is Picket.
func eachPairing(t *testing.T, test func(t *testing.T, primaryKind, replicaKind testbed.Kind)) {
	t.Parallel()
	for _, pair := range [][2]testbed.Kind{
		{picket, picket}, {picket, testbed.Redis}, {picket, testbed.Valkey}, {testbed.Redis, picket}, {testbed.Valkey, picket},
	} {
		t.Run(fmt.Sprintf("%s_to_%s", pair[0], pair[1]), func(t *testing.T) {
			t.Parallel()
			test(t, pair[0], pair[1])
		})
	}
}

func (n *node) follow(port int) { n.Do("REPLICAOF", testbed.Host, port) }

func (n *node) promote() { n.Do("REPLICAOF", "NO", "ONE") }

// freeze returns only once every thread has stopped, which the signal alone does not promise.
func (n *node) freeze() {
	n.t.Helper()
	n.Freeze()
	testbed.Eventually(n.t, n.String()+" to stop", func() bool {
		pid, _ := syscall.Wait4(n.PID(), nil, syscall.WUNTRACED|syscall.WNOHANG, nil)
		return pid == n.PID()
	})
}

func (n *node) digest() string { return fmt.Sprint(n.Do("DEBUG", "DIGEST").Val()) }

func (n *node) get(key string) string { return n.Client().Get(n.t.Context(), key).Val() }

func (n *node) number(field string) int {
	n.t.Helper()
	value, err := strconv.Atoi(n.Info(field))
	if err != nil {
		n.t.Fatalf("%s of %s: %v", field, n, err)
	}
	return value
}

// await waits for an INFO field to have a value.
func (n *node) await(field, want string) {
	n.t.Helper()
	testbed.Retry(n.t, func() error {
		if got := n.Info(field); got != want {
			return fmt.Errorf("%s of %s is %q, want %q", field, n, got, want)
		}
		return nil
	})
}

// awaitLinkError waits until a Picket replica shows this reason for being down, in INFO and in its log.
func (n *node) awaitLinkError(words string) {
	n.t.Helper()
	testbed.Retry(n.t, func() error {
		if got := n.Info("master_link_error"); !strings.Contains(got, words) || !strings.Contains(n.Log(), words) {
			return fmt.Errorf("the link error of %s is %q, want %q there and in the log", n, got, words)
		}
		return nil
	})
}

// replicate makes a write, and waits until the replicas are equal to this node.
func (n *node) replicate(replicas ...*node) {
	n.t.Helper()
	for _, replica := range replicas {
		replica.await("master_link_status", "up")
	}
	n.Do("INCR", "rounds")
	n.awaitEqual(replicas...)
}

func (n *node) awaitEqual(replicas ...*node) {
	n.t.Helper()
	for _, replica := range replicas {
		testbed.Retry(n.t, func() error {
			for _, field := range []string{"master_replid", "master_repl_offset"} {
				if got, want := replica.Info(field), n.Info(field); got != want {
					return fmt.Errorf("%s of %s is %s, and of %s %s", field, replica, got, n, want)
				}
			}
			return nil
		})
		wantEqual(n.t, "the data of "+replica.String(), replica.digest(), n.digest())
	}
}

func (n *node) wantSyncs(full, resumed, refused int) {
	n.t.Helper()
	got := [3]int{n.number("sync_full"), n.number("sync_partial_ok"), n.number("sync_partial_err")}
	wantEqual(n.t, "sync_full, sync_partial_ok and sync_partial_err of "+n.String(), got, [3]int{full, resumed, refused})
}

func (n *node) wantRefusal(words string, args ...any) {
	n.t.Helper()
	wantError(n.t, n.Client().Do(n.t.Context(), args...).Err(), words)
}

// session is one connection, for commands that depend on those before them.
func (n *node) session() *redis.Conn {
	client := redis.NewClient(n.Options())
	n.t.Cleanup(func() { _ = client.Close() })
	return client.Conn()
}

// begin sends a command that will not be answered at once, and returns a wait for its reply.
func (n *node) begin(conn *redis.Conn, args ...any) func() *redis.Cmd {
	var reply *redis.Cmd
	done := make(chan struct{})
	go func() {
		defer close(done)
		reply = conn.Do(n.t.Context(), args...)
	}()
	return func() *redis.Cmd {
		<-done
		return reply
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error is %v, want one with %q", err, words)
	}
}
