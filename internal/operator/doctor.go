package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/diagnosis"
	"github.com/picket-ha/picket/internal/model"
)

// checkupPatience leaves a supervisor the time to find its disk hung.
const checkupPatience = 2 * requestTimeout

// Doctor examines a group, a cluster's shards, or all groups if the name is empty. It watches the nodes for the time of sample.
func (c Client) Doctor(ctx context.Context, name string, sample time.Duration) (Diagnosis, error) {
	var named []string
	for _, addr := range c.Supervisors {
		named = append(named, addr.String())
	}
	facts := diagnosis.Facts{Silent: map[string]string{}}
	c.addCheckups(ctx, &facts, named, name)
	if err := nothingToExamine(facts, named, name); err != nil {
		return Diagnosis{}, err
	}
	c.addCheckups(ctx, &facts, unaskedVoters(facts), name)
	facts.Nodes = c.sampleNodes(ctx, liveNodes(facts), sample)

	// The first checkup had each supervisor probe its nodes afresh, and the second brings the results.
	var answered []string
	for _, s := range facts.Supervisors {
		answered = append(answered, s.Addr)
	}
	facts.Supervisors = nil
	c.addCheckups(ctx, &facts, answered, name)
	if ctx.Err() != nil {
		return Diagnosis{}, fail(exitError, "interrupted")
	}
	if err := nothingToExamine(facts, answered, name); err != nil {
		return Diagnosis{}, err
	}
	result := Diagnosis{Report: diagnosis.Judge(facts, name)}
	for _, addr := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(answered, maps.Keys(facts.Silent))))) {
		result.Asked = append(result.Asked, Asked{Addr: addr, Error: facts.Silent[addr]})
	}
	return result, nil
}

func nothingToExamine(facts diagnosis.Facts, asked []string, name string) error {
	switch {
	case slices.ContainsFunc(facts.Supervisors, func(s diagnosis.Supervisor) bool { return len(s.Groups) > 0 }):
		return nil
	case len(facts.Supervisors) == 0:
		var silent []string
		for _, addr := range asked {
			silent = append(silent, addr+": "+facts.Silent[addr])
		}
		return noneAnswered(silent)
	case name != "":
		return fail(exitError, "no supervisor that answered has a group named %q", name)
	default:
		return fail(exitError, "no supervisor that answered has any group")
	}
}

// addCheckups counts a supervisor once, under however many addresses it was asked.
func (c Client) addCheckups(ctx context.Context, facts *diagnosis.Facts, addrs []string, name string) {
	answers, errs := make([]diagnosis.Supervisor, len(addrs)), make([]error, len(addrs))
	inParallel(len(addrs), func(i int) { answers[i], errs[i] = c.checkup(ctx, addrs[i], name) })
	for i, answer := range answers {
		if errs[i] != nil {
			facts.Silent[addrs[i]] = errs[i].Error()
		} else if !hasAnswered(*facts, answer.ID) {
			facts.Supervisors = append(facts.Supervisors, answer)
		}
	}
}

func hasAnswered(facts diagnosis.Facts, id model.SupervisorID) bool {
	return slices.ContainsFunc(facts.Supervisors, func(s diagnosis.Supervisor) bool { return s.ID == id })
}

func (c Client) checkup(ctx context.Context, addr, name string) (diagnosis.Supervisor, error) {
	words := []any{"SENTINEL", "PICKET-CHECKUP"}
	if name != "" {
		words = append(words, name)
	}
	answer, supervisor := diagnosis.Supervisor{Addr: addr}, c.supervisor(addr)
	supervisor.patience = checkupPatience
	text, err := supervisor.ask(ctx, words...)
	switch {
	case redis.HasErrorPrefix(err, "unknown"):
		return answer, errors.New("it is not a Picket supervisor, or its release is older than picket doctor")
	case redis.HasErrorPrefix(err, "NOPERM"):
		return answer, errors.New("the user needs +sentinel|flushconfig, as a checkup writes the state file")
	case err != nil:
		return answer, c.explain(err)
	}
	if err := json.Unmarshal([]byte(text), &answer.Checkup); err != nil {
		return answer, fmt.Errorf("its checkup is malformed: %w", err)
	}
	return answer, nil
}

// unaskedVoters lets one named supervisor stand for all.
func unaskedVoters(facts diagnosis.Facts) []string {
	found := map[string]bool{}
	for _, s := range facts.Supervisors {
		for _, g := range s.Groups {
			for _, peer := range g.Group.Peers {
				if !peer.Down && !slices.Contains(g.Sentinels, peer.ID) && !hasAnswered(facts, peer.ID) && facts.Silent[peer.Addr] == "" {
					found[peer.Addr] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func liveNodes(facts diagnosis.Facts) []string {
	found := map[string]bool{}
	for _, s := range facts.Supervisors {
		for _, g := range s.Groups {
			for _, node := range append(slices.Clip(g.Group.Replicas), g.Group.Primary) {
				if !node.Down {
					found[node.Addr] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func inParallel(count int, work func(i int)) {
	var running errgroup.Group
	running.SetLimit(maxParallelNodes)
	for i := range count {
		running.Go(func() error { work(i); return nil })
	}
	_ = running.Wait() // The work keeps its own errors.
}

// Diagnosis is what picket doctor reports.
type Diagnosis struct {
	diagnosis.Report
	Asked []Asked `json:"asked"`
}

// Err is nil unless a finding is critical, or a warning.
func (d Diagnosis) Err() error {
	var unready []string
	for _, v := range d.Groups {
		if !v.Ready {
			unready = append(unready, v.Group)
		}
	}
	switch {
	case unready != nil:
		return fail(exitRefused, "a failover would not work in %s", someOf(unready))
	case slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Severity == diagnosis.Warning }):
		return fail(exitWanting, "a failover would work, but there are warnings")
	default:
		return nil
	}
}

// String is for a terminal.
func (d Diagnosis) String() string {
	var text strings.Builder
	for _, v := range d.Groups {
		text.WriteString(line("%s: a failover %s", v.Group, map[bool]string{true: "would work", false: "WOULD NOT WORK"}[v.Ready]))
		text.WriteString(line("  primary %s; could take over: %s", v.Primary, cmp.Or(strings.Join(v.Candidates, ", "), "none")))
		text.WriteString(line("  supervisors: %d of %d can vote, and it takes %d", v.Able, v.Voters, v.Needed))
		text.WriteString(line("  starts %d ms after a crash, or after %d ms of silence", v.CrashDownAfterMS, v.DownAfterMS))
		text.WriteString(line("  could lose: %s", v.CouldLose) + "\n")
	}
	for _, f := range d.Findings {
		text.WriteString(line("%s [%s] %s", strings.ToUpper(string(f.Severity)), f.Check, someOf(f.Groups)))
		text.WriteString(line("  %s", f.Problem) + line("  fix: %s", f.Fix) + "\n")
	}
	actionable := slices.DeleteFunc(slices.Clone(d.Findings), func(f diagnosis.Finding) bool { return f.Severity == diagnosis.Note })
	if len(actionable) == 0 {
		return text.String() + "There is nothing to fix.\n"
	}
	return text.String() + line("Findings to act on: %d", len(actionable))
}

func someOf(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
