package api

import (
	"context"
	"time"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/session"
)

const (
	eventsCommand  = "sentinel|picket-events"
	historyCommand = "sentinel|picket-history"
)

func (c *client) events(ctx context.Context, args [][]byte) error {
	user, _ := c.server.accounts.find(c.profile.user)
	if err := c.server.checkRight(user, eventsCommand, c.describe()); err != nil {
		return err
	}
	after, err := journal.ParseID(string(args[0]))
	if err != nil {
		return err
	}
	waits := len(args) > 1
	if len(args) > 2 || waits && session.Keyword(args[1]) != "wait" {
		return session.ErrSyntax
	}
	batch, grown := c.server.options.Journal.After(after)
	if waits && len(batch.Events) == 0 {
		c.post()
		select {
		case <-grown:
		case <-time.After(maxEventWait):
		case <-ctx.Done():
		}
		batch, _ = c.server.options.Journal.After(after)
	}
	return replyJSON(c, batch)
}

func (c *client) failovers(context.Context, [][]byte) error {
	return replyJSON(c, c.server.options.Journal.Failovers(journal.Filter{}))
}
