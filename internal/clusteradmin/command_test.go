package clusteradmin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

// shell runs the real program, with some flags on every command.
type shell struct {
	*testing.T
	flags []string
}

// run requires an exit status and a piece of output.
func (s shell) run(status int, says string, args ...string) {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), testbed.Picket(s), slices.Concat([]string{"cluster"}, args, s.flags)...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !bytes.Contains(output, []byte(says)) {
		s.Fatalf("%v ended with %v, where status %d and %q were due:\n%s", args, err, status, says, output)
	}
}

// shape returns each shard's count of slots and of nodes, sorted.
func (s shell) shape(seed *testbed.Server) string {
	s.Helper()
	var health Health
	// Nodes that were just forgotten or moved take a moment to settle.
	testbed.Retry(s, func() error {
		output, err := exec.Command(testbed.Picket(s), slices.Concat([]string{"cluster", "check", "--json", seed.Addr()}, s.flags)...).Output()
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return json.Unmarshal(output, &health)
	})
	var shards []string
	for _, shard := range health.Shards {
		shards = append(shards, fmt.Sprintf("%dx%d", shard.SlotCount, len(shard.Nodes)))
	}
	return strings.Join(slices.Sorted(slices.Values(shards)), " ")
}

func (s shell) requireShape(seed *testbed.Server, want string) {
	s.Helper()
	if got := s.shape(seed); got != want {
		s.Fatalf("the shards are %s, not %s", got, want)
	}
}

func addrsOf(servers ...*testbed.Server) (addrs []string) {
	for _, s := range servers {
		addrs = append(addrs, s.Addr())
	}
	return addrs
}

func TestTheLifeOfACluster(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		c := testbed.StartClusterNodes(t, testbed.ClusterSpec{
			Kinds: []testbed.Kind{kind}, Primaries: 2, Replicas: 1, Config: []string{"requirepass sesame", "masterauth sesame"},
		})
		seed, create := c.Nodes[0], append([]string{"create", "--replicas", "1"}, addrsOf(c.Nodes...)...)
		shell{T: t}.run(1, "--node-password-file", create...)
		passwordFile := filepath.Join(t.TempDir(), "password")
		must(t, os.WriteFile(passwordFile, []byte("sesame\r\n"), 0o600))
		sh := shell{t, []string{"--timeout", testbed.Patience.String(), "--node-password-file", passwordFile}}

		sh.run(1, "the same node", "create", seed.Addr(), fmt.Sprint("localhost:", seed.Port))
		sh.run(1, "cannot make a shard", "create", "--replicas", "1", seed.Addr())
		sh.run(2, "owns slots 0-16383", "check", seed.Addr())
		sh.run(0, "the nodes agree", create...)
		sh.run(0, "the nodes agree", create...)
		sh.requireShape(seed, "8192x2 8192x2")
		primary, replica := c.Spare(), c.Spare()
		sh.run(2, "in a cluster with other nodes", "create", primary.Addr(), c.Nodes[3].Addr())
		var keys []string
		for _, s := range []slot.Slot{0, 8191, 8192, slot.Count - 1} {
			keys = append(keys, fill(c.Owner(s), s, 3)...)
		}

		sh.run(2, "has keys", create...)
		sh.run(2, "the new node second", "add-node", primary.Addr(), seed.Addr())
		sh.run(0, "has no slots", "add-node", seed.Addr(), primary.Addr())
		weights := fmt.Sprintf("--weight=%s=255,%s=255,%s=2", c.Nodes[0].Addr(), c.Nodes[1].NodeID()[:12], primary.Addr())
		sh.run(0, primary.Addr()+" would gain 64 slots", "rebalance", seed.Addr(), weights, "--dry-run")
		sh.run(0, "Moved 64 slots and 6 keys", "rebalance", seed.Addr(), weights)
		sh.run(0, "No slot had to move", "rebalance", seed.Addr(), weights)
		sh.run(0, "a replica of "+primary.Addr(), "add-node", seed.Addr(), replica.Addr(), "--replica")
		sh.requireShape(seed, "64x2 8160x2 8160x2")

		sh.run(2, "has no node", "remove-node", seed.Addr(), "nobody")
		sh.run(0, "64 of 64 slots moved", "remove-node", primary.Addr(), primary.Addr())
		sh.requireShape(seed, "8192x2 8192x3")
		replica.Kill()
		sh.run(2, "does not answer", "check", seed.Addr())
		sh.run(0, "Removed "+replica.Addr(), "remove-node", seed.Addr(), replica.Addr())
		sh.requireShape(seed, "8192x2 8192x2")
		if left := primary.NodeTable(); len(left.Entries) != 1 || primary.Info("db0") != "" {
			t.Errorf("the removed node has keys, or knows others:\n%s", left.Listing())
		}
		requireKeys(t, c, keys)
	})
}

func TestUsersTLSAndFunctions(t *testing.T) {
	t.Parallel()
	cert := testbed.NewAuthority(t).Issue("node")
	var nodes []*testbed.Server
	for range 2 {
		port := testbed.Port(t)
		s := testbed.New(t, testbed.Redis, port, append(cert.Directives(), "port 0", fmt.Sprint("tls-port ", port),
			"cluster-enabled yes", "tls-cluster yes", "tls-replication yes", "user default off", "user admin on >sesame ~* &* +@all")...)
		s.Username, s.Password = "admin", "sesame"
		s.UseTLS(cert.ClientConfig())
		s.Start()
		nodes = append(nodes, s)
	}
	passwordFile := filepath.Join(t.TempDir(), "password")
	must(t, os.WriteFile(passwordFile, []byte("sesame"), 0o600))
	shell{T: t}.run(1, "use --tls", "check", nodes[0].Addr())
	sh := shell{t, []string{"--user", "admin", "--timeout", testbed.Patience.String(), "--node-password-file", passwordFile, "--cacert", cert.CAFile, "--cert", cert.CertFile, "--key", cert.KeyFile}}
	sh.run(0, "the nodes agree", "create", nodes[0].Addr())
	nodes[0].Do("FUNCTION", "LOAD", "#!lua name=library\nredis.register_function('one', function() return 1 end)")
	key := fill(nodes[0], slot.Count-1, 1)[0]
	sh.run(0, "the nodes agree", "add-node", nodes[0].Addr(), nodes[1].Addr())
	sh.run(0, "Moved 16 slots and 1 keys", "rebalance", nodes[0].Addr(), "--weight", nodes[0].Addr()+"=1023")
	nodes[1].Do("GET", key)
	nodes[1].Do("FCALL", "one", 0)
}

func TestAWholeShardLeavesUnlessKeysWouldStay(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, testbed.ClusterSpec{Kinds: []testbed.Kind{testbed.Valkey}, Primaries: 1, Config: []string{"cluster-databases 2"}})
	sh, seed, primary, replica := shell{T: t}, c.Nodes[0], c.Spare(), c.Spare()
	sh.run(2, "the only node", "remove-node", seed.Addr(), seed.Addr())
	c.Join(primary, nil)
	sh.run(0, "Moved 16 slots", "rebalance", seed.Addr(), "--weight", seed.Addr()+"=1023")
	c.Join(replica, primary)
	options := primary.Options()
	options.DB = 1
	other := redis.NewClient(options)
	defer func() { _ = other.Close() }()
	must(t, other.Set(t.Context(), testbed.KeyIn(slot.Count-1), "value", 0).Err())
	remove := []string{"remove-node", "--shard", seed.Addr(), replica.Addr()}
	sh.run(2, "keys outside database 0", remove...)
	must(t, other.FlushDB(t.Context()).Err())
	sh.run(0, "Removed "+primary.Addr(), remove...)
	sh.requireShape(seed, "16384x1")
}
