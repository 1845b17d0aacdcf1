package clustersim

import (
	"cmp"
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/node/cluster"
)

var (
	seeds  = flag.Uint64("seeds", 0, "how many seeds to run")
	first  = flag.Uint64("first", 1, "the first seed")
	replay = flag.Uint64("seed", 0, "one seed to replay, with its trace")
	keepOn = flag.Bool("keep-going", false, "report every seed that fails")
)

const defaultSeeds = 300

// Collecting garbage less often makes the runs much faster, and they keep little.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

func TestSeeds(t *testing.T) {
	t.Parallel()
	if *replay != 0 {
		if s := runStorm(*replay, func(line string) { t.Log(line) }); s.failure != nil {
			t.Fatalf("seed %d: %v", *replay, s.failure)
		}
		return
	}
	counts, sizes := map[string]int{}, []int{}
	var recoveries []time.Duration
	for seed := *first; seed < *first+cmp.Or(*seeds, defaultSeeds); seed++ {
		s := runStorm(seed, nil)
		if s.failure != nil {
			if t.Errorf("seed %d: %v", seed, s.failure); !*keepOn {
				return
			}
		}
		for what, n := range s.counts {
			counts[what] += n
		}
		sizes, recoveries = append(sizes, len(s.hosts)), append(recoveries, s.recovery)
	}
	if len(sizes) >= defaultSeeds {
		requireReached(t, counts)
	}
	slices.Sort(sizes)
	slices.Sort(recoveries)
	small, _ := slices.BinarySearch(sizes, 31)
	t.Logf("%d to %d nodes, and over 30 in %d runs", sizes[0], sizes[len(sizes)-1], len(sizes)-small)
	t.Logf("convergence after healing: median %v, longest %v", recoveries[len(recoveries)/2], recoveries[len(recoveries)-1])
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%8d %s", counts[what], what)
	}
}

// requireReached keeps the storms from passing because they have become harmless.
func requireReached(t *testing.T, counts map[string]int) {
	t.Helper()
	for _, kind := range []cluster.EventKind{
		cluster.Won, cluster.TookOver, cluster.Collided, cluster.Yielding, cluster.Stalled, cluster.Migrating, cluster.Forgotten, cluster.Joined,
		cluster.Pausing, cluster.TooStale, cluster.RefusedEpoch, cluster.RefusedAlive, cluster.RefusedRival, cluster.RefusedClaim,
	} {
		if counts[string(kind)] == 0 {
			t.Errorf("no storm has reached %q", kind)
		}
	}
}
