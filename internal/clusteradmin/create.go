package clusteradmin

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/slot"
)

// Create makes a cluster of empty nodes, with this many replicas to a primary. Given the same
// nodes in the same order, it goes on from where it was interrupted.
func (a *Admin) Create(ctx context.Context, addrs []model.Addr, replicas int) (Health, error) {
	a.changed, a.known = false, map[nodetable.ID]model.Addr{}
	var nodes []*plan.Node
	var hosts []string
	for _, addr := range addrs {
		n, err := a.newcomer(ctx, addr)
		if err != nil {
			return Health{}, operator.Unasked(err)
		}
		if twin, seen := a.known[n.ID]; seen {
			return Health{}, operator.Unasked(fmt.Errorf("%s and %s are the same node", twin, addr))
		}
		a.known[n.ID], nodes, hosts = n.Addr, append(nodes, n), append(hosts, n.IP)
	}
	shards, err := plan.Layout(hosts, replicas)
	if err != nil {
		return Health{}, operator.Unasked(err)
	}
	for _, shard := range shards {
		if err := a.vetShard(ctx, nodes, shard); err != nil {
			return Health{}, a.outcome(err)
		}
	}
	a.note("Making %d shards of %d nodes", len(shards), len(nodes))
	if err := a.form(ctx, nodes, shards); err != nil {
		return Health{}, a.outcome(err)
	}
	return a.settle(ctx)
}

// newcomer inspects a node at the IP address by which it was reached, since CLUSTER MEET takes no name.
func (a *Admin) newcomer(ctx context.Context, addr model.Addr) (*plan.Node, error) {
	conn, err := a.links.dial(ctx, "tcp", addr.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	ip, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	_ = conn.Close()
	n, err := a.inspect(ctx, addr)
	if err == nil && n.IP == "" {
		n.IP = ip
	}
	return n, err
}

// vetShard refuses nodes that hold anything but an earlier attempt at the same cluster.
func (a *Admin) vetShard(ctx context.Context, nodes []*plan.Node, shard plan.Shard) error {
	primary, size := nodes[shard.Primary], 1+len(shard.Replicas)
	for _, i := range append([]int{shard.Primary}, shard.Replicas...) {
		n := nodes[i]
		switch {
		case n.Keys > 0:
			return refusal("%s has keys", n)
		case slices.ContainsFunc(n.Table.Entries, func(e nodetable.Entry) bool {
			return !e.Flags.Has(nodetable.Handshake) && a.known[e.ID] == model.Addr{}
		}):
			return refusal("%s is in a cluster with other nodes", n)
		case n.Slots.Len() > 0 && (n != primary || n.Slots != *slot.SetOf(shard.Slots)), n.Primary != "" && n.Primary != primary.ID:
			return refusal("%s has slots or a primary already; CLUSTER RESET clears them", n)
		case (n.Membership.Node == "") != (primary.Membership.Node == ""):
			return refusal("%s and %s would share a shard, and only one has durability majority", n, primary)
		}
	}
	if primary.Membership.Node == "" {
		return nil
	}
	replies, err := a.ask(ctx, primary.Addr, command{"CONFIG", "GET", "durability-group-size"})
	if err != nil {
		return err
	}
	text, _ := valueOf(replies[0].Val(), "durability-group-size").(string)
	if needed, _ := strconv.Atoi(text); size < needed {
		return refusal("%s has durability majority, and would never serve with fewer than %d nodes in its shard; use --replicas %d", primary, needed, needed-1)
	}
	return nil
}

func (a *Admin) form(ctx context.Context, nodes []*plan.Node, shards []plan.Shard) error {
	for i, n := range nodes {
		// Equal epochs would take rounds of gossip to settle.
		if n.ConfigEpoch == 0 && len(n.Table.Entries) == 1 {
			if err := a.order(ctx, n, command{"CLUSTER", "SET-CONFIG-EPOCH", i + 1}); err != nil {
				return err
			}
		}
	}
	for _, shard := range shards {
		if primary := nodes[shard.Primary]; primary.Slots.Len() == 0 {
			words := command{"CLUSTER", "ADDSLOTS"} // Redis 6 takes no ranges.
			for s := range slot.SetOf(shard.Slots).All() {
				words = append(words, int(s))
			}
			if err := a.order(ctx, primary, words); err != nil {
				return err
			}
		}
	}
	for i, n := range nodes {
		if err := a.meet(ctx, n, nodes[:i]); err != nil {
			return err
		}
	}
	for _, shard := range shards {
		for _, i := range shard.Replicas {
			if err := a.follow(ctx, nodes[i], nodes[shard.Primary].ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle waits until the nodes agree and serve, and describes the cluster.
func (a *Admin) settle(ctx context.Context) (health Health, err error) {
	err = a.reconcile(ctx, func(survey *plan.Survey) error {
		if err := survey.Agreed(); err != nil {
			return err
		}
		// Shards with majority durability wait for supervisors, which may not have been started.
		durable := slices.ContainsFunc(survey.Nodes, func(n *plan.Node) bool { return n.Membership.Node != "" })
		for _, n := range survey.Nodes {
			if !n.Silent() && !n.Serving && !durable && survey.Covered() == nil {
				return fmt.Errorf("%s does not serve yet", n)
			}
		}
		health = describe(survey)
		return nil
	})
	return health, a.outcome(err)
}
