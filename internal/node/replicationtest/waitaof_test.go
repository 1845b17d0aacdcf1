package replicationtest

import (
	"fmt"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestWaitAOFCountsSyncedFiles(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]testbed.Kind{{picket, picket}, {picket, testbed.Redis}, {testbed.Redis, picket}} {
		t.Run(fmt.Sprintf("%s_to_%s", pair[0], pair[1]), func(t *testing.T) {
			t.Parallel()
			primary := start(t, pair[0], "appendonly yes", "appendfsync no")
			replica, conn := primary.startReplica(pair[1]), primary.session()
			writeAndWait := func(local, replicas, millis int) string {
				must(t, conn.Incr(t.Context(), "n").Err())
				return fmt.Sprint(primary.begin(conn, "WAITAOF", local, replicas, millis)().Val())
			}
			wantEqual(t, "with nothing synced", writeAndWait(1, 1, 30), "[0 0]")
			replica.Do("CONFIG", "SET", "appendonly", "yes", "appendfsync", "always")
			wantEqual(t, "with the replica's AOF", writeAndWait(0, 1, 0), "[0 1]")
			primary.Do("CONFIG", "SET", "appendfsync", "everysec")
			wantEqual(t, "with both", writeAndWait(1, 1, 0), "[1 1]")
			replica.Do("CONFIG", "SET", "appendfsync", "no")
			primary.Do("CONFIG", "SET", "appendfsync", "always")
			wantEqual(t, "once the replica syncs no more", writeAndWait(0, 1, 30)[2:], " 0]")
		})
	}
}

func TestWaitAOFFollowsTheSetting(t *testing.T) {
	t.Parallel()
	n := start(t, picket, "appendfsync no")
	conn := n.session()
	must(t, conn.Incr(t.Context(), "n").Err())
	pipe := conn.TxPipeline()
	pipe.ConfigSet(t.Context(), "appendonly", "yes")
	early := pipe.Do(t.Context(), "WAITAOF", 1, 0, 0)
	_, err := pipe.Exec(t.Context())
	must(t, err)
	wantEqual(t, "before the base is written", fmt.Sprint(early.Val()), "[0 0]")
	wantEqual(t, "after it", fmt.Sprint(n.begin(conn, "WAITAOF", 1, 0, 0)().Val()), "[1 0]")

	must(t, conn.Incr(t.Context(), "n").Err())
	reply := n.begin(conn, "WAITAOF", 1, 0, 0)
	n.await("blocked_clients", "1")
	n.Do("CONFIG", "SET", "appendonly", "no")
	wantError(t, reply().Err(), "appendonly is disabled")
}
