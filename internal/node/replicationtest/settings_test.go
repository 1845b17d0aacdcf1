package replicationtest

import (
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestThePrimaryDecidesExpiry(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		primary := start(t, primaryKind)
		primary.Do("DEBUG", "SET-ACTIVE-EXPIRE", 0)
		replica := primary.startReplica(replicaKind)
		primary.Do("SET", "brief", "value", "PX", 300)
		primary.replicate(replica)
		testbed.Eventually(t, "the key to be hidden", func() bool { return replica.get("brief") == "" })
		wantEqual(t, "the replica's count of keys", replica.Do("DBSIZE").Val(), any(int64(2)))
		primary.Do("DEBUG", "SET-ACTIVE-EXPIRE", 1)
		testbed.Eventually(t, "the deletion", func() bool { return replica.Do("DBSIZE").Val() == int64(1) })
	})
}

func TestWait(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		primary := start(t, primaryKind)
		replica, conn := primary.startReplica(replicaKind), primary.session()
		must(t, conn.Incr(t.Context(), "counter").Err())
		wantEqual(t, "WAIT", conn.Do(t.Context(), "WAIT", 1, 0).Val(), any(int64(1)))
		wantEqual(t, "the replica's counter", replica.get("counter"), "1")

		replica.freeze()
		for _, args := range [][]any{{"MULTI"}, {"INCR", "counter"}, {"CONFIG", "SET", "timeout", 0}, {"EXEC"}} {
			must(t, conn.Do(t.Context(), args...).Err())
		}
		wantEqual(t, "WAIT for a frozen replica", conn.Do(t.Context(), "WAIT", 1, 50).Val(), any(int64(0)))
		wait := primary.begin(conn, "WAIT", 1, 0)
		primary.await("blocked_clients", "1")
		replica.Thaw()
		wantEqual(t, "WAIT after the thaw", wait().Val(), any(int64(1)))
		replica.wantRefusal("WAIT cannot be used with replica", "WAIT", 1, 0)
	})
}

func TestMinReplicasToWrite(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		primary := start(t, picket, "min-replicas-to-write 1", "min-replicas-max-lag 1")
		primary.wantRefusal("NOREPLICAS", "SET", "key", "value")
		replica := start(t, kind, primary.ReplicaOf())
		write := func() error { return primary.Client().Set(t.Context(), "key", "value", 0).Err() }
		testbed.Retry(t, write)
		replica.freeze()
		primary.await("min_slaves_good_slaves", "0")
		wantError(t, write(), "NOREPLICAS")
		wantEqual(t, "a read", primary.get("key"), "value")
		replica.Thaw()
		testbed.Retry(t, write)
	})
}

func TestSilenceEndsALink(t *testing.T) {
	t.Parallel()
	config := []string{"repl-timeout 2", "repl-ping-replica-period 1"}
	primary := start(t, picket, config...)
	replica := primary.startReplica(picket, config...)
	replica.freeze()
	primary.await("connected_slaves", "0")
	replica.Thaw()
	primary.await("connected_slaves", "1")
	primary.replicate(replica)
	primary.freeze()
	replica.awaitLinkError("timeout")
	primary.Thaw()
	primary.replicate(replica)
	wantEqual(t, "the count of full copies", primary.number("sync_full"), 1)
}

func TestReplicaOutputLimit(t *testing.T) {
	t.Parallel()
	primary := start(t, picket, "client-output-buffer-limit replica 2mb 0 0")
	replica := primary.startReplica(picket)
	replica.freeze()
	testbed.Eventually(t, "the replica to be dropped", func() bool {
		primary.Do("SET", "large", strings.Repeat("x", 512<<10))
		return primary.Info("connected_slaves") == "0"
	})
	wantEqual(t, "the count of drops", primary.number("client_output_buffer_limit_disconnections"), 1)
	replica.Thaw()
	primary.awaitEqual(replica)
}

func TestPasswords(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		primary := start(t, primaryKind, "requirepass right-secret")
		replica := start(t, replicaKind, primary.ReplicaOf(), "masterauth wrong-secret")
		testbed.Eventually(t, "the refusal", func() bool { return strings.Contains(replica.Log(), "WRONGPASS") })
		shown := replica.Info("master_link_error")
		primary.wantSyncs(0, 0, 0)
		replica.Do("CONFIG", "SET", "masterauth", "right-secret")
		primary.replicate(replica)
		if shown += primary.Log() + replica.Log(); strings.Contains(shown, "-secret") {
			t.Errorf("a password is shown in:\n%s", shown)
		}
	})
}

func TestStaleDataCanBeRefused(t *testing.T) {
	t.Parallel()
	primary := start(t, picket)
	replica, link := primary.startProxied(picket, "replica-serve-stale-data no")
	primary.replicate(replica)
	link.cut(nothing)
	replica.await("master_link_status", "down")
	replica.wantRefusal("MASTERDOWN", "GET", "rounds")
	link.cut(unlimited)
	replica.await("master_link_status", "up")
	wantEqual(t, "a read", replica.get("rounds"), "1")
}

func TestWritableReplicaKeepsItsWritesToItself(t *testing.T) {
	t.Parallel()
	primary := start(t, picket)
	middle := primary.startReplica(picket)
	end := start(t, picket, middle.ReplicaOf())
	primary.replicate(end)
	middle.wantRefusal("READONLY", "SET", "local", "value")
	middle.Do("CONFIG", "SET", "replica-read-only", "no")
	middle.Do("SET", "local", "value")
	primary.Do("RPUSH", "local", "fails on the middle")
	primary.replicate(end)
	wantEqual(t, "the middle's own key", middle.get("local"), "value")
	wantEqual(t, "the middle's copy", middle.get("rounds"), primary.get("rounds"))
	primary.wantSyncs(1, 0, 0)
}
