package sim

import (
	"bytes"
	"flag"
	"fmt"
	"runtime"
	"testing"
)

var (
	seeds  = flag.Uint64("seeds", 500, "how many seeds TestSeeds runs")
	replay = flag.Uint64("seed", 0, "run only this seed, and print its trace")
)

func TestSeeds(t *testing.T) {
	if *replay != 0 {
		if err := Storm(*replay, t.Output()).Err(); err != nil {
			t.Fatal(err)
		}
		return
	}
	workers := uint64(runtime.GOMAXPROCS(0))
	for worker := range workers {
		t.Run(fmt.Sprint("worker", worker), func(t *testing.T) {
			t.Parallel()
			for seed := 1 + worker; seed <= *seeds; seed += workers {
				runSeed(t, seed)
			}
		})
	}
}

func runSeed(t *testing.T, seed uint64) {
	t.Helper()
	if err := Storm(seed, nil).Err(); err != nil {
		t.Fatalf("seed %d: %v\nreplay: go test ./internal/sim -run TestSeeds -seed %d", seed, err, seed)
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	for seed := range uint64(10) {
		var first, second bytes.Buffer
		Storm(seed, &first)
		Storm(seed, &second)
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("seed %d gave traces of %d and %d bytes that differ or are empty", seed, first.Len(), second.Len())
		}
	}
}

// A storm in which nothing is ever elected would pass every invariant.
func TestStormsReachTheHardCases(t *testing.T) {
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
		"+convert-to-slave", "+fix-slave-config", "+slave-reconf-done", "+reboot",
	} {
		if seen[name] == 0 {
			t.Errorf("no storm led to %s", name)
		}
	}
}
