package chaos

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
)

// faultsPerRun bounds the life of one deployment, and so the size of its logs.
const faultsPerRun = 25

var (
	faultsFlag = flag.Int("faults", 0, "number of faults, over all runs of a test; 0 is a short run")
	seedFlag   = flag.Uint64("seed", 1, "seed of the fault schedule; 0 draws one")
)

func TestMain(m *testing.M) {
	logging.Disable() // Broken connections are the subject here, not news.
	os.Exit(m.Run())
}

func TestMajorityLosesNothing(t *testing.T) {
	eachRun(t, cmp.Or(*faultsFlag, 12), func(t *testing.T, m mode, random *rand.Rand, faults int) {
		d := endure(t, m, random.Uint64(), deal(random, m, faults))
		for _, violation := range d.history.violations(t) {
			t.Error(violation)
		}
		d.awaitSameData()
	})
}

// eachRun shares faults out among deployments, which take turns at the modes.
func eachRun(t *testing.T, faults int, play func(t *testing.T, m mode, random *rand.Rand, faults int)) {
	seed := *seedFlag
	for seed == 0 {
		seed = uint64(rand.Uint32())
	}
	modes := []mode{{name: "synced", majority: true, syncs: true}, {name: "memory", majority: true}}
	if faults < len(modes) {
		t.Fatalf("-faults must be at least %d, one for each mode", len(modes))
	}
	runs := max(len(modes), (faults+faultsPerRun-1)/faultsPerRun)
	for run := range runs {
		m := modes[run%len(modes)]
		t.Run(fmt.Sprintf("%d-%s", run, m.name), func(t *testing.T) {
			t.Logf("repeat with: go test ./internal/chaos -run '%s$' -seed %d -faults %d", t.Name(), seed, faults)
			play(t, m, rand.New(rand.NewPCG(seed, uint64(run))), (faults+run)/runs)
		})
	}
}

// An async primary that is cut off goes on acknowledging, which shows that the whole harness can fail.
func TestAsyncIsCaught(t *testing.T) {
	split := turn{fault: isolateHost(), aim: aim{other: 1}, hold: downAfter, pastFailover: true}
	d := endure(t, mode{name: "async"}, *seedFlag, []turn{split, split})
	found := d.history.violations(t)
	if len(found) == 0 {
		t.Fatal("the checker found no lost write and no stale read")
	}
	t.Logf("%d keys are caught, as they should be; the first: %s", len(found), found[0])
}

// endure runs a deployment through its faults, and returns it with its history complete.
func endure(t *testing.T, m mode, seed uint64, turns []turn) *deployment {
	d := deploy(t, m)
	stopClients := d.startClients(seed, func(ctx context.Context, c *client) { c.run(ctx) })
	d.awaitRecovery()
	var recoveries []time.Duration
	moves := 0
	for _, next := range turns {
		before := d.primary
		took := d.play(next).Round(time.Millisecond)
		if recoveries = append(recoveries, took); d.primary != before {
			moves++
		}
		t.Logf("%s: recovered in %v", next.name, took)
	}
	stopClients()
	d.readBack()
	slices.Sort(recoveries)
	t.Logf("%d faults, %d moved the primary; recovery took %v at the median and %v at most",
		len(turns), moves, recoveries[len(turns)/2], recoveries[len(turns)-1])
	t.Log(d.history.summary())
	return d
}
