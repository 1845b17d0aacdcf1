package api

import (
	"context"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/model"
)

// Fleet changes a group for every supervisor. Each change blocks until this
// supervisor has saved and applied it, all or nothing, and spreads afterwards.
type Fleet interface {
	Add(ctx context.Context, group, host, port string, words []string) (model.Stamp, error)
	Set(ctx context.Context, group string, words []string) (model.Stamp, error)
	Remove(ctx context.Context, group string) (model.Stamp, error)
	Receipt(group string, stamp model.Stamp) model.Receipt
}

// TakesAnyChange reports whether anyone who can reach the port may add, change and remove groups, with no password or secret name.
func (s *Server) TakesAnyChange() bool {
	user, _ := s.accounts.find(acl.DefaultName)
	for _, verb := range []string{"monitor", "set", "remove", "picket-add", "picket-set", "picket-remove"} {
		if _, allowed := s.accounts.catalog.Check(user, acl.Request{Command: "sentinel|" + verb}); !allowed {
			return false
		}
	}
	return s.Open() && s.commands.byWord["sentinel"] == s.commands.byName["sentinel"]
}

func (c *client) addShared(ctx context.Context, args [][]byte) error {
	if len(args) > 4 {
		// The right to add a group is not the right to set its options.
		if err := c.authorize(c.server.commands.byName["sentinel|picket-set"], args); err != nil {
			return err
		}
	}
	words := texts(args)
	return c.writeStamp(c.server.options.Fleet.Add(ctx, words[0], words[1], words[2], append([]string{"quorum"}, words[3:]...)))
}

func (c *client) setShared(ctx context.Context, args [][]byte) error {
	return c.writeStamp(c.server.options.Fleet.Set(ctx, string(args[0]), texts(args[1:])))
}

func (c *client) removeShared(ctx context.Context, args [][]byte) error {
	return c.writeStamp(c.server.options.Fleet.Remove(ctx, string(args[0])))
}

func (c *client) writeStamp(stamp model.Stamp, err error) error {
	if err == nil {
		c.reply.BulkString(stamp.String())
	}
	return err
}

func (c *client) receipt(_ context.Context, args [][]byte) error {
	stamp, err := model.ParseStamp(string(args[1]))
	if err != nil {
		return err
	}
	return replyJSON(c, c.server.options.Fleet.Receipt(string(args[0]), stamp))
}
