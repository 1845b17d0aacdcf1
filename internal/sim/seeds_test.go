package sim

import (
	"bytes"
	"cmp"
	"flag"
	"io"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	seeds  = flag.Uint64("seeds", 0, "how many seeds to run; by default 500 in TestSeeds, 1000 in TestDurableSeeds, 60 in TestClusterSeeds and 20 in TestPauseSeeds")
	first  = flag.Uint64("first", 1, "the seed to start from")
	replay = flag.Uint64("seed", 0, "run only this seed, and print its trace")
)

// Storms make much garbage and keep little, so the default pace of collection would take a third of their time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(2000)
	m.Run()
}

func TestSeeds(t *testing.T) { runSeeds(t, 500, Storm) }

func TestDurableSeeds(t *testing.T) { runSeeds(t, 1000, durableStorm) }

func TestClusterSeeds(t *testing.T) { runSeeds(t, 60, ClusterStorm) }

func TestFleetSeeds(t *testing.T) { runSeeds(t, 8, FleetStorm) }

func durableStorm(seed uint64, trace io.Writer) *World {
	w, _ := DurableStorm(seed, trace)
	return w
}

func runSeeds(t *testing.T, byDefault uint64, storm func(uint64, io.Writer) *World) {
	if *replay != 0 {
		if err := storm(*replay, t.Output()).Err(); err != nil {
			t.Fatal(err)
		}
		return
	}
	var workers sync.WaitGroup
	var taken atomic.Uint64
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for !t.Failed() {
				index := taken.Add(1) - 1
				if index >= cmp.Or(*seeds, byDefault) {
					return
				}
				seed := *first + index
				if err := storm(seed, nil).Err(); err != nil {
					t.Errorf("seed %d: %v\nreplay: go test ./internal/sim -run %s -seed %d", seed, err, t.Name(), seed)
				}
			}
		})
	}
	workers.Wait()
}

func TestSeedReplaysExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		var first, second bytes.Buffer
		for _, trace := range []io.Writer{&first, &second} {
			Storm(seed, trace)
			DurableStorm(seed, trace)
		}
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("seed %d gave traces of %d and %d bytes that differ or are empty", seed, first.Len(), second.Len())
		}
	}
}

// A storm in which nothing is ever elected would pass every invariant.
func TestStormsReachTheHardCases(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range uint64(100) {
		for _, s := range Storm(seed, nil).supervisors {
			for _, event := range s.events {
				seen[event.Name]++
			}
		}
	}
	for _, name := range []string{
		"+switch-master", "-failover-abort-not-elected", "-failover-abort-no-good-slave", "-failover-abort-slave-timeout",
		"+convert-to-slave", "+fix-slave-config", "+slave-reconf-done", "+reboot", "+reset-master", "-sentinel",
	} {
		if seen[name] == 0 {
			t.Errorf("no storm led to %s", name)
		}
	}
}

// A storm that leaves nothing to recover, or in which nothing is written, would pass too.
func TestDurableStormsReachTheHardCases(t *testing.T) {
	const storms = 100
	missed, switchovers := map[string]int{}, 0
	for seed := range uint64(storms) {
		w, recoverable := DurableStorm(seed, nil)
		switchovers += w.switchovers
		for name, happened := range map[string]bool{
			"a recovery": recoverable, "several writes and reads": w.audit.writes > 2 && w.audit.reads > 2,
			"a new primary": len(w.audit.reigns) > 1, "a reply given up": w.audit.unknown > 0, "a later full copy": w.audit.copies >= w.layout.Nodes,
		} {
			if !happened {
				missed[name]++
			}
		}
	}
	for name, count := range missed {
		if count > storms*2/3 {
			t.Errorf("%d of %d storms went without %s", count, storms, name)
		}
	}
	if switchovers == 0 {
		t.Error("no switchover was accepted")
	}
}
