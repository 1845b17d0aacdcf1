package clusteradmin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const maxParallelNodes = 64

// survey asks the nodes that are known, and every node that those list.
func (a *Admin) survey(ctx context.Context) (*plan.Survey, error) {
	if a.known == nil {
		seed, err := a.inspect(ctx, a.options.Seed)
		if err != nil {
			return nil, err
		}
		a.known = map[nodetable.ID]model.Addr{seed.ID: seed.Addr}
	}
	answered, listed := map[nodetable.ID]*plan.Node{}, map[nodetable.ID]nodetable.Entry{}
	silence := map[nodetable.ID]error{}
	for wave := maps.Clone(a.known); len(wave) > 0; {
		maps.Copy(a.known, wave)
		nodes := a.inspectAll(ctx, wave, silence)
		for _, n := range nodes {
			answered[n.ID] = n
		}
		wave = map[nodetable.ID]model.Addr{}
		for _, n := range nodes {
			for _, e := range n.Table.Entries {
				// The first listing decides where to look, so that the waves come to an end.
				if _, seen := listed[e.ID]; seen || e.Flags.Has(nodetable.Myself|nodetable.Handshake) {
					continue
				}
				if listed[e.ID] = e; answered[e.ID] == nil && (silence[e.ID] == nil || a.known[e.ID] != e.Addr()) {
					wave[e.ID] = e.Addr()
				}
			}
		}
	}
	if len(answered) == 0 {
		return nil, fmt.Errorf("no node answers: %w", silence[slices.Min(slices.Collect(maps.Keys(silence)))])
	}
	var nodes []*plan.Node
	for id, addr := range a.known {
		entry, isListed := listed[id]
		switch n := answered[id]; {
		case n == nil && isListed:
			nodes = append(nodes, plan.SilentNode(addr, entry, silence[id]))
		case n != nil && (isListed || len(n.Table.Entries) > 1 || len(listed) == 0):
			nodes = append(nodes, n)
		}
	}
	return plan.NewSurvey(nodes), nil
}

func (a *Admin) inspectAll(ctx context.Context, addrs map[nodetable.ID]model.Addr, silence map[nodetable.ID]error) []*plan.Node {
	ids := slices.Sorted(maps.Keys(addrs))
	nodes, errs := make([]*plan.Node, len(ids)), make([]error, len(ids))
	var running errgroup.Group
	running.SetLimit(maxParallelNodes)
	for i, id := range ids {
		running.Go(func() error {
			if addr := addrs[id]; addr.Host == "" || addr.Port == 0 {
				errs[i] = errors.New("its address is unknown")
			} else if nodes[i], errs[i] = a.inspect(ctx, addr); errs[i] == nil && nodes[i].ID != id {
				nodes[i], errs[i] = nil, fmt.Errorf("%s is now another node, %s", addr, nodes[i].ID)
			}
			return nil
		})
	}
	_ = running.Wait() // Each node keeps its own error.
	for i, id := range ids {
		silence[id] = errs[i]
	}
	return slices.DeleteFunc(nodes, func(n *plan.Node) bool { return n == nil })
}

// inspect asks a node for all of its Report but the strays.
func (a *Admin) inspect(ctx context.Context, addr model.Addr) (*plan.Node, error) {
	replies, err := a.ask(ctx, addr, command{"CLUSTER", "NODES"}, command{"CLUSTER", "INFO"}, command{"INFO"}, command{"CLUSTER", "SHARDS"})
	var texts [3]string
	for i := range texts {
		// Redis 6 has no CLUSTER SHARDS.
		if texts[i], _ = replies[i].Text(); texts[i] == "" {
			return nil, cmp.Or(err, fmt.Errorf("%s gave an empty reply", addr))
		}
	}
	var report plan.Report
	if report.Table, err = parseTable(addr, texts[0]); err != nil {
		return nil, err
	}
	info := parseFields(texts[1] + "\n" + texts[2])
	if report.Membership, err = model.ParseMembership(info); err != nil {
		return nil, fmt.Errorf("%s: INFO: %w", addr, err)
	}
	report.Serving = info["cluster_state"] == "ok"
	for name, value := range info {
		var keys int64
		if _, err := fmt.Sscanf(value, "keys=%d", &keys); err == nil && strings.HasPrefix(name, "db") && keys > 0 {
			report.Keys += keys
			report.OtherDatabases = report.OtherDatabases || name != "db0"
		}
	}
	shards, _ := replies[3].Slice()
	report.Kin = kinOf(report.Table.Myself().ID, shards)
	return plan.NewNode(addr, report), nil
}

func parseTable(addr model.Addr, text string) (nodetable.Table, error) {
	table, err := nodetable.Parse(text)
	if err == nil && table.Myself() == nil {
		err = errors.New("no line has the flag myself")
	}
	if err != nil {
		return table, fmt.Errorf("%s: CLUSTER NODES: %w", addr, err)
	}
	return table, nil
}

func parseFields(text string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	return fields
}

// kinOf reads CLUSTER SHARDS by hand, as go-redis refuses the fields that it does not know.
func kinOf(self nodetable.ID, shards []any) []nodetable.ID {
	for _, shard := range shards {
		var kin []nodetable.ID
		nodes, _ := valueOf(shard, "nodes").([]any)
		for _, node := range nodes {
			id, _ := valueOf(node, "id").(string)
			kin = append(kin, nodetable.ID(id))
		}
		if slices.Contains(kin, self) {
			return kin
		}
	}
	return nil
}

// valueOf looks a name up in a RESP2 map.
func valueOf(reply any, name string) any {
	pairs, _ := reply.([]any)
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		if key, _ := pairs[0].(string); key == name {
			return pairs[1]
		}
	}
	return nil
}

func (a *Admin) countKeys(ctx context.Context, n *plan.Node, slots []slot.Slot) ([]int64, error) {
	replies, err := a.ask(ctx, n.Addr, each(slots, "COUNTKEYSINSLOT")...)
	counts := make([]int64, len(slots))
	for i := 0; i < len(slots) && err == nil; i++ {
		counts[i], err = replies[i].Int64()
	}
	return counts, err
}

// each returns CLUSTER SUBCOMMAND SLOT ARGS... for each slot.
func each(slots []slot.Slot, subcommand string, args ...any) []command {
	commands := make([]command, len(slots))
	for i, s := range slots {
		commands[i] = append(command{"CLUSTER", subcommand, int(s)}, args...)
	}
	return commands
}
