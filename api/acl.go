package api

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

const errNoACLFile refusal = "ERR This Redis instance is not configured to use an ACL file. You may want to specify users " +
	"via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) " +
	"in order to store users in the Redis configuration."

func (c *client) setUser(ctx context.Context, args [][]byte) error {
	catalog, name := c.server.accounts.catalog, string(args[0])
	err := c.changeUsers(ctx, func(users map[string]acl.User) (_ [][]string, err error) {
		user, exists := users[name]
		if !exists {
			if len(users) >= maxUsers {
				return nil, fmt.Errorf("there may be %d users", maxUsers)
			}
			if user, err = catalog.NewUser(name); err != nil {
				return nil, err
			}
		}
		users[name], err = catalog.Apply(user, texts(args[1:]))
		return [][]string{users[name].Words()}, err
	})
	if mistake, ok := errors.AsType[acl.RuleError](err); ok {
		return refusal(mistake.Reply())
	}
	return c.acknowledge(err)
}

func (c *client) deleteUsers(ctx context.Context, args [][]byte) error {
	names := texts(args)
	if slices.Contains(names, acl.DefaultName) {
		return refusal("ERR The 'default' user cannot be removed")
	}
	var deleted [][]string
	err := c.changeUsers(ctx, func(users map[string]acl.User) ([][]string, error) {
		for _, name := range names {
			if _, exists := users[name]; exists {
				delete(users, name)
				deleted = append(deleted, []string{name})
			}
		}
		return deleted, nil
	})
	if err == nil {
		c.reply.Int(int64(len(deleted)))
	}
	return err
}

func (c *client) loadUsers(context.Context, [][]byte) error {
	if c.server.options.ACLFile == "" {
		return errNoACLFile
	}
	if err := c.server.reloadUsers(c); err != nil {
		return fmt.Errorf("%w. WARNING: ACL errors detected, no change to the previously active ACL rules was performed", err)
	}
	return c.acknowledge(nil)
}

func (c *client) saveUsers(context.Context, [][]byte) error {
	s := c.server
	if s.options.ACLFile == "" {
		return errNoACLFile
	}
	s.accounts.changing.Lock()
	defer s.accounts.changing.Unlock()
	if err := acl.WriteFile(s.options.ACLFile, s.accounts.sorted()); err != nil {
		s.options.Logger.Warn("Cannot write the aclfile", zap.Error(err))
		return refusal("ERR There was an error trying to save the ACLs. Please check the server logs for more information")
	}
	return c.acknowledge(nil)
}

func (c *client) getUser(_ context.Context, args [][]byte) error {
	w := &c.reply
	user, exists := c.server.accounts.find(string(args[0]))
	if !exists {
		w.Null()
		return nil
	}
	selectors := user.Selectors()
	w.Map(6)
	w.BulkString("flags")
	writeSet(w, user.Flags())
	w.BulkString("passwords")
	writeList(w, user.Hashes())
	writeWords(w, selectorFields(selectors[0])...)
	w.BulkString("selectors")
	w.Array(len(selectors) - 1)
	for _, selector := range selectors[1:] {
		writeMap(w, selectorFields(selector))
	}
	return nil
}

func selectorFields(s acl.Selector) []string {
	return []string{"commands", strings.Join(s.Commands(), " "), "keys", strings.Join(s.Keys(), " "), "channels", strings.Join(s.Channels(), " ")}
}

func (c *client) listUsers(context.Context, [][]byte) error { return c.writeUsers(acl.User.Line) }

func (c *client) listUserNames(context.Context, [][]byte) error { return c.writeUsers(acl.User.Name) }

func (c *client) writeUsers(text func(acl.User) string) error {
	users := c.server.accounts.sorted()
	c.reply.Array(len(users))
	for _, user := range users {
		c.reply.BulkString(text(user))
	}
	return nil
}

func (c *client) whoAmI(context.Context, [][]byte) error {
	c.reply.BulkString(c.profile.user)
	return nil
}

func (c *client) listCategories(_ context.Context, args [][]byte) error {
	switch {
	case len(args) > 1:
		return c.tooManyArguments()
	case len(args) == 0:
		writeList(&c.reply, acl.Categories())
	case !slices.Contains(acl.Categories(), session.Keyword(args[0])):
		return refusal("ERR Unknown category '" + excerpt(args[0], maxExcerpt) + "'")
	default:
		writeList(&c.reply, c.server.commands.names(inCategory(session.Keyword(args[0]))))
	}
	return nil
}

func (c *client) dryRun(_ context.Context, args [][]byte) error {
	user, exists := c.server.accounts.find(string(args[0]))
	words := args[1:]
	entry, args := c.server.commands.lookUp(words)
	switch {
	case !exists:
		return refusal("ERR User '" + excerpt(c.words[2], maxExcerpt) + "' not found")
	case entry == nil:
		return refusal("ERR Command '" + excerpt(words[0], maxExcerpt) + "' not found")
	case !entry.takes(len(words)):
		return wrongArity(entry.name)
	}
	denial, allowed := c.server.accounts.catalog.Check(user, entry.request(args))
	if allowed || entry.traits&beforeLogin != 0 {
		return c.acknowledge(nil)
	}
	c.reply.BulkString(explain(user.Name(), denial))
	return nil
}

// optionalNumber reads a subcommand's only argument, if it has one.
func (c *client) optionalNumber(args [][]byte, fallback int64) (int64, error) {
	if len(args) == 0 {
		return fallback, nil
	}
	if len(args) > 1 {
		return 0, c.tooManyArguments()
	}
	number, ok := resp.ParseInt(args[0])
	if !ok {
		return 0, session.ErrNotInteger
	}
	return number, nil
}

func (c *client) makePassword(_ context.Context, args [][]byte) error {
	const defaultBits, maxBits = 256, 4096
	bits, err := c.optionalNumber(args, defaultBits)
	if err != nil {
		return err
	}
	if bits < 1 || bits > maxBits {
		return fmt.Errorf("ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	}
	random := make([]byte, (bits+7)/8)
	_, _ = rand.Read(random) // It never fails.
	c.reply.BulkString(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

func (c *client) showDenials(_ context.Context, args [][]byte) error {
	const defaultCount = 10
	w, log := &c.reply, c.server.accounts.log
	if len(args) == 1 && session.Keyword(args[0]) == "reset" {
		log.Reset()
		return c.acknowledge(nil)
	}
	count, err := c.optionalNumber(args, defaultCount)
	if err != nil {
		return err
	}
	entries := log.Latest(count)
	w.Array(len(entries))
	for _, entry := range entries {
		w.Map(10)
		writeInt(w, "count", entry.Count)
		writeWords(w, "reason", string(entry.Reason), "context", "toplevel", "object", entry.Object, "username", entry.User, "age-seconds")
		w.Double(float64(time.Since(entry.Updated).Milliseconds()) / 1000)
		writeWords(w, "client-info", entry.Client)
		writeInt(w, "entry-id", entry.ID)
		writeInt(w, "timestamp-created", entry.Created.UnixMilli())
		writeInt(w, "timestamp-last-updated", entry.Updated.UnixMilli())
	}
	return nil
}
