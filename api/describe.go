package api

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/glob"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

func helpCommand(parent string, extra traits) command {
	run := func(c *client, _ context.Context, _ [][]byte) error {
		children := c.server.commands.children[c.server.commands.byName[parent]]
		c.reply.Array(1 + 2*len(children))
		c.reply.Simple(strings.ToUpper(parent) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
		for _, entry := range children {
			c.reply.Simple(strings.TrimSpace(strings.ToUpper(entry.name[len(parent)+1:]) + " " + entry.usage))
			c.reply.Simple("    " + entry.summary)
		}
		return nil
	}
	return command{parent + "|help", 2, anyState | extra, run, "", "List the subcommands."}
}

// named returns the command for each name, or nil. With no names, it returns all.
func (t commandTable) named(names [][]byte) (commands []*command) {
	if len(names) == 0 {
		return t.commands()
	}
	for _, name := range names {
		found, rest := t.lookUp(bytes.SplitN(name, []byte("|"), 3))
		if len(rest) > 0 {
			found = nil
		}
		commands = append(commands, found)
	}
	return commands
}

func (c *client) describeCommands(_ context.Context, names [][]byte) error {
	commands := c.server.commands.named(names)
	c.reply.Array(len(commands))
	for _, entry := range commands {
		c.server.commands.describe(&c.reply, entry)
	}
	return nil
}

func (t commandTable) describe(w *resp.Writer, entry *command) {
	if entry == nil {
		w.Null()
		return
	}
	w.Array(10)
	writeInt(w, entry.name, int64(entry.arity))
	writeStatusSet(w, "", entry.traits.labels(label{denyOOM, "denyoom"}, label{adminFlag, "admin"}, label{pubSub, "pubsub"},
		label{noScript, "noscript"}, label{anyState, "loading"}, label{anyState, "stale"}, label{fast, "fast"},
		label{beforeLogin, "no_auth"}, label{noMulti, "no_multi"}, label{allowBusy, "allow_busy"}))
	for range 3 {
		w.Int(0) // The first key, the last, and the step between them.
	}
	writeStatusSet(w, "@", entry.traits.categories())
	writeSet(w, entry.traits.labels(label{varies, "nondeterministic_output"}, label{unordered, "nondeterministic_output_order"},
		label{toAllNodes, "request_policy:all_nodes"}, label{toAllShards, "request_policy:all_shards"},
		label{allSucceed, "response_policy:all_succeeded"}, label{specialMerge, "response_policy:special"}))
	w.Set(0) // Key specifications.
	if t.children[entry] == nil {
		w.Set(0)
		return
	}
	w.Array(len(t.children[entry]))
	for _, child := range t.children[entry] {
		t.describe(w, child)
	}
}

func (c *client) documentCommands(_ context.Context, names [][]byte) error {
	table := c.server.commands
	table.document(&c.reply, slices.DeleteFunc(table.named(names), func(entry *command) bool { return entry == nil }))
	return nil
}

func (t commandTable) document(w *resp.Writer, commands []*command) {
	w.Map(len(commands))
	for _, entry := range commands {
		children := t.children[entry]
		w.BulkString(entry.name)
		w.Map(2 + min(len(children), 1))
		w.BulkStrings("summary", entry.summary, "group", entry.group())
		if children != nil {
			w.BulkString("subcommands")
			t.document(w, children)
		}
	}
}

// group is the command's chapter in Redis's documentation.
func (c *command) group() string {
	switch parent, _, _ := strings.Cut(c.name, "|"); {
	case parent == "sentinel":
		return parent
	case c.traits&pubSub != 0:
		return "pubsub"
	case parent == "client" || c.traits&connection != 0 && parent != "command":
		return "connection"
	default:
		return "server"
	}
}

func (c *client) countCommands(context.Context, [][]byte) error {
	c.reply.Int(int64(len(c.server.commands.byWord)))
	return nil
}

func (c *client) listCommands(_ context.Context, filter [][]byte) error {
	wanted := func(*command) bool { return true }
	if len(filter) > 0 {
		if len(filter) != 3 || session.Keyword(filter[0]) != "filterby" {
			return session.ErrSyntax
		}
		switch session.Keyword(filter[1]) {
		case "module":
			wanted = func(*command) bool { return false }
		case "aclcat":
			wanted = inCategory(session.Keyword(filter[2]))
		case "pattern":
			wanted = func(entry *command) bool { return glob.MatchFold(filter[2], entry.name) }
		default:
			return session.ErrSyntax
		}
	}
	c.reply.StringArray(c.server.commands.names(wanted))
	return nil
}

func (c *client) findKeys(_ context.Context, words [][]byte) error {
	if found, _ := c.server.commands.lookUp(words); found == nil {
		return refusal("ERR Invalid command specified")
	}
	return refusal("ERR The command has no key arguments")
}
