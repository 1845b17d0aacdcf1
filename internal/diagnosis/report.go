package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity says how much a finding matters.
type Severity string

// The severities, the worst first.
const (
	// Critical: a failover would not work now.
	Critical Severity = "critical"
	// Warning: one more fault would stop a failover, or it could lose more than it has to.
	Warning Severity = "warning"
	// Advice: a stronger option is off.
	Advice Severity = "advice"
	// Note: there is nothing to do now.
	Note Severity = "note"
)

func (s Severity) rank() int { return slices.Index([]Severity{Critical, Warning, Advice, Note}, s) }

// Check names a kind of finding. Scripts rely on the names.
type Check string

// The checks. docs/doctor.md describes each.
const (
	NoPrimary          Check = "no-primary"
	NoCandidate        Check = "no-candidate"
	TooFewMembers      Check = "too-few-members"
	TooFewShards       Check = "too-few-shards"
	Paused             Check = "paused"
	NoQuorum           Check = "no-quorum"
	QuorumMargin       Check = "quorum-margin"
	VoterDown          Check = "voter-down"
	NotWatching        Check = "not-watching"
	StateFile          Check = "state-file"
	SharedHost         Check = "shared-host"
	SharedMachine      Check = "shared-machine"
	NodesShareHost     Check = "nodes-share-host"
	Disagreement       Check = "disagreement"
	SentinelWithFence  Check = "sentinel-with-fence"
	SentinelWithLedger Check = "sentinel-with-majority"
	LoginRefused       Check = "login-refused"
	MissingRights      Check = "missing-rights"
	ReplicaDown        Check = "replica-down"
	ReplicaUnlinked    Check = "replica-unlinked"
	NotAMember         Check = "not-a-member"
	Lag                Check = "lag"
	SmallBacklog       Check = "small-backlog"
	NoPersistence      Check = "no-persistence"
	NoSyncDelay        Check = "no-sync-delay"
	Eviction           Check = "eviction"
	SupervisorWarning  Check = "supervisor-warning"
	Unchecked          Check = "unchecked"
	CrashDetectionOff  Check = "crash-detection-off"
	FenceOff           Check = "fence-off"
	MajorityOff        Check = "majority-off"
	FsyncOff           Check = "fsync-off"
	SlowDetection      Check = "slow-detection"
)

// Finding is one thing that is wrong, in one group or alike in several.
type Finding struct {
	Check    Check    `json:"check"`
	Severity Severity `json:"severity"`
	Groups   []string `json:"groups"`
	Problem  string   `json:"problem"`
	Fix      string   `json:"fix"`
}

// Verdict answers for one group.
type Verdict struct {
	Group   string `json:"group"`
	Primary string `json:"primary"`
	// Ready says that the primary would be replaced if it failed now.
	Ready bool `json:"ready"`
	// Voters counts all the supervisors, Able those that could vote now, and Needed what a leader takes.
	Voters int `json:"voters"`
	Able   int `json:"voters_able"`
	Needed int `json:"voters_needed"`
	// Candidates are the replicas that could be promoted.
	Candidates       []string `json:"candidates"`
	DownAfterMS      int64    `json:"down_after_ms"`
	CrashDownAfterMS int64    `json:"crash_down_after_ms"`
	// Lossless is set under majority durability.
	Lossless bool `json:"lossless"`
	// WriteRate, and LagBytes of the best candidate, are nil unless they were measured.
	WriteRate *int64 `json:"write_bytes_per_second"`
	LagBytes  *int64 `json:"lag_bytes"`
	CouldLose string `json:"could_lose"`
}

// Report has the findings with the worst first.
type Report struct {
	Groups   []Verdict `json:"groups"`
	Findings []Finding `json:"findings"`
}

// Judge examines the group or cluster with the name, or all groups if it is empty.
func Judge(facts Facts, name string) Report {
	report := Report{Groups: []Verdict{}, Findings: []Finding{}}
	groups, seen := gather(facts), map[[3]string]int{}
	shards := map[string][]*group{}
	for _, g := range groups {
		if g.Cluster != "" && g.SlotCount > 0 {
			shards[g.Cluster] = append(shards[g.Cluster], g)
		}
	}
	for _, g := range groups {
		if name != "" && g.Name != name && g.Cluster != name {
			continue
		}
		g.checkVoters()
		g.checkAgreement()
		g.checkAccess()
		g.checkNodes()
		g.checkShards(shards[g.Cluster])
		g.checkPlacement()
		g.checkData()
		g.checkOptions()
		report.Groups = append(report.Groups, g.verdict())
		for _, f := range g.findings {
			key := [3]string{string(f.Severity), f.Problem, f.Fix}
			if _, known := seen[key]; !known {
				seen[key], report.Findings = len(report.Findings), append(report.Findings, f)
			}
			if same := &report.Findings[seen[key]]; len(same.Groups) == 0 || same.Groups[len(same.Groups)-1] != g.Name {
				same.Groups = append(same.Groups, g.Name)
			}
		}
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity.rank(), b.Severity.rank()) })
	return report
}

func (g *group) verdict() Verdict {
	v := Verdict{
		Group: g.Name, Primary: g.Primary.Addr, Voters: len(g.voters), Able: len(g.able()), Needed: g.VotersNeeded,
		Ready:      !slices.ContainsFunc(g.findings, func(f Finding) bool { return f.Severity == Critical }),
		Candidates: append([]string{}, addrs(g.candidates())...), Lossless: g.durable(),
		DownAfterMS: g.tuning.DownAfterMS, CrashDownAfterMS: g.tuning.CrashDownAfterMS,
	}
	if primary, read := g.reading(g.Primary); read {
		v.WriteRate = new(primary.writeRate())
	}
	for _, node := range g.candidates() {
		if behind, known := g.behind(node); known && (v.LagBytes == nil || behind < *v.LagBytes) {
			v.LagBytes = &behind
		}
	}
	v.CouldLose = g.couldLose(v)
	return v
}

func (g *group) couldLose(v Verdict) string {
	if v.Lossless {
		return "no acknowledged write"
	}
	crash := "in a crash, the writes that no replica has yet"
	if v.LagBytes != nil {
		crash += " (" + byteSize(*v.LagBytes) + " just now)"
	}
	partition := "all that the primary accepts until it ends"
	switch {
	case g.tuning.FenceIsolated:
		partition = "about 300 ms of writes if a supervisor is on the primary's side, and otherwise " + partition
	case g.Cluster != "":
		partition = "all that the primary accepts for cluster-node-timeout"
	}
	if v.WriteRate != nil {
		partition += fmt.Sprintf(" (it takes %s a second)", byteSize(*v.WriteRate))
	}
	return crash + "; in a partition, " + partition
}
