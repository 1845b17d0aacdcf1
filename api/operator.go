package api

import (
	"context"
	"encoding/json"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

func (c *client) switchover(ctx context.Context, args [][]byte) {
	request := model.Switchover{Group: string(args[0])}
	for options := args[1:]; len(options) > 0; options = options[1:] {
		switch option := keyword(options[0]); {
		case option == "coordinated": // Every switchover is.
		case option == "accept-data-loss":
			request.AcceptDataLoss = true
		case option == "to" && len(options) >= 3 && request.To == model.Addr{}:
			var err error
			if request.To, err = model.ParseAddr(string(options[1]), string(options[2])); err != nil {
				c.reply.Error("ERR " + err.Error())
				return
			}
			options = options[2:]
		default:
			c.reply.Error("ERR syntax error")
			return
		}
	}
	switch err := c.server.supervisor.Switchover(ctx, request); {
	case err == nil:
		c.reply.Simple("OK")
	case ctx.Err() == nil:
		c.reply.Error(err.Error())
	}
}

func (c *client) status(_ context.Context, args [][]byte) {
	supervisor := c.server.supervisor
	var groups []*model.GroupStatus
	switch len(args) {
	case 0:
		groups = supervisor.Groups()
	case 1:
		group, _ := supervisor.Group(string(args[0]))
		if group == nil {
			c.reply.Error(errNoSuchGroup)
			return
		}
		groups = append(groups, group)
	default:
		c.reply.Error(wrongArity("sentinel|picket-status"))
		return
	}
	document := snapshot.Supervisor{ID: supervisor.Identity().ID, Version: c.server.options.Version, Groups: []snapshot.Group{}}
	for _, group := range groups {
		document.Groups = append(document.Groups, snapshot.OfGroup(group, supervisor.Now()))
	}
	text, err := json.Marshal(document)
	if err != nil {
		c.reply.Error("ERR " + err.Error())
		return
	}
	c.reply.BulkString(string(text))
}
