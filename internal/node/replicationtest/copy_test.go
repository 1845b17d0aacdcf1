package replicationtest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestFullCopyUnderWrites(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		primary, replica := start(t, primaryKind), start(t, replicaKind)
		primary.Do("DEBUG", "POPULATE", 5000, "key", 200)
		replica.Do("SET", "stale", "value")
		if primary.digest() == replica.digest() {
			t.Fatal("different data has the same digest")
		}
		writes := primary.startWriter()
		replica.follow(primary.Port)
		replica.await("master_link_status", "up")
		writes.advance()
		writes.stop()
		primary.awaitEqual(replica)
		writes.wantKept(replica)
		wantEqual(t, "the count of full copies", primary.number("sync_full"), 1)
	})
}

func TestSizedCopyFromDisk(t *testing.T) {
	t.Parallel()
	primary := start(t, testbed.Redis, "repl-diskless-sync no")
	writes := primary.startWriter()
	replica := start(t, picket, primary.ReplicaOf())
	replica.await("master_link_status", "up")
	writes.advance()
	writes.stop()
	primary.awaitEqual(replica)
	primary.wantSyncs(1, 0, 0)
}

func TestMoreReplicasThanCopiesAtOnce(t *testing.T) {
	t.Parallel()
	primary := start(t, picket)
	primary.Do("DEBUG", "POPULATE", 20000)
	replicas := []*node{start(t, picket), start(t, picket), start(t, testbed.Redis), start(t, testbed.Valkey)}
	for _, replica := range replicas {
		replica.follow(primary.Port)
	}
	primary.replicate(replicas...)
	wantEqual(t, "the count of full copies", primary.number("sync_full"), len(replicas))
}

func TestCutCopyLeavesTheOldData(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		primary, replica := start(t, kind), start(t, picket)
		primary.Do("DEBUG", "POPULATE", 5000)
		replica.Do("SET", "old", "value")
		before, link := replica.digest(), newProxy(t, primary)
		link.cut(func() int64 { return 20000 })
		replica.follow(link.port)
		replica.awaitLinkError("cut short")
		wantEqual(t, "the replica's data", replica.digest(), before)
		link.cut(unlimited)
		primary.replicate(replica)
	})
}

func TestUnknownCommandStopsTheReplica(t *testing.T) {
	t.Parallel()
	primary := start(t, testbed.Redis)
	replica := primary.startReplica(picket)
	before := replica.digest()
	_, err := primary.Client().TxPipelined(t.Context(), func(pipe redis.Pipeliner) error {
		pipe.Incr(t.Context(), "rounds")
		pipe.Do(t.Context(), "ARSET", "events", 5, "value")
		return nil
	})
	must(t, err)
	primary.Do("SET", "later", "value")
	replica.awaitLinkError("ARSET")
	wantEqual(t, "the link", replica.Info("master_link_status"), "down")
	wantEqual(t, "the replica's data", replica.digest(), before)
	primary.Do("DEL", "events")
	primary.replicate(replica)
	wantEqual(t, "the count of resumptions", primary.number("sync_partial_ok"), 0)
}

func TestSnapshotWithAnUnknownTypeIsRefused(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, testbed.Redis), start(t, picket)
	primary.Do("ARSET", "events", 5, "value")
	replica.Do("SET", "old", "value")
	before, began := replica.digest(), time.Now()
	replica.follow(primary.Port)
	replica.awaitLinkError("an array")
	testbed.Eventually(t, "a second attempt", func() bool { return primary.number("sync_full") >= 2 })
	if waited := time.Since(began); waited < 2*time.Second {
		t.Errorf("the replica asked for a second copy within %v", waited)
	}
	wantEqual(t, "the link", replica.Info("master_link_status"), "down")
	wantEqual(t, "the replica's data", replica.digest(), before)
}

func TestCLIFetchesASnapshot(t *testing.T) {
	t.Parallel()
	primary := start(t, picket)
	primary.startWriter().stop()
	cli := testbed.Run(t, testbed.Binary(t, "redis-cli"), "-h", testbed.Host, "-p", strconv.Itoa(primary.Port), "--rdb", "dump.rdb")
	wantEqual(t, "the exit code", cli.Wait(), 0)
	_, err := os.Stat(filepath.Join(cli.Dir, "dump.rdb"))
	must(t, err)
	wantEqual(t, "the data that Redis loads", start(t, testbed.Redis, "dir "+cli.Dir).digest(), primary.digest())
	wantEqual(t, "the count of replicas", primary.number("connected_slaves"), 0)
}

func TestCLIReadsTheStream(t *testing.T) {
	t.Parallel()
	primary := start(t, picket)
	cli := testbed.Run(t, testbed.Binary(t, "redis-cli"), "-h", testbed.Host, "-p", strconv.Itoa(primary.Port), "--replica")
	primary.await("connected_slaves", "1")
	// It cannot take over, although it lacks nothing.
	primary.Do("FAILOVER", "TIMEOUT", 50)
	primary.await("master_failover_state", "no-failover")
	testbed.Eventually(t, "the write to be printed", func() bool {
		primary.Do("SET", "greeting", "hello")
		return strings.Contains(cli.Log(), `"SET","greeting","hello"`)
	})
}
