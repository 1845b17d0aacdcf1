package sim

import (
	"cmp"
	"slices"
	"testing"

	"github.com/picket-ha/picket/internal/mutant"
)

// A mutation breaks one rule in a copy of the code. The simulator must notice.
//
// All of them are compiled into one copy, and its environment switches one on.
type mutation struct {
	name string
	// verdict is a pattern for the invariant that must report it.
	verdict string
	// seed caught it when it was last looked for. The search starts there, and goes on if the storms have changed.
	seed  uint64
	edits []edit
}

// An edit replaces a rule. In the broken text, $rule is the original, and $on is true while the mutation is.
type edit struct{ file, rule, broken string }

const (
	searchedSeeds = 20000
	lost          = "lost acknowledged write|lost commit|read of a lost write"

	leadFile    = "internal/node/member/lead.go"
	ordersFile  = "internal/node/member/orders.go"
	memberFile  = "internal/node/member/member.go"
	membersFile = "internal/node/member/members.go"
	answersFile = "internal/model/membership.go"
)

func supervisorMutations() []mutation {
	return []mutation{
		{"vote twice", "voted twice", 15, []edit{{"leader/election.go", "request.Epoch > e.spent()", "($rule || $on && request.Epoch == e.spent())"}}},
		{"half is a majority", "without a majority|two leaders", 3, []edit{
			{"quorum/voters.go", "(len(g.voters)+1)/2 + 1", "$rule - map[bool]int{true: 1}[$on]"},
		}},
		{"answer before saving", "unsaved vote", 3, []edit{{"leader/election.go", "return e.vote, e.voteChange", "if $on { return e.vote, 0 }; $rule"}}},
		{"forget the vote", "voted twice|unsaved vote", 696, []edit{{"internal/decide/restore.go", "vote := last.Vote", "$rule; if $on { vote = model.Vote{} }"}}},
		{"forget a voter alone", "forgotten with the consent", 5, []edit{
			{"quorum/removal.go", "len(r.consenting)+1 >= g.Majority()", "($on || $rule)"},
		}},
		{"adopt an older config", "config epoch", 3, []edit{{"internal/decide/hello.go", "case theirEpoch > epoch", "$rule || $on && theirEpoch < epoch"}}},
	}
}

func durabilityMutations() []mutation {
	return []mutation{
		{"commit without the marker", "lost commit", 1612, []edit{{leadFile, "offset >= t.markerEnd", "($on || $rule)"}}},
		{"count a non-member", lost, 52, []edit{{leadFile, "slices.Sort(holdings)",
			"for _, f := range t.followers { if $on && !m.ledger.Has(f.ID) { holdings = append(holdings, f.acked) } }; $rule"}}},
		{"never renew the lease", "stale read", 594, []edit{{leadFile, "now >= t.appendedAt.Add(Lease-leaseMargin)", "!$on && $rule"}}},
		{"start the lease at the commit", "stale read", 1064, []edit{{leadFile, "t.committed, t.waitingSince = offset, now", "$rule; if $on { t.appendedAt = now }"}}},

		{"accept an equal epoch", "two primaries", 121, []edit{
			{ordersFile, "order.Promise.Epoch <= promised.Epoch", "$rule && !($on && order.Promise.Epoch == promised.Epoch)"},
		}},
		{"do not save the promise", lost + "|two primaries", 116, []edit{
			{memberFile, "return m.record, m.unsaved",
				`if r := m.record; $on && r.Promise.Attempt != "" { r.Promise = model.Promise{Epoch: m.ledger.Epoch}; return r, m.unsaved }; $rule`},
		}},
		{"keep following", lost + "|stale read", 29, []edit{
			{ordersFile, "m.stand(Idle)\n\t\tm.inStep = false", "if !$on || m.state != Following { $rule }"},
		}},
		{"do not wait for the lease", "stale read", 394, []edit{{ordersFile, "return m.ackedAt.Add(Lease), nil", "if $on { return m.ackedAt, nil }; $rule"}}},

		{"count a node that is not intact", lost, 17, []edit{{answersFile, "answer.Intact", "($on || $rule)"}}},
		{"compare offsets alone", lost, 48, []edit{
			{answersFile, "answer.Position.Compare(m.Position) <= 0", "(!$on && $rule || $on && answer.Position.Offset <= m.Position.Offset)"},
		}},
		{"ignore the run ID", lost, 398, []edit{{ordersFile, "order.Run != m.config.Run", "!$on && $rule"}}},

		{"follow an older epoch", lost, 37, []edit{
			{"internal/node/member/follow.go", "welcome.Position.Epoch < m.record.Promise.Epoch", "!$on && $rule"},
			{membersFile, "caller.Promise.Epoch > m.ledger.Epoch", "!$on && $rule"},
		}},

		{"a restarted primary resumes", lost, 303, []edit{{memberFile, "m.held.Compare(record.Floor) >= 0",
			`$rule; if $on && record.Promise.Attempt != "" && m.ledger.Epoch == record.Promise.Epoch {
				for _, self := range m.ledger.Members { if self.ID == record.Node { m.lead(now, model.Order{Promise: record.Promise, Addr: self.Addr}, m.ledger) } }
			}`}}},
		{"intact before catching up", lost, 8229, []edit{{memberFile, "m.held.Compare(m.catchUpTo) < 0", "!$on && $rule"}}},
		{"the shutdown record stays", lost, 1269, []edit{
			{memberFile, "case !m.intact || !m.config.SyncsEveryWrite:", "case $on && m.record.Keeps == KeepsByShutdown:\n$rule"},
		}},

		{"change members before the marker commits", lost + "|two primaries", 3517, []edit{
			{leadFile, "t.committed >= t.changeEnd {\n\t\tt.next", "($on && t.changeEnd == t.markerEnd || t.committed >= t.changeEnd) {\n\t\tt.next"},
		}},
		{"change members before the last change commits", lost + "|two primaries", 52, []edit{{leadFile, "if next := t.next; next != nil {",
			"if $on && t.next == nil && !t.quiet && !m.unsaved && t.committed >= t.markerEnd { t.next = m.nextChange() }; $rule"}}},
		{"serve before the group is full", "second group", 51, []edit{{leadFile, "case !m.ledger.Formed", "$rule && !$on"}}},
	}
}

func pauseMutations() []mutation {
	return []mutation{
		{"vote while paused", "while paused", 8, []edit{{"leader/election.go", "e.activity != model.Idle || e.settings.Paused", "$rule && !$on"}}},
		{"repair while paused", "while paused", 20, []edit{{"promote/repair.go", "!g.settings.Paused", "$on || $rule"}}},
		{"fence while paused", "while paused", 4, []edit{{"promote/isolation.go", "g.settings.Paused", "$rule && !$on"}}},
	}
}

func clusterMutations() []mutation {
	const clearance, spoiled = "promote/clearance.go", "lost a forced election|not failed over"
	return []mutation{
		{"force without a majority", spoiled, 27, []edit{{clearance, "ready <= owners/2", "$rule && !$on"}}},
		{"force a replica that is behind in epochs", spoiled, 8, []edit{
			{clearance, "m.View.CurrentEpoch > view.CurrentEpoch", "$rule && !$on"},
		}},
		{"force two shards at once", spoiled, 6, []edit{{clearance, "return earlier + later", "if $on { return 0 }; $rule"}}},
	}
}

// The rules for these are the driver's, so they break the simulated server and not production code.
func driverMutations() []mutation {
	return []mutation{
		{"do not hold reads", "stale read|read of a lost write", 6, []edit{
			{"internal/sim/server_clients.go", "n.member.Reveal(n.clock())", "if $on { n.world.replied(n, reply); return }; $rule"},
		}},
		{"flush before the copy is complete", lost, 35, []edit{
			{"internal/sim/server_links.go", `w.logf("%v starts to copy %v", r.addr, p.addr)`, `$rule; if $on { r.data = nil; r.copies++
				r.backlog.Reset("flushed", 0); r.member.Copied(r.clock(), model.Ledger{}, 0); w.exploit() }`},
		}},
		{"a wiped node keeps its ID", lost + "|two primaries", 52, []edit{
			{"internal/sim/server.go", "n.format()\n}", "id := n.disk.record.Node; n.format(); if $on { n.disk.record.Node = id }\n}"},
		}},
	}
}

func TestMutationsAreCaught(t *testing.T) {
	t.Parallel()
	durable := slices.Concat(durabilityMutations(), driverMutations())
	program := buildMutant(t, slices.Concat(supervisorMutations(), durable, clusterMutations(), pauseMutations()))
	for test, mutations := range map[string][]mutation{
		"TestSeeds": supervisorMutations(), "TestDurableSeeds": durable, "TestClusterSeeds": clusterMutations(), "TestPauseSeeds": pauseMutations(),
	} {
		for _, m := range mutations {
			t.Run(m.name, func(t *testing.T) {
				t.Parallel()
				program.Catches(t, m.name, test, m.verdict, m.seed, m.seed+cmp.Or(*seeds, searchedSeeds))
			})
		}
	}
}

func buildMutant(t *testing.T, mutations []mutation) mutant.Program {
	var edits []mutant.Edit
	for _, m := range mutations {
		for _, e := range m.edits {
			edits = append(edits, mutant.Edit{Mutation: m.name, File: e.file, Rule: e.rule, Broken: e.broken})
		}
	}
	return mutant.Build(t, "../..", edits)
}
