package api

import (
	"context"
	"fmt"
	"strings"
)

const errNoSuchGroup = "ERR No such master with that name"

func (c *client) primaryAddr(ctx context.Context, args [][]byte) {
	group := c.settledGroup(ctx, args[0])
	if group == nil {
		c.reply.NullArray()
		return
	}
	c.reply.Array(2)
	writeWords(&c.reply, group.Primary.Addr.Host, group.Primary.Addr.PortText())
}

func (c *client) primary(ctx context.Context, args [][]byte) {
	group := c.settledGroup(ctx, args[0])
	if group == nil {
		c.reply.Error(errNoSuchGroup)
		return
	}
	writeMap(&c.reply, report{group, c.server.supervisor.Now()}.primary())
}

func (c *client) primaries(ctx context.Context, _ [][]byte) {
	groups := c.settledGroups(ctx)
	now := c.server.supervisor.Now()
	c.reply.Array(len(groups))
	for _, group := range groups {
		writeMap(&c.reply, report{group, now}.primary())
	}
}

func (c *client) replicas(ctx context.Context, args [][]byte) {
	group := c.settledGroup(ctx, args[0])
	if group == nil {
		c.reply.Error(errNoSuchGroup)
		return
	}
	about := report{group, c.server.supervisor.Now()}
	list, listed := c.reply.Begin(), 0
	for _, replica := range group.Replicas {
		if !replica.Info.Hidden {
			writeMap(&c.reply, about.replica(replica))
			listed++
		}
	}
	c.reply.EndArray(list, listed)
}

func (c *client) peers(_ context.Context, args [][]byte) {
	group, _ := c.server.supervisor.Group(string(args[0]))
	if group == nil {
		c.reply.Error(errNoSuchGroup)
		return
	}
	about := report{group, c.server.supervisor.Now()}
	c.reply.Array(len(group.Peers))
	for _, peer := range group.Peers {
		writeMap(&c.reply, about.peer(peer))
	}
}

func (c *client) checkQuorum(_ context.Context, args [][]byte) {
	group, _ := c.server.supervisor.Group(string(args[0]))
	if group == nil {
		c.reply.Error(errNoSuchGroup)
		return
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
		c.reply.Error(fmt.Sprintf("NOQUORUM %d usable Sentinels. %s", usable, strings.Join(lacking, ". ")))
		return
	}
	c.reply.Simple(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", usable))
}

func (c *client) role(context.Context, [][]byte) {
	groups := c.server.supervisor.Groups()
	c.reply.Array(2)
	c.reply.BulkString("sentinel")
	c.reply.Array(len(groups))
	for _, group := range groups {
		c.reply.BulkString(group.Settings.Name)
	}
}
