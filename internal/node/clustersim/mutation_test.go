package clustersim

import (
	"cmp"
	"testing"

	"github.com/picket-ha/picket/internal/mutant"
)

const (
	searchedSeeds = 1000
	storms        = "TestSeeds"
)

// A mutation breaks one rule in a file of the cluster package.
type mutation struct {
	name string
	// verdict is a pattern for the invariant that must report it.
	verdict string
	// seed caught it when it was last looked for. The search starts there, and goes on if the storms have changed.
	seed uint64
	// test runs the seeds. Picket's replicas do not share epochs, so the rules about that take a scenario.
	test               string
	file, rule, broken string
}

func mutations() []mutation {
	return []mutation{
		{"vote twice in an epoch", "voted twice", 0, "TestOneVotePerEpoch", "vote.go", "p.CurrentEpoch <= m.lastVoteEpoch", "!$on && $rule"},
		{"vote in an old epoch", "old epoch", 6, storms, "vote.go", "p.CurrentEpoch < m.currentEpoch", "!$on && $rule"},
		{"vote before saving", "unsaved vote", 1, storms, "vote.go", "m.touch(saveFirst)", "if !$on { $rule }"},
		{"vote for a stale claim", "stale claim", 12, storms, "vote.go", "m.correct(l, p)", "!$on && $rule"},
		{"vote against a live primary", "has not failed", 9, storms, "vote.go", "p.Marks&bus.Forced == 0", "!$on && $rule"},
		{"forget the vote in a restart", "voted twice", 0, "TestOneVotePerEpoch", "table.go", "m.self.set(failing, false)", "$rule; if $on { m.lastVoteEpoch = 0 }"},
		{"send although the save failed", "unsaved", 16, storms, "machine.go", "out.Send = nil", "if !$on { $rule }"},
		{"win with half", "without a majority", 4, storms, "election.go", "len(e.votes) >= m.health.quorum()", "($rule || $on && 2*len(e.votes) >= m.health.Voters)"},
		{"count the votes of an earlier attempt", "without a majority", 24, storms, "election.go", "epoch != e.epoch", "!$on && $rule"},
		{"vote in the epoch that it has won", "voted twice", 0, "TestWinnerDoesNotVoteInItsOwnEpoch", "election.go", "m.lastVoteEpoch = m.currentEpoch", "if !$on { $rule }"},
		{"stand in the next epoch", "two winners", 0, "TestVoterAndItsSuccessorElectInDifferentEpochs", "election.go",
			"m.currentEpoch = m.nextOwnEpoch()", "if $on { m.currentEpoch++ } else { $rule }"},
		{"never give way to a better rival", "one wins", 0, "TestRivalsThatSplitTheVotersDoNotStall", "vote.go", "!primary.grantedAgain", "$on || $rule"},
		{"accept a claim with a lower epoch", "lower epoch", 1, storms, "slots.go", "owner.epoch >= epoch", "($rule && !($on && owner.epoch > epoch))"},
		{"leave a collision", "share epoch", 79, storms, "slots.go", "self.ID < other.ID", "!$on && $rule"},
		{"claim before the commit", "uncommitted claim", 7, storms, "holdings.go", "!m.local.Committed", "!$on && $rule"},
		{"a member stands without leading", "does not lead", 13, storms, "election.go", "m.holdings.held != nil && m.local.Confirmed", "($rule || $on && primary.Is(nodetable.Failed))"},
	}
}

func TestMutationsAreCaught(t *testing.T) {
	t.Parallel()
	var edits []mutant.Edit
	for _, m := range mutations() {
		edits = append(edits, mutant.Edit{Mutation: m.name, File: "internal/node/cluster/" + m.file, Rule: m.rule, Broken: m.broken})
	}
	program := mutant.Build(t, "../../..", edits)
	for _, m := range mutations() {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			program.Catches(t, m.name, m.test, m.verdict, m.seed, m.seed+cmp.Or(*seeds, searchedSeeds))
		})
	}
}
