package clusteradmin

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/slot"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestMain(m *testing.M) {
	logging.RouteGoRedis(zap.NewNop())
	// The tests mostly wait for timers, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "10")
	m.Run()
}

func eachKind(t *testing.T, test func(*testing.T, testbed.Kind)) {
	t.Parallel()
	for _, kind := range []testbed.Kind{testbed.PicketNode, testbed.Redis, testbed.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func adminOf(t *testing.T, seed *testbed.Server, progress Progress) *Admin {
	admin := New(Options{Seed: model.Addr{Host: testbed.Host, Port: uint16(seed.Port)}, Patience: testbed.Patience, Progress: progress})
	t.Cleanup(admin.Close)
	return admin
}

// fill writes keys to a slot, each with its own name as its value.
func fill(s *testbed.Server, in slot.Slot, count int) (keys []string) {
	words, prefix := []any{"MSET"}, testbed.KeyIn(in)
	for i := range count {
		keys = append(keys, fmt.Sprint(prefix, i))
		words = append(words, keys[i], keys[i])
	}
	s.Do(words...)
	return keys
}

func requireKeys(t *testing.T, c *testbed.Cluster, keys []string) {
	t.Helper()
	client := c.Client()
	for _, key := range keys {
		if value, err := client.Get(t.Context(), key).Result(); value != key {
			t.Fatalf("%s holds %q (%v)", key, value, err)
		}
	}
}

func awaitReplicas(t *testing.T, c *testbed.Cluster, primaries ...*testbed.Server) {
	for _, primary := range primaries {
		for _, replica := range c.ReplicasOf(primary) {
			testbed.Eventually(t, "a replica to catch up", func() bool {
				return replica.Info("slave_repl_offset") == primary.Info("master_repl_offset") && replica.Info("db0") == primary.Info("db0")
			})
		}
	}
}

// killAndReplace does not wait for the node timeout.
func killAndReplace(t *testing.T, c *testbed.Cluster, primary *testbed.Server) *testbed.Server {
	heir := c.ReplicasOf(primary)[0]
	primary.Kill()
	heir.Do("CLUSTER", "FAILOVER", "TAKEOVER")
	id := heir.NodeID()
	for _, s := range c.Running() {
		testbed.Eventually(t, "the takeover to spread", func() bool {
			for _, e := range s.NodeTable().Entries {
				if e.ID == id {
					return len(e.Slots) > 0
				}
			}
			return false
		})
	}
	return heir
}

// interrupt leaves slot N after N+1 steps of a move.
func interrupt(t *testing.T, c *testbed.Cluster, source, target *testbed.Server) (keys []string, slots slot.Slot) {
	migrate := func(keys []string, options ...any) {
		words := append(append([]any{"MIGRATE", testbed.Host, target.Port, "", 0, 5000}, options...), "KEYS")
		for _, key := range keys {
			words = append(words, key)
		}
		source.Do(words...)
	}
	steps := []func(int, []string){
		func(s int, _ []string) { target.Do("CLUSTER", "SETSLOT", s, "IMPORTING", string(source.NodeID())) },
		func(s int, _ []string) { source.Do("CLUSTER", "SETSLOT", s, "MIGRATING", string(target.NodeID())) },
		func(_ int, keys []string) { migrate(keys[:2]) },
		func(_ int, keys []string) { // A MIGRATE whose reply was lost leaves a copy, which a write then outdates.
			source.Do("SET", keys[2], "stale")
			migrate(keys[2:3], "COPY")
			source.Do("SET", keys[2], keys[2])
		},
		func(_ int, keys []string) { migrate(keys[2:], "REPLACE") },
		func(s int, _ []string) { target.Do("CLUSTER", "SETSLOT", s, "NODE", string(target.NodeID())) },
	}
	for s := range steps {
		own := fill(source, slot.Slot(s), 5)
		for _, step := range steps[:s+1] {
			step(s, own)
		}
		keys = append(keys, own...)
	}
	c.Wait()
	awaitReplicas(t, c, source, target)
	return keys, slot.Slot(len(steps))
}

func TestAMoveResumesFromEveryStep(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		for _, killed := range []string{"tool", "source", "target", "source and target"} {
			t.Run(killed, func(t *testing.T) {
				t.Parallel()
				c := testbed.StartCluster(t, testbed.ClusterSpec{Kinds: []testbed.Kind{kind}, Primaries: 2, Replicas: 1})
				source, target := c.Nodes[0], c.Nodes[1]
				keys, slots := interrupt(t, c, source, target)
				if strings.Contains(killed, "source") {
					dead := source.NodeID()
					source = killAndReplace(t, c, source)
					testbed.Eventually(t, "the target to count the source as failed", func() bool {
						return killed != "source" || slices.ContainsFunc(target.NodeTable().Entries, func(e nodetable.Entry) bool {
							return e.ID == dead && e.Flags.Has(nodetable.Failed)
						})
					})
				}
				if strings.Contains(killed, "target") {
					target = killAndReplace(t, c, target)
				}
				admin := adminOf(t, source, nil)
				if health, err := admin.Check(t.Context()); err != nil || !strings.Contains(health.String(), "unfinished") {
					t.Errorf("the check found nothing open (%v):\n%v", err, health)
				}
				_, err := admin.Resume(t.Context())
				must(t, err)
				// Until a key has gone, a failover may leave no trace of the move.
				for s := slot.Slot(2); s < slots; s++ {
					if owner := c.Owner(s); owner != target {
						t.Errorf("slot %d is with %s, not %s", s, owner, target)
					}
				}
				if open := slices.Concat(source.Self().Open, target.Self().Open); len(open) > 0 {
					t.Errorf("still open: %v", open)
				}
				requireKeys(t, c, keys)
			})
		}
	})
}

func TestKeysFollowASlotThatWasTakenTooEarly(t *testing.T) {
	t.Parallel()
	// A stock source drops them as soon as it hears.
	c := testbed.StartCluster(t, testbed.ClusterSpec{Kinds: []testbed.Kind{testbed.PicketNode}, Primaries: 2})
	source, target := c.Nodes[0], c.Nodes[1]
	keys := fill(source, 0, 3)
	target.Do("CLUSTER", "SETSLOT", 0, "IMPORTING", string(source.NodeID()))
	source.Do("CLUSTER", "SETSLOT", 0, "MIGRATING", string(target.NodeID()))
	target.Do("CLUSTER", "SETSLOT", 0, "NODE", string(target.NodeID()))
	c.Wait()
	_, err := adminOf(t, source, nil).Resume(t.Context())
	must(t, err)
	if c.Owner(0) != target || len(source.Self().Open) > 0 {
		t.Errorf("the source is left as %v", source.Self())
	}
	requireKeys(t, c, keys)
}

// onMoved calls a function between batches.
type onMoved func(slots int)

func (onMoved) Note(string)          {}
func (f onMoved) Moved(slots, _ int) { f(slots) }

func TestAMoveOutlastsFailovers(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		c := testbed.StartCluster(t, testbed.ClusterSpec{Kinds: []testbed.Kind{kind}, Primaries: 2, Replicas: 1})
		source, target := c.Nodes[0], c.Nodes[1]
		keys := slices.Concat(fill(source, 0, 3), fill(source, batchSlots, 2*migrateKeys+1), fill(source, 3*batchSlots, 3))
		moving, to := slot.SetOf(slot.Range{Last: 4*batchSlots - 1}), target.Addr()
		moved, err := adminOf(t, source, onMoved(func(slots int) {
			if victim := map[int]**testbed.Server{batchSlots: &source, 2 * batchSlots: &target}[slots]; victim != nil {
				awaitReplicas(t, c, source, target)
				testbed.Eventually(t, "the replicas to hear of the move", func() bool {
					return !slices.ContainsFunc(c.Running(), func(s *testbed.Server) bool {
						return !strings.Contains(string(s.NodeTable().Listing()), fmt.Sprintf(" 0-%d ", slots-1))
					})
				})
				*victim = killAndReplace(t, c, *victim)
			}
		})).Move(t.Context(), moving, to)
		must(t, err)
		if owned := target.Self().Slots[0]; len(c.Running()) != 2 || owned != moving.Ranges()[0] || moved.Slots != moving.Len() || moved.Keys != len(keys) {
			t.Errorf("%s has %v after %+v", target, owned, moved)
		}
		requireKeys(t, c, keys)
	})
}

func TestAMoveGivesUpAndGoesOnLater(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, testbed.ClusterSpec{Primaries: 2})
	source, target := c.Nodes[0], c.Nodes[1]
	keys, moving := fill(source, batchSlots, 3), slot.SetOf(slot.Range{Last: 2*batchSlots - 1})
	stopsHalfway := func(ctx context.Context, admin *Admin, why string) {
		t.Helper()
		if _, err := admin.Move(ctx, moving, target.Addr()); operator.ExitCode(err) != 3 || !strings.Contains(err.Error(), why) {
			t.Fatalf("the move ended with %v, not for %s", err, why)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopsHalfway(ctx, adminOf(t, source, onMoved(func(slots int) {
		if slots > 0 {
			cancel()
		}
	})), "interrupted")

	target.Do("CONFIG", "SET", "maxmemory", 1)
	stopsHalfway(t.Context(), adminOf(t, source, nil), "OOM")
	target.Do("CONFIG", "SET", "maxmemory", 0, "min-replicas-to-write", 1)
	hasty := adminOf(t, source, nil)
	hasty.options.Patience = 300 * time.Millisecond
	stopsHalfway(t.Context(), hasty, "NOREPLICAS")

	target.Do("CONFIG", "SET", "min-replicas-to-write", 0)
	moved, err := adminOf(t, target, nil).Resume(t.Context())
	if want := (Moved{Resumed: batchSlots, Slots: batchSlots, Keys: len(keys)}); err != nil || moved != want {
		t.Fatalf("resumed %+v (%v), not %+v", moved, err, want)
	}
	requireKeys(t, c, keys)
}
