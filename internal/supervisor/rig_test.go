package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/testbed"
)

// rig is a supervisor inside the test's process.
type rig struct {
	t       *testing.T
	dir     string
	port    int
	names   *nameServer
	reloads chan os.Signal

	logs   *observer.ObservedLogs
	client *redis.Client
	ended  chan struct{}
	result error
	stop   func()
}

func newRig(t *testing.T, lines ...string) *rig {
	r := &rig{t: t, dir: t.TempDir(), port: testbed.Port(t), names: &nameServer{}, reloads: make(chan os.Signal)}
	must(t, os.Mkdir(r.path("state"), 0o700))
	usual := []string{"bind " + testbed.Host, fmt.Sprint("port ", r.port), "dir " + r.dir, "state-file state/file"}
	r.write("sentinel.conf", append(usual, lines...)...)
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name string, lines ...string) {
	// A child forked now would hold a script open for writing, which keeps it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(r.t, os.WriteFile(r.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o700))
}

func (r *rig) start() *rig {
	r.t.Helper()
	cfg, err := config.LoadSupervisor([]string{r.path("sentinel.conf")})
	must(r.t, err)
	level := new(logging.LevelVar)
	core, logs := observer.New(level)
	ctx, cancel := context.WithCancel(r.t.Context())
	ready, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		r.result = Run(ctx, cfg, Options{Logger: zap.New(core), LogLevel: level, Lookup: r.names.lookup, Reloads: r.reloads, Ready: func() { close(ready) }})
	}()
	r.logs, r.ended, r.client = logs, ended, r.dial(func(*redis.Options) {})
	r.stop = func() { cancel(); <-ended }
	r.t.Cleanup(func() {
		cancel()
		if <-ended; r.t.Failed() {
			for _, entry := range logs.All() {
				r.t.Log(entry.Time.Format("05.000"), entry.Message, entry.ContextMap())
			}
		}
	})
	select {
	case <-ready:
	case <-ended:
		r.t.Fatal(r.result)
	}
	return r
}

func (r *rig) restart() {
	r.stop()
	r.start()
}

func (r *rig) dial(adjust func(*redis.Options)) *redis.Client {
	options := (&testbed.Server{Port: r.port}).Options()
	adjust(options)
	client := redis.NewClient(options)
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

// ask returns a reply or an error as text.
func (r *rig) ask(command string) string {
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	reply, err := r.client.Do(r.t.Context(), args...).Result()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(reply)
}

// want requires a reply that holds the text.
func (r *rig) want(command, text string) {
	r.t.Helper()
	if got := r.ask(command); !strings.Contains(got, text) {
		r.t.Fatalf("%s gave %q, want %q", command, got, text)
	}
}

func (r *rig) await(command, text string) {
	r.t.Helper()
	testbed.Retry(r.t, func() error {
		if got := r.ask(command); !strings.Contains(got, text) {
			return fmt.Errorf("%s gives %q, want %q", command, got, text)
		}
		return nil
	})
}

func (r *rig) logged(text string) bool { return r.logs.FilterMessageSnippet(text).Len() > 0 }

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	testbed.Eventually(r.t, "the log to hold "+text, func() bool { return r.logged(text) })
}

func (r *rig) awaitEnd() error {
	r.t.Helper()
	testbed.Eventually(r.t, "the supervisor to stop", func() bool { return isClosed(r.ended) })
	return r.result
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// breakDisk makes saves fail. Permissions would not stop root.
func (r *rig) breakDisk() (repair func()) {
	must(r.t, os.Rename(r.path("state"), r.path("away")))
	return func() { must(r.t, os.Rename(r.path("away"), r.path("state"))) }
}

// pair is a primary with one replica.
type pair struct{ primary, replica *testbed.Server }

func startPair(t *testing.T) pair {
	primary := testbed.Start(t, testbed.Redis)
	replica := testbed.Start(t, testbed.Redis, primary.ReplicaOf())
	testbed.Eventually(t, "replication", func() bool { return replica.Info("master_link_status") == "up" })
	return pair{primary, replica}
}

func monitor(host string, port int) string {
	return fmt.Sprintf("sentinel monitor g %s %d 1\nsentinel down-after-milliseconds g 500", host, port)
}

func (r *rig) awaitReplica() { r.await("sentinel replicas g", "master-link-status ok") }

func (r *rig) awaitPrimary(node *testbed.Server) {
	r.t.Helper()
	r.await("sentinel get-master-addr-by-name g", testbed.Host+" "+strconv.Itoa(node.Port))
}

// nameServer gives every name the same answer: an address, a failure if that is empty, or none at all.
type nameServer struct {
	mu     sync.Mutex
	answer string
	asked  int
}

const hang = "hang"

func (n *nameServer) set(answer string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answer, n.asked = answer, 0
}

func (n *nameServer) wasAsked() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.asked > 0
}

func (n *nameServer) lookup(ctx context.Context, _ string) ([]netip.Addr, error) {
	n.mu.Lock()
	answer := n.answer
	n.asked++
	n.mu.Unlock()
	switch answer {
	case "":
		return nil, errors.New("no such host")
	case hang:
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return []netip.Addr{netip.MustParseAddr(answer)}, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
