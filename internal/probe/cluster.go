package probe

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// defaultNodeTimeout is assumed of a node that does not tell its cluster-node-timeout.
const defaultNodeTimeout = 15 * time.Second

// consult asks a node about its cluster. Only the shard ID and the timeout may be withheld.
func consult(ctx context.Context, s *session, reply *model.NodeReply) error {
	info, state, nodes := redis.NewCmd(ctx, "INFO"), redis.NewCmd(ctx, "CLUSTER", "INFO"), redis.NewCmd(ctx, "CLUSTER", "NODES")
	shard, timeout := redis.NewCmd(ctx, "CLUSTER", "MYSHARDID"), redis.NewCmd(ctx, "CONFIG", "GET", "cluster-node-timeout")
	if err := s.run(ctx, info, state, nodes, shard, timeout); err != nil {
		return err
	}
	nodesText, nodesErr := replyAs[string](nodes)
	stateText, stateErr := replyAs[string](state)
	node, infoErr := readInfo(info)
	if err := cmp.Or(nodesErr, stateErr, infoErr); err != nil {
		return err
	}
	view, err := ParseClusterView(nodesText, stateText)
	if err != nil {
		return err
	}
	if text, err := replyAs[string](shard); err == nil {
		id, _ := nodetable.ParseID[nodetable.ShardID](text) // It is empty if it is no ID.
		view.ShardID = string(id)
	}
	if words, _ := timeout.StringSlice(); len(words) == 2 {
		if millis, err := strconv.ParseUint(words[1], 10, 31); err == nil {
			view.NodeTimeout = time.Duration(millis) * time.Millisecond
		}
	}
	view.Rations = !strings.Contains(node.Text, "\nvalkey_version:") && !strings.Contains(node.Text, "\npicket_version:")
	reply.Info, reply.Cluster = node, view
	return nil
}

// ParseClusterView reads the replies to CLUSTER NODES and CLUSTER INFO. The result shares no memory with them.
func ParseClusterView(nodes, info string) (*model.ClusterView, error) {
	table, err := nodetable.Parse(nodes)
	if err != nil {
		return nil, nonsense("CLUSTER NODES: " + err.Error())
	}
	self := table.Myself()
	if self == nil {
		return nil, nonsense("CLUSTER NODES has no line with the flag myself")
	}
	view := &model.ClusterView{Entries: []model.ClusterEntry{clusterEntry(self)}, NodeTimeout: defaultNodeTimeout}
	for i := range table.Entries {
		if entry := &table.Entries[i]; !entry.Flags.Has(nodetable.Myself | nodetable.Handshake) {
			view.Entries = append(view.Entries, clusterEntry(entry))
		}
	}
	epoch, asked := "", "0"
	for line := range strings.Lines(info) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), ":"); name {
		case "cluster_current_epoch":
			epoch = value
		case "cluster_stats_messages_auth-req_sent":
			asked = value
		}
	}
	var epochErr, askedErr error
	view.CurrentEpoch, epochErr = model.ParseEpoch(epoch)
	view.VotesAsked, askedErr = strconv.ParseInt(asked, 10, 64)
	if err := cmp.Or(epochErr, askedErr); err != nil {
		return nil, nonsense("CLUSTER INFO: " + err.Error())
	}
	return view, nil
}

func clusterEntry(e *nodetable.Entry) model.ClusterEntry {
	entry := model.ClusterEntry{
		ID: model.ClusterNodeID(strings.Clone(string(e.ID))), Primary: e.Flags.Has(nodetable.Primary), Epoch: e.ConfigEpoch,
		Open: len(e.Open) > 0, NoFailover: e.Flags.Has(nodetable.NoFailover), Failed: e.Flags.Has(nodetable.Failed),
		Linked: e.Connected && !e.Flags.Has(nodetable.Suspected), PingSent: e.PingSent,
	}
	if entry.Primary {
		entry.Slots = slices.SortedFunc(slices.Values(e.Slots), func(a, b slot.Range) int { return cmp.Compare(a.First, b.First) })
	} else {
		entry.Follows = model.ClusterNodeID(strings.Clone(string(e.Primary)))
	}
	if addr, err := model.ParseAddr(strings.Clone(e.IP), strconv.Itoa(int(e.Port))); err == nil && !e.Flags.Has(nodetable.NoAddress) {
		entry.Addr = addr
	}
	return entry
}

// stand has a replica ask its cluster for votes.
func (n *node) stand(ctx context.Context, line *line, reply *model.NodeReply) error {
	if reply.Request.Force {
		return n.commandThenInfo(ctx, line, reply, "CLUSTER", "FAILOVER", "FORCE")
	}
	return n.commandThenInfo(ctx, line, reply, "CLUSTER", "FAILOVER")
}
