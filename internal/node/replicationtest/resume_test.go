package replicationtest

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestResumesAfterACutUnlessTheBacklogIsOverrun(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		primary := start(t, primaryKind, "repl-backlog-size 4mb")
		replica, link := primary.startProxied(replicaKind)
		primary.replicate(replica)
		primary.Do("CONFIG", "RESETSTAT")
		writes := primary.startWriter()
		link.cut(nothing)
		writes.advance()
		writes.stop()
		link.cut(unlimited)
		primary.awaitEqual(replica)
		primary.wantSyncs(0, 1, 0)

		link.cut(nothing)
		primary.await("connected_slaves", "0")
		primary.Do("CONFIG", "SET", "repl-backlog-size", "16kb")
		for range 20 {
			primary.Do("APPEND", "large", strings.Repeat("x", 20000))
		}
		link.cut(unlimited)
		primary.awaitEqual(replica)
		primary.wantSyncs(1, 1, 1)
	})
}

func TestResumesBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	primary := start(t, picket, quiet)
	replica, link := primary.startProxied(picket)
	link.cut(unlimited)
	primary.await("sync_partial_ok", "1")
	primary.replicate(replica)
	primary.wantSyncs(1, 1, 0)
}

// quiet keeps a PING from reaching one node and not another, which would be a real fork.
const quiet = "repl-ping-replica-period 3600"

func TestResumesAfterEveryPromotion(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		config := []string{quiet, "repl-backlog-ttl 1"}
		primary := start(t, primaryKind, config...)
		replica, third := primary.startReplica(replicaKind, config...), primary.startReplica(picket, config...)
		testbed.Eventually(t, "the replica to be older than repl-backlog-ttl", func() bool { return replica.number("uptime_in_seconds") >= 2 })
		for range 4 {
			primary.startWriter().stop()
			primary.awaitEqual(replica, third)
			replica.Do("CONFIG", "RESETSTAT")
			replica.promote()
			primary, replica = replica, primary
			replica.follow(primary.Port)
			third.follow(primary.Port)
			primary.replicate(replica, third)
			primary.wantSyncs(0, 2, 0)
		}
	})
}

func TestFormerPrimaryDropsWritesThatNobodyHas(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		primary := start(t, primaryKind)
		replica := primary.startReplica(replicaKind)
		replica.promote()
		primary.Do("SET", "lost", "value")
		replica.Do("SET", "kept", strings.Repeat("x", 100))
		primary.follow(replica.Port)
		replica.replicate(primary)
		replica.wantSyncs(1, 0, 1)
	})
}

func TestResumesAfterCleanRestarts(t *testing.T) {
	eachPairing(t, func(t *testing.T, primaryKind, replicaKind testbed.Kind) {
		restartBoth(t, primaryKind, replicaKind, "save 3600 1")
	})
}

func TestResumesAfterCleanRestartsFromTheAOF(t *testing.T) {
	t.Parallel()
	restartBoth(t, picket, picket, "appendonly yes")
}

func restartBoth(t *testing.T, primaryKind, replicaKind testbed.Kind, persistence string) {
	primary := start(t, primaryKind, persistence, quiet, "repl-backlog-size 16mb")
	replica := primary.startReplica(replicaKind, persistence)
	writes := primary.startWriter()
	wantEqual(t, "the replica's exit code", replica.Terminate(), 0)
	writes.advance()
	replica.Start()
	writes.stop()
	primary.awaitEqual(replica)
	primary.wantSyncs(1, 1, 0)

	// Once with the last write unacknowledged, and once with nothing to wait for.
	for _, acknowledged := range []bool{false, true} {
		primary.replicate(replica)
		testbed.Eventually(t, "an acknowledgement", func() bool {
			return !acknowledged || strings.Contains(primary.Info("slave0"), "offset="+primary.Info("master_repl_offset")+",")
		})
		wantEqual(t, "the primary's exit code", primary.Terminate(), 0)
		primary.Start()
		primary.await("connected_slaves", "1")
		primary.replicate(replica)
		primary.wantSyncs(0, 1, 0)
	}
	writes.wantKept(replica)
}

// The files of a new node name its first history, at offset 0. Later writes must not pass for more of it.
func TestCrashedPrimaryStartsANewHistory(t *testing.T) {
	t.Parallel()
	for _, persistence := range []string{"appendonly yes", "appendonly no"} {
		t.Run(persistence, func(t *testing.T) {
			t.Parallel()
			primary := start(t, picket, persistence)
			primary.Do("SAVE")
			replica, link := primary.startProxied(picket)
			primary.replicate(replica)
			link.cut(nothing)
			primary.Restart()
			primary.Do("INCR", "others")
			primary.Do("INCR", "others")
			link.cut(unlimited)
			primary.awaitEqual(replica)
			wantEqual(t, "the count of resumptions", primary.number("sync_partial_ok"), 0)
		})
	}
}

func TestChainWithLinksCutAtRandomBytes(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][3]testbed.Kind{
		{picket, picket, picket}, {testbed.Redis, picket, testbed.Valkey}, {testbed.Valkey, picket, testbed.Redis}, {picket, testbed.Redis, picket},
	} {
		t.Run(string(kinds[0]+"_"+kinds[1]+"_"+kinds[2]), func(t *testing.T) {
			t.Parallel()
			const backlog = "repl-backlog-size 32mb"
			top := start(t, kinds[0], backlog)
			middle, upper := top.startProxied(kinds[1], backlog)
			writes := top.startWriter() // The end joins a stream that has already selected a database.
			end, lower := middle.startProxied(kinds[2])
			random := rand.New(rand.NewPCG(1, 2))
			for round := range 25 {
				// Redis and Valkey may wait a second before they reconnect, so they get fewer.
				if kinds[1] == picket || round < 2 {
					upper.cutAgainAfter(t, 100+random.Int64N(2000))
				}
				if kinds[2] == picket || round < 2 {
					lower.cutAgainAfter(t, 100+random.Int64N(2000))
				}
			}
			writes.stop()
			top.awaitEqual(middle, end)
			writes.wantKept(end)
			wantEqual(t, "the count of full copies", top.number("sync_full")+middle.number("sync_full"), 2)
		})
	}
}

func TestEndOfAChainCopiesAReplacedMiddle(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		top, other := start(t, picket), start(t, picket)
		middle := top.startReplica(picket)
		end, link := middle.startProxied(kind)
		top.replicate(middle, end)
		link.cut(nothing)
		other.Do("SET", "another", "dataset")
		middle.follow(other.Port)
		other.replicate(middle)
		link.cut(unlimited)
		other.awaitEqual(end)
		wantEqual(t, "the count of resumptions", middle.number("sync_partial_ok"), 0)
	})
}

func TestKeepsNoBacklogBeforeItsFirstReplica(t *testing.T) {
	t.Parallel()
	primary := start(t, picket, quiet)
	primary.Do("SET", "alone", "1")
	primary.Do("CONFIG", "SET", "repl-backlog-size", "2mb")
	primary.Do("SET", "alone", "2")
	primary.await("repl_backlog_active", "0")
	primary.await("repl_backlog_histlen", "0")

	replica, link := primary.startProxied(picket)
	primary.replicate(replica)
	link.cut(nothing)
	primary.await("connected_slaves", "0")
	primary.Do("SET", "missed", "1")
	link.cut(unlimited)
	primary.awaitEqual(replica)
	primary.await("repl_backlog_active", "1")
	primary.wantSyncs(1, 1, 0)
}
