package api

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

const errNoSuchGroup refusal = "ERR No such master with that name"

func (c *client) primaryAddr(ctx context.Context, args [][]byte) error {
	group := c.settledGroup(ctx, args[0])
	if group == nil {
		c.reply.NullArray()
		return nil
	}
	c.reply.Array(2)
	c.reply.BulkStrings(group.Primary.Addr.Host, group.Primary.Addr.PortText())
	return nil
}

func (c *client) primary(ctx context.Context, args [][]byte) error {
	group := c.settledGroup(ctx, args[0])
	if group == nil {
		return errNoSuchGroup
	}
	writeMap(&c.reply, report{group, c.server.supervisor.Now()}.primary())
	return nil
}

func (c *client) primaries(ctx context.Context, _ [][]byte) error {
	groups := c.settledGroups(ctx)
	now := c.server.supervisor.Now()
	c.reply.Array(len(groups))
	for _, group := range groups {
		writeMap(&c.reply, report{group, now}.primary())
	}
	return nil
}

func (c *client) replicas(ctx context.Context, args [][]byte) error {
	group := c.settledGroup(ctx, args[0])
	if group == nil {
		return errNoSuchGroup
	}
	about := report{group, c.server.supervisor.Now()}
	list, listed := c.reply.Begin(), 0
	for _, replica := range listedReplicas(group) {
		if !replica.Info.Hidden {
			writeMap(&c.reply, about.replica(replica))
			listed++
		}
	}
	c.reply.EndArray(list, listed)
	return nil
}

func (c *client) peers(_ context.Context, args [][]byte) error {
	group, _ := c.server.supervisor.Group(string(args[0]))
	if group == nil {
		return errNoSuchGroup
	}
	about := report{group, c.server.supervisor.Now()}
	peers := listedPeers(group)
	c.reply.Array(len(peers))
	for _, peer := range peers {
		writeMap(&c.reply, about.peer(peer))
	}
	return nil
}

// checkQuorum counts unlisted peers too, as an election would.
func (c *client) checkQuorum(_ context.Context, args [][]byte) error {
	group, _ := c.server.supervisor.Group(string(args[0]))
	if group == nil {
		return errNoSuchGroup
	}
	voters, usable := len(group.Peers)+1, 1
	for _, peer := range group.Peers {
		if peer.Link.DownSince == 0 {
			usable++
		}
	}
	var lacking []string
	if usable < group.Settings.Quorum {
		lacking = append(lacking, "Not enough available Sentinels to reach the specified quorum for this master")
	}
	if usable <= voters/2 {
		lacking = append(lacking, "Not enough available Sentinels to reach the majority and authorize a failover")
	}
	if len(lacking) > 0 {
		return refusal(fmt.Sprintf("NOQUORUM %d usable Sentinels. %s", usable, strings.Join(lacking, ". ")))
	}
	c.reply.Simple(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", usable))
	return nil
}

func (c *client) role(context.Context, [][]byte) error {
	groups := c.server.supervisor.Groups()
	c.reply.Array(2)
	c.reply.BulkString("sentinel")
	c.reply.Array(len(groups))
	for _, group := range groups {
		c.reply.BulkString(group.Settings.Name)
	}
	return nil
}

func (c *client) cachedInfo(_ context.Context, names [][]byte) error {
	now := c.server.supervisor.Now()
	groups := slices.DeleteFunc(slices.Clone(c.server.supervisor.Groups()), func(group *model.GroupStatus) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name []byte) bool { return string(name) == group.Settings.Name })
	})
	c.reply.Array(2 * len(groups))
	for _, group := range groups {
		nodes := append([]model.NodeStatus{group.Primary}, listedReplicas(group)...)
		c.reply.BulkString(group.Settings.Name)
		c.reply.Array(len(nodes))
		for _, node := range nodes {
			c.reply.Array(2)
			if node.InfoAt == 0 {
				c.reply.Int(0)
				c.reply.Null()
				continue
			}
			c.reply.Int(max(now.Sub(node.InfoAt), 0).Milliseconds())
			c.reply.BulkString(node.Info.Text)
		}
	}
	return nil
}

func listedReplicas(group *model.GroupStatus) []model.NodeStatus {
	return slices.DeleteFunc(slices.Clone(group.Replicas), func(node model.NodeStatus) bool { return node.Unlisted })
}

func listedPeers(group *model.GroupStatus) []model.PeerStatus {
	return slices.DeleteFunc(slices.Clone(group.Peers), func(peer model.PeerStatus) bool { return peer.Unlisted })
}
