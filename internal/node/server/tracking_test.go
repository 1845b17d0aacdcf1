package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// startTracking returns a RESP3 connection that tracks with these options.
func startTracking(t *testing.T, node *testbed.Server, options string) *wire {
	t.Helper()
	return openWire(t, node).send("CLIENT REPLY SKIP", "HELLO 3", "CLIENT TRACKING on "+options).expect("+OK")
}

func (w *wire) expectInvalidation(key string) {
	w.t.Helper()
	w.expect(">2", "$10", "invalidate", "*1", bulkHeader(key), key)
}

func (w *wire) expectFlush() *wire {
	w.t.Helper()
	return w.expect(">2", "$10", "invalidate", "_").send("PING").expect("+PONG")
}

func TestGoRedisCacheFollowsTheNode(t *testing.T) {
	node, ctx := startAlone(t), t.Context()
	client := redis.NewClient(&redis.Options{Addr: node.Addr(), ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
	defer func() { _ = client.Close() }()
	for _, change := range [][]any{{"SET", "k", "1"}, {"INCR", "k"}, {"FLUSHALL"}} {
		node.Do(change...)
		want, hits := node.Client().Get(ctx, "k").Val(), client.CSCStats().Hits
		testbed.Eventually(t, fmt.Sprint("the cache to show ", change), func() bool {
			return client.Get(ctx, "k").Val() == want && client.CSCStats().Hits > hits
		})
	}
	if count := node.Info("tracking_clients"); count == "0" {
		t.Error("the client does not track")
	}
}

func TestNoLoopHidesNoExpiryOrEviction(t *testing.T) {
	node := startAlone(t, "enable-debug-command yes", "maxmemory-policy allkeys-lru")
	w := startTracking(t, node, "NOLOOP")
	w.send("MULTI", "SET swept 1 PX 1", "EXISTS swept", "EXEC").expect("+OK", "+QUEUED", "+QUEUED", "*2", "+OK", ":1").expectInvalidation("swept")

	node.Do("DEBUG", "SET-ACTIVE-EXPIRE", "0")
	w.send("MULTI", "SET met 1 PX 1", "EXISTS met", "EXEC").expect("+OK", "+QUEUED", "+QUEUED", "*2", "+OK", ":1")
	node.Do("DEBUG", "SLEEP", "0.003")
	w.send("SET met 2 XX").expect("_").expectInvalidation("met")

	w.send("SET evicted 1", "EXISTS evicted", "CONFIG SET maxmemory 1").expect("+OK", ":1", "+OK").expectInvalidation("evicted")
}

func TestReplacingADatabaseInvalidatesEverythingOnce(t *testing.T) {
	node := startAlone(t, "enable-debug-command yes")
	w := startTracking(t, node, "")
	for _, change := range [][]any{{"SWAPDB", 0, 1}, {"DEBUG", "RELOAD"}} {
		node.Do(change...)
		w.expectFlush()
	}
}

func TestReplicaInvalidatesForItsStreamAndItsCopy(t *testing.T) {
	replica, primary := startAlone(t), testbed.Start(t, testbed.Redis)
	reader, listener := startTracking(t, replica, "NOLOOP"), startTracking(t, replica, "BCAST")
	replica.Do("REPLICAOF", testbed.Host, primary.Port)
	listener.expectFlush()
	reader.expectFlush().send("GET k").expect("_")
	primary.Do("SET", "k", "1")
	reader.expectInvalidation("k")
	listener.expectInvalidation("k")
}

func TestTrackingTableKeepsToItsLimit(t *testing.T) {
	node := startAlone(t, "tracking-table-max-keys 3")
	w, dropped := startTracking(t, node, ""), map[string]bool{}
	awaitDrops := func(total int) {
		for len(dropped) < total {
			dropped[w.expect(">2", "$10", "invalidate", "*1", "$1").line()] = true
		}
		if keys := node.Info("tracking_total_keys"); keys != strconv.Itoa(5-total) || node.Info("tracking_total_items") != keys {
			t.Errorf("%s keys are tracked after %d were dropped", keys, total)
		}
	}
	w.send("MGET a b c d e").expect(strings.Fields("*5 _ _ _ _ _")...)
	awaitDrops(2)
	node.Do("CONFIG", "SET", "tracking-table-max-keys", "1")
	awaitDrops(4)
	w.check(w.Close())
	awaitField(t, node, "tracking_total_keys", "0")
}
