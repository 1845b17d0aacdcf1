package settings

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/testbed"
)

func configOf(t *testing.T, server *testbed.Server, pattern string) map[string]string {
	t.Helper()
	return must(server.Client().ConfigGet(t.Context(), pattern).Result())
}

func TestDefaultsAreRedis(t *testing.T) {
	// These are set by the test, are Picket's or Valkey's, or have changed since Redis 7.2.
	differ := []string{"lua-memory-limit", "durability", "durability-group-size", "port", "bind", "dir", "save", "repl-diskless-sync-delay", "log-format", "log-timestamp-format",
		"primaryauth", "primaryuser", "rdma-port", "import-mode", "io-threads-do-reads", "loading-process-events-interval-bytes", "http-port", "http-bind", "http-tls"}
	server := testbed.Start(t, testbed.Redis)
	for _, pair := range Default().Get("*") {
		if got, found := configOf(t, server, pair[0])[pair[0]]; !slices.Contains(differ, pair[0]) && (!found || got != pair[1]) {
			t.Errorf("%s is %q, and in Redis %q", pair[0], pair[1], got)
		}
	}
}

func TestEveryDirectiveOfARealServerLoads(t *testing.T) {
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		text := ""
		for name, given := range configOf(t, testbed.Start(t, kind), "*") {
			text += name + " " + directive.Quote(given) + "\n"
		}
		same(t, load(t, write(t, text)).Databases, 16)
	}
}

func TestSetAnswersAsRedis(t *testing.T) {
	server, s := testbed.Start(t, testbed.Redis, `save ""`), load(t, "--save", "")
	for _, name := range []string{
		"timeout", "tcp-keepalive", "protected-mode", "loglevel", "appendfsync", "save", "client-output-buffer-limit", "slave-priority",
		"replica-announce-port", "repl-timeout", "min-slaves-max-lag", "min-replicas-to-write", "shutdown-timeout", "masterauth", "masteruser",
		"auto-aof-rewrite-percentage", "auto-aof-rewrite-min-size", "repl-backlog-size", "proto-max-bulk-len", "client-query-buffer-limit",
		"databases", "dir", "dbfilename", "appenddirname", "replicaof", "enable-debug-command", "include", "user", "nothing",
		"lazyfree-lazy-expire", "list-max-ziplist-size", "zset-max-listpack-value", "sanitize-dump-payload",
		"cluster-enabled", "cluster-config-file", "cluster-port", "cluster-node-timeout", "cluster-announce-ip", "cluster-announce-hostname",
		"cluster-announce-human-nodename", "cluster-announce-port", "cluster-announce-tls-port", "cluster-announce-bus-port",
		"cluster-preferred-endpoint-type", "cluster-slave-validity-factor", "cluster-migration-barrier", "cluster-allow-replica-migration",
		"cluster-require-full-coverage", "cluster-slave-no-failover", "cluster-allow-reads-when-down", "cluster-allow-pubsubshard-when-down",
		"cluster-link-sendbuf-limit",
	} {
		for _, given := range samples() {
			if given == "99999999999999999999" || (given == "" && s.table.find(name) != nil && name != "save" && name != "masterauth") {
				continue // In a size, Redis reads the first as its largest number and the second as 0.
			}
			next, err := s.Set([][2]string{{name, given}}, false)
			if want := server.Client().ConfigSet(t.Context(), name, given).Err(); fmt.Sprint(err) != fmt.Sprint(want) {
				t.Errorf("%s %q: got %v, and Redis %v", name, given, err, want)
			} else if err == nil {
				s = next
				same(t, s.Get(name), [][2]string{{name, configOf(t, server, name)[name]}})
			}
		}
	}
	for _, given := range []string{"", "KEA", "AnEm", "EKnmdtexzhsl$", "Kl$"} {
		const name = "notify-keyspace-events"
		server.Do("CONFIG", "SET", name, given)
		same(t, must(s.Set([][2]string{{name, given}}, false)).Get(name)[0][1], configOf(t, server, name)[name])
	}
}

func TestRealServersAndNodesReadEachOthersRewrites(t *testing.T) {
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			server := testbed.Start(t, kind, "requirepass old")
			server.Do("CONFIG", "SET", "masterauth", "a b", "slave-priority", "3", "hash-max-ziplist-entries", "4", "notify-keyspace-events", "KEA",
				"client-output-buffer-limit", "replica 1mb 1k 5", "save", "100 1 200 2", "slowlog-max-len", "5", "oom-score-adj-values", "1 2 3")
			server.Do("CONFIG", "REWRITE")
			s := load(t, server.ConfigPath)
			same(t, accepts(s, "old"), true)
			agree := func() {
				for _, pair := range s.Get("masterauth", "replica-priority", "hash-max-*", "client-output*", "save", "timeout", "min-replicas-*") {
					same(t, pair[1], configOf(t, server, pair[0])[pair[0]])
				}
			}
			agree()
			random := rand.New(rand.NewPCG(3, 4))
			for range 8 {
				s = must(scramble(s, random, 4000, "tls-replication", "lua-memory-limit", "durability", "durability-group-size").
					Set([][2]string{{"requirepass", "new"}, {"maxclients", "100"}, {"io-threads", "1"}}, false))
				rewritten(t, s)
				server.Password = "new"
				server.Restart()
				agree()
			}
		})
	}
}
