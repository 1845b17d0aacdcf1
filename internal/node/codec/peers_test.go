package codec

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/rdb"
	"github.com/picket-ha/picket/internal/testbed"
)

func eachPeer(t *testing.T, test func(*testing.T, testbed.Kind)) {
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

func dumpPath(server *testbed.Server) string { return filepath.Join(server.Dir, "dump.rdb") }

func savedBy(t *testing.T, server *testbed.Server) []byte {
	server.Do("SAVE")
	return readFile(t, dumpPath(server))
}

func text(server *testbed.Server, args ...any) string { return fmt.Sprint(server.Do(args...).Val()) }

// The peer loads our file, and writes the same data back in the encodings that its config leads to.
func TestExchangeWithPeers(t *testing.T) {
	eachPeer(t, func(t *testing.T, kind testbed.Kind) {
		for name, config := range map[string][]string{
			"default":  nil,
			"unpacked": {"hash-max-listpack-entries 0", "zset-max-listpack-entries 0", "set-max-intset-entries 0", "set-max-listpack-entries 0", "list-max-listpack-size 1", "maxmemory-policy allkeys-lru"},
			"packed":   {"hash-max-listpack-value 99999", "zset-max-listpack-value 99999", "set-max-listpack-value 99999", "list-max-listpack-size 9999", "list-compress-depth 1", "maxmemory-policy allkeys-lfu"},
			"raw":      {"rdbcompression no", "rdbchecksum no"},
		} {
			t.Run(name, func(t *testing.T) {
				keyspace := randomKeyspace(t, uint64(len(name)), 200)
				server := testbed.New(t, kind, testbed.Port(t), append(config, "enable-debug-command yes")...)
				if err := os.WriteFile(dumpPath(server), save(t, keyspace, nil), 0o600); err != nil {
					t.Fatal(err)
				}
				if out, err := exec.Command(testbed.Binary(t, string(kind)+"-check-rdb"), dumpPath(server)).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				server.Start()
				testbed.Eventually(t, "the load", func() bool { return server.Info("loading") == "0" })
				expectContents(t, mustLoad(t, savedBy(t, server)), contents(keyspace))
				exchangePayloads(t, server, keyspace)
				if got, want := fmt.Sprintf("%x", Digest(keyspace)), text(server, "DEBUG", "DIGEST"); got != want {
					t.Errorf("the digest is %s, want %s", got, want)
				}
			})
		}
	})
}

func exchangePayloads(t *testing.T, server *testbed.Server, keyspace *store.Keyspace) {
	eachEntry(keyspace, func(db int, entry store.Entry) {
		if db != 0 {
			return
		}
		key := entry.Key()
		value, err := Restore([]byte(text(server, "DUMP", key)))
		if err != nil || describe(value) != describe(valueOf(entry)) {
			t.Fatalf("the peer's payload of %.60q differs: %v", key, err)
		}
		server.Do("RESTORE", key, entry.ExpiresAt(), Dump(entry), "REPLACE", "ABSTTL")
		if got, want := fmt.Sprintf("[%x]", DigestValue(entry)), text(server, "DEBUG", "DIGEST-VALUE", key); got != want {
			t.Errorf("the digest of %s %.60q is %s, want %s", entry.Type(), key, got, want)
		}
	})
}

func run(server *testbed.Server, commands string) {
	for command := range strings.SplitSeq(commands, "; ") {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		server.Do(args...)
	}
}

func TestEveryEncodingOfPeers(t *testing.T) {
	long := strings.Repeat("x", 9000)
	eachPeer(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind, "enable-debug-command yes", "cluster-enabled yes")
		run(server, "CLUSTER ADDSLOTSRANGE 0 16383")
		testbed.Eventually(t, "the cluster", func() bool { return strings.Contains(text(server, "CLUSTER", "INFO"), "state:ok") })
		for _, c := range []struct{ commands, encodings string }{
			{"SET k -70000", "int"},
			{"SET k " + long, "raw"},
			{"RPUSH k a 1 -4096 40000 -8388608 2147483647 9223372036854775807", "listpack"},
			{"RPUSH k a " + long + " b", "quicklist"},
			{"SADD k -1 2", "intset"},
			{"SADD k -1 70000", "intset"},
			{"SADD k -1 5000000000", "intset"},
			{"SADD k a 1", "listpack"},
			{"SADD k a " + long, "hashtable"},
			{"ZADD k 1 a 2.5 b -inf c", "listpack"},
			{"ZADD k 1 a 2.5 " + long, "skiplist btree"},
			{"HSET k a 1 2 b", "listpack"},
			{"HSET k a " + long, "hashtable"},
			{"HSET k a 1 b 2; HEXPIRE k 999 FIELDS 1 a; HPERSIST k FIELDS 1 a", "listpackex hashtable"},
			{"HSET k a " + long + "; HEXPIRE k 999 FIELDS 1 a; HPERSIST k FIELDS 1 a", "hashtable"},
		} {
			run(server, "FLUSHALL; "+c.commands)
			if encoding := text(server, "OBJECT", "ENCODING", "k"); !strings.Contains(c.encodings, encoding) {
				t.Errorf("%.40s: the peer chose %s, not %s", c.commands, encoding, c.encodings)
			}
			keyspace := mustLoad(t, savedBy(t, server))
			if got, want := fmt.Sprintf("%x", Digest(keyspace)), text(server, "DEBUG", "DIGEST"); got != want {
				t.Fatalf("%.40s: the digest is %s, want %s", c.commands, got, want)
			}
			exchangePayloads(t, server, keyspace)
		}
	})
}

func TestUnsupportedDataOfPeers(t *testing.T) {
	eachPeer(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind)
		cases := map[string]string{}
		if kind == testbed.Redis {
			cases["ARSET k 5 v"], cases["VADD k VALUES 2 1 1 e"] = "an array", "a value of module type vectorset"
			cases["XADD k IDMP producer 1 * f v"] = "a stream with idempotent producers"
			cases["XADD k 1 f v; XGROUP CREATE k g 0; XREADGROUP GROUP g c STREAMS k >; XNACK k g FAIL IDS 1 1-0"] = "a stream with entries that XNACK has released"
		}
		expect := func(err error, want string) {
			if !errors.Is(err, rdb.ErrUnsupported) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		for commands, want := range cases {
			run(server, "FLUSHALL; "+commands)
			_, _, err := load(t, savedBy(t, server))
			expect(err, `key "k": `+want)
			_, err = Restore([]byte(text(server, "DUMP", "k")))
			expect(err, want)
		}
	})
}
