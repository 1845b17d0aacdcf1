package api

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/acl"
)

func (c *client) setUser(ctx context.Context, args [][]byte) error {
	catalog, name := c.server.accounts.catalog, string(args[0])
	return c.acknowledge(c.changeUsers(ctx, func(users acl.Users) ([][]string, error) {
		if _, exists := users[name]; !exists && len(users) >= maxUsers {
			return nil, fmt.Errorf("there may be %d users", maxUsers)
		}
		if err := users.Set(catalog, name, texts(args[1:])); err != nil {
			return nil, acl.NotSet(err)
		}
		return [][]string{users[name].Words()}, nil
	}))
}

func (c *client) deleteUsers(ctx context.Context, args [][]byte) error {
	var lines [][]string
	err := c.changeUsers(ctx, func(users acl.Users) ([][]string, error) {
		deleted, err := users.Delete(texts(args))
		for _, name := range deleted {
			lines = append(lines, []string{name})
		}
		return lines, err
	})
	if err == nil {
		c.reply.Int(int64(len(lines)))
	}
	return err
}

func (c *client) loadUsers(context.Context, [][]byte) error {
	if c.server.options.ACLFile == "" {
		return acl.ErrNoFile
	}
	if err := c.server.reloadUsers(c); err != nil {
		return acl.NotLoaded(err)
	}
	return c.acknowledge(nil)
}

func (c *client) saveUsers(context.Context, [][]byte) error {
	s := c.server
	if s.options.ACLFile == "" {
		return acl.ErrNoFile
	}
	s.accounts.changing.Lock()
	defer s.accounts.changing.Unlock()
	if err := acl.WriteFile(s.options.ACLFile, s.accounts.current().Sorted()); err != nil {
		s.options.Logger.Warn("Cannot write the aclfile", zap.Error(err))
		return acl.ErrNotSaved
	}
	return c.acknowledge(nil)
}

func (c *client) getUser(_ context.Context, args [][]byte) error {
	c.server.accounts.current().WriteUser(&c.reply, string(args[0]))
	return nil
}

func (c *client) listUsers(context.Context, [][]byte) error {
	c.server.accounts.current().WriteEach(&c.reply, acl.User.Line)
	return nil
}

func (c *client) listUserNames(context.Context, [][]byte) error {
	c.server.accounts.current().WriteEach(&c.reply, acl.User.Name)
	return nil
}

func (c *client) whoAmI(context.Context, [][]byte) error {
	c.reply.BulkString(c.profile.user)
	return nil
}

func (c *client) listCategories(context.Context, [][]byte) error {
	return acl.WriteCategories(&c.reply, c.words, func(category string) []string { return c.server.commands.names(inCategory(category)) })
}

func (c *client) dryRun(_ context.Context, args [][]byte) error {
	user, exists := c.server.accounts.find(string(args[0]))
	words := args[1:]
	entry, args := c.server.commands.lookUp(words)
	switch {
	case !exists:
		return acl.NotFound("User", c.words[2])
	case entry == nil:
		return acl.NotFound("Command", words[0])
	case !entry.takes(len(words)):
		return wrongArity(entry.name)
	}
	denial, allowed := c.server.accounts.catalog.Check(user, entry.request(args))
	if allowed || entry.traits&beforeLogin != 0 {
		return c.acknowledge(nil)
	}
	c.reply.BulkString(denial.Explain(user.Name()))
	return nil
}

func (c *client) makePassword(context.Context, [][]byte) error {
	return acl.WritePassword(&c.reply, c.words)
}

func (c *client) showDenials(context.Context, [][]byte) error {
	return c.server.accounts.log.Answer(&c.reply, c.words, time.Now())
}
