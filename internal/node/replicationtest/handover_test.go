package replicationtest

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestFailoverUnderWritesLosesNothing(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		primary := start(t, primaryKind)
		replica := primary.startReplica(replicaKind)
		for form := range 4 {
			to := []any{"FAILOVER", "TO", testbed.Host, replica.Port, "TIMEOUT", 60000, "FORCE"}
			replica.Do("CONFIG", "RESETSTAT")
			writes := primary.startWriter()
			primary.Do(to[:[]int{1, 4, 6, 7}[form]]...)
			<-writes.done
			if text := writes.err.Error(); !strings.Contains(text, "READONLY") && !strings.Contains(text, "EXECABORT") {
				t.Fatalf("the writes ended with %s", text)
			}
			primary.await("master_failover_state", "no-failover")
			primary, replica = replica, primary
			wantEqual(t, "the target's role", primary.Info("role"), "master")
			writes.wantKept(primary)
			primary.replicate(replica)
			primary.wantSyncs(0, 1, 0)
		}
	})
}

func TestFailoverToALaggingReplica(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		primary := start(t, picket)
		replica := primary.startReplica(kind)
		replica.freeze()
		writes := primary.startWriter()

		primary.Do("FAILOVER", "TIMEOUT", 50)
		primary.await("master_failover_state", "no-failover")
		writes.advance()

		primary.Do("FAILOVER")
		wantEqual(t, "the state", primary.Info("master_failover_state"), "waiting-for-sync")
		primary.wantRefusal("already in progress", "FAILOVER")
		primary.wantRefusal("not allowed while failing over", "REPLICAOF", "NO", "ONE")
		primary.Do("FAILOVER", "ABORT")
		writes.advance()
		writes.stop()

		primary.Do("FAILOVER", "TO", testbed.Host, replica.Port, "TIMEOUT", 50, "FORCE")
		primary.await("master_failover_state", "failover-in-progress")
		replica.Thaw()
		primary.await("master_failover_state", "no-failover")
		replica.replicate(primary)
	})
}

func TestFailoverThatTheTargetCannotTakeIsUndone(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"nothing", "the primary"} {
		t.Run("the address leads to "+target, func(t *testing.T) {
			t.Parallel()
			primary := start(t, picket)
			port := primary.Port
			if target == "nothing" {
				port = testbed.Port(t)
			}
			replica := primary.startReplica(picket, fmt.Sprint("replica-announce-port ", port))
			writes := primary.startWriter()
			primary.Do("FAILOVER")
			primary.await("master_failover_state", "no-failover")
			writes.advance()
			writes.stop()
			primary.awaitEqual(replica)
			wantEqual(t, "the count of full copies", primary.number("sync_full"), 1)
		})
	}
}

func TestShutdownWaitsForALaggingReplica(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		primary := start(t, picket, "shutdown-timeout 600")
		replica := primary.startReplica(kind)
		replica.freeze()
		for range 8 { // More than the sockets hold.
			primary.Do("APPEND", "large", strings.Repeat("x", 1<<20))
		}
		shutdown := primary.begin(primary.session(), "SHUTDOWN")
		primary.await("blocked_clients", "1")
		write := primary.begin(primary.session(), "SET", "paused", "value")
		primary.Do("SHUTDOWN", "ABORT")
		wantError(t, shutdown().Err(), "Errors trying to SHUTDOWN")
		must(t, write().Err())
		primary.wantRefusal("No shutdown in progress", "SHUTDOWN", "ABORT")

		primary.Signal(syscall.SIGTERM)
		testbed.Eventually(t, "the second shutdown", func() bool { return strings.Count(primary.Log(), "shutting down") == 2 })
		want := primary.digest()
		replica.Thaw()
		wantEqual(t, "the exit code", primary.Wait(), 0)
		wantEqual(t, "the replica's data", replica.digest(), want)
	})
}

func TestShutdownGivesUpOnALaggingReplica(t *testing.T) {
	t.Parallel()
	primary := start(t, picket, "shutdown-timeout 1")
	primary.startReplica(picket).freeze()
	primary.Do("SET", "key", "value")
	wantEqual(t, "the exit code", primary.Terminate(), 0)
	wantEqual(t, "a warning in the log", strings.Contains(primary.Log(), "before all replicas have caught up"), true)
}

func TestDemotionUnblocksClients(t *testing.T) {
	t.Parallel()
	primary, other := start(t, picket), start(t, picket)
	pop, wait := primary.begin(primary.session(), "BLPOP", "queue", 0), primary.begin(primary.session(), "WAIT", 1, 0)
	primary.await("blocked_clients", "2")
	other.Do("RPUSH", "queue", "job")
	primary.follow(other.Port)
	wantError(t, pop().Err(), "UNBLOCKED")
	wantError(t, wait().Err(), "UNBLOCKED")
	other.replicate(primary)
}
