package clusteradmin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/slot"
)

// Health is a cluster's shards, and what is wrong with them.
type Health struct {
	Shards   []Shard  `json:"shards"`
	Problems []string `json:"problems"`
	Warnings []string `json:"warnings"`
}

// Shard is a primary and its replicas.
type Shard struct {
	Slots     string `json:"slots"`
	SlotCount int    `json:"slot_count"`
	Keys      int64  `json:"keys"`
	// Nodes starts with the primary.
	Nodes []Node `json:"nodes"`

	first slot.Slot
}

// Node is a member of a cluster.
type Node struct {
	ID      nodetable.ID `json:"id"`
	Addr    string       `json:"addr"`
	Primary bool         `json:"primary"`
	Down    bool         `json:"down"`
}

// Check describes the cluster. It changes nothing.
func (a *Admin) Check(ctx context.Context) (health Health, err error) {
	err = a.run(ctx, func(survey *plan.Survey) error {
		unread := a.findStrays(ctx, survey)
		if health = describe(survey); unread != nil {
			health.Problems = append(health.Problems, "cannot look for stranded keys: "+unread.Error())
		}
		return nil
	})
	return health, err
}

func describe(survey *plan.Survey) Health {
	health := Health{Problems: []string{}, Warnings: append([]string{}, survey.Warnings()...)}
	for _, problem := range survey.Problems() {
		health.Problems = append(health.Problems, problem.Error())
	}
	for _, head := range survey.Nodes {
		if followed := survey.Node(head.Primary); followed != nil && !followed.Flags.Has(nodetable.Replica) {
			continue
		}
		shard, members := Shard{Slots: head.Slots.String(), SlotCount: head.Slots.Len(), Keys: head.Keys, first: slot.Count}, []*plan.Node{head}
		if ranges := head.Slots.Ranges(); len(ranges) > 0 {
			shard.first = ranges[0].First
		}
		if !head.Flags.Has(nodetable.Replica) {
			members = append(members, survey.ReplicasOf(head)...)
		}
		for _, n := range members {
			shard.Nodes = append(shard.Nodes, Node{ID: n.ID, Addr: n.String(), Primary: !n.Flags.Has(nodetable.Replica), Down: n.Silent()})
		}
		health.Shards = append(health.Shards, shard)
	}
	slices.SortStableFunc(health.Shards, func(a, b Shard) int { return cmp.Compare(a.first, b.first) })
	return health
}

// Err is nil if there are no problems.
func (h Health) Err() error {
	if len(h.Problems) == 0 {
		return nil
	}
	return operator.Refused(fmt.Errorf("problems found: %d", len(h.Problems)))
}

// String is for a terminal.
func (h Health) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NODE\tROLE\tID\tKEYS\tSLOTS") // A Builder never fails.
	for _, shard := range h.Shards {
		for _, n := range shard.Nodes {
			addr, role, keys, slots := "  "+n.Addr, "replica", "-", "-"
			if n.Primary {
				addr, role, keys = n.Addr, "primary", fmt.Sprint(shard.Keys)
				slots = strings.TrimSuffix(fmt.Sprintf("%d: %s", shard.SlotCount, shard.Slots), ": ")
			}
			if n.Down {
				role, keys = role+" (down)", "-"
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", operator.Escape(addr), role, n.ID, keys, slots)
		}
	}
	_ = table.Flush()
	for _, warning := range h.Warnings {
		text.WriteString("warning: " + operator.Escape(warning) + "\n")
	}
	for _, problem := range h.Problems {
		text.WriteString("problem: " + operator.Escape(problem) + "\n")
	}
	if len(h.Problems) == 0 {
		text.WriteString("Every slot has one owner, none is open, and the nodes agree.\n")
	}
	return text.String()
}
