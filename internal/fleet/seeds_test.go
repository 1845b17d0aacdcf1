package fleet

import (
	"flag"
	"testing"

	"github.com/picket-ha/picket/internal/mutant"
)

var (
	seeds = flag.Uint64("seeds", 1000, "how many seeds to run")
	first = flag.Uint64("first", 1, "the seed to start from")
)

func TestSeeds(t *testing.T) {
	for seed := *first; seed < *first+*seeds; seed++ {
		if err := storm(seed).err; err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestStormsReachTheHardCases(t *testing.T) {
	for _, name := range []string{"a whole set", "a conflict", "a start after a failover", "a dropped tombstone"} {
		seed := uint64(1)
		for ; storm(seed).reached[name] == 0; seed++ {
			if seed == 100 {
				t.Fatalf("no storm led to %s", name)
			}
		}
	}
}

func TestMutationsAreCaught(t *testing.T) {
	const set, plan = "internal/fleet/set.go", "internal/fleet/plan.go"
	mutations := []struct{ name, verdict, file, rule, broken string }{
		{"take a change again", "resurrected", set, "!Covers(s.Seen, change.Stamp)", "$rule || $on"},
		{"a removal erases nothing", "resurrected|no effect", set, "!change.Stamp.After(removals[change.Group])", "$rule && !$on"},
		{"never send the whole set", "did not converge", set, "slices.Equal(seen, s.Seen)", "$rule && !$on"},
		{"erase what the sender has not seen", "was lost", set, "Covers(update.Seen, change.Stamp)", "($rule || $on)"},
		{"accept a gap", "was lost", set, "!coversAll(s.Seen, update.Base)", "$rule && !$on"},
		{"trust the clock", "no effect", set, "max(now, latest(s.Shared)+1)", "map[bool]int64{false: $rule, true: now}[$on]"},
		{"keep every tombstone", "past its bounds", set, "len(stamps) <= room", "$rule || $on"},
		{"inherit options", "inherited", set, "if was.isRemoved() {", "if was.isRemoved() && !$on {"},
		{"start at the added address", "replaced primary", plan, "start := cmp.Or(failedOverTo, added)", "$rule; if $on { start = added }"},
		{"move a group that has failed over", "undid a failover", plan, "case group.Rooted:", "case group.Rooted && !$on:"},
		{"wait for a dropped tombstone", "does not run|other options", plan, "return !is.isAdded()", "$rule && !$on"},
	}
	var edits []mutant.Edit
	for _, m := range mutations {
		edits = append(edits, mutant.Edit{Mutation: m.name, File: m.file, Rule: m.rule, Broken: m.broken})
	}
	program := mutant.Build(t, "../..", edits)
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) { program.Catches(t, m.name, "TestSeeds", m.verdict, 1, 5000) })
	}
}
