package api

import (
	"context"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
)

// handler gets the arguments after the command's name and any subcommand's.
// They are valid only until it returns.
type handler func(c *client, ctx context.Context, args [][]byte)

type commandFlags uint8

const (
	// beforeLogin commands need no password.
	beforeLogin commandFlags = 1 << iota
	// whileSubscribed commands are open to a RESP2 subscriber.
	whileSubscribed
	// amongVotes commands run without waiting for the answers before them.
	// Everything that a peer pipelines must have it, or votes stop batching.
	amongVotes
)

type command struct {
	// name is in lower case. A subcommand's is "command|subcommand".
	name string
	// arity counts every word, as Redis does. A negative one is a minimum.
	arity int
	flags commandFlags
	// run is nil for a command that only holds subcommands.
	run handler
	// usage and summary are a subcommand's lines in HELP.
	usage, summary string
}

func allCommands() []command {
	const group, question = "<group>", "<ip> <port> <epoch> <candidate-id>|*"
	return []command{
		{name: "auth", arity: -2, flags: beforeLogin, run: (*client).auth},
		{name: "hello", arity: -1, flags: beforeLogin, run: (*client).hello},
		{name: "info", arity: -1, run: (*client).info},
		{name: "ping", arity: -1, flags: whileSubscribed | amongVotes, run: (*client).ping},
		{name: "role", arity: 1, run: (*client).role},
		{name: "publish", arity: 3, flags: amongVotes, run: (*client).hearHello},
		{name: "subscribe", arity: -2, flags: whileSubscribed, run: byChannel.subscribe},
		{name: "psubscribe", arity: -2, flags: whileSubscribed, run: byPattern.subscribe},
		{name: "unsubscribe", arity: -1, flags: whileSubscribed, run: byChannel.unsubscribe},
		{name: "punsubscribe", arity: -1, flags: whileSubscribed, run: byPattern.unsubscribe},

		{name: "client", arity: -2},
		{"client|getname", 2, 0, (*client).getName, "", "Show this connection's name."},
		{"client|id", 2, 0, (*client).getID, "", "Show this connection's number."},
		{"client|setinfo", 4, 0, (*client).setInfo, "LIB-NAME|LIB-VER <value>", "Accepted for client libraries; the value is not kept."},
		{"client|setname", 3, 0, (*client).setName, "<name>", "Name this connection."},
		{"client|help", 2, 0, helpFor("client"), "", "Show this list."},

		{name: "sentinel", arity: -2},
		{"sentinel|ckquorum", 3, 0, (*client).checkQuorum, group, "Say whether enough supervisors are up for a failover."},
		{"sentinel|failover", -3, 0, (*client).switchover, group + " [COORDINATED] [TO <host> <port>] [ACCEPT-DATA-LOSS]", "Start a switchover to another primary."},
		{"sentinel|get-master-addr-by-name", 3, 0, (*client).primaryAddr, group, "Show the primary's host and port."},
		{"sentinel|get-primary-addr-by-name", 3, 0, (*client).primaryAddr, group, "The same as GET-MASTER-ADDR-BY-NAME."},
		{"sentinel|is-master-down-by-addr", 6, amongVotes, (*client).ask, question, "Say whether a primary is down, and vote if a candidate is named."},
		{"sentinel|is-primary-down-by-addr", 6, amongVotes, (*client).ask, question, "The same as IS-MASTER-DOWN-BY-ADDR."},
		{"sentinel|master", 3, 0, (*client).primary, group, "Describe the group and its primary."},
		{"sentinel|masters", 2, 0, (*client).primaries, "", "Describe every group and its primary."},
		{"sentinel|myid", 2, amongVotes, (*client).myID, "", "Show this supervisor's ID."},
		{"sentinel|picket-status", -2, 0, (*client).status, "[<group>]", "Describe one group or all, in JSON."},
		{viewCommand(), -2, amongVotes, (*client).view, "[<group>]", "Show this supervisor's identity and what it believes about a group."},
		{"sentinel|primaries", 2, 0, (*client).primaries, "", "The same as MASTERS."},
		{"sentinel|primary", 3, 0, (*client).primary, group, "The same as MASTER."},
		{"sentinel|replicas", 3, 0, (*client).replicas, group, "Describe the group's replicas."},
		{"sentinel|sentinels", 3, 0, (*client).peers, group, "Describe the group's other supervisors."},
		{"sentinel|slaves", 3, 0, (*client).replicas, group, "The same as REPLICAS."},
		{"sentinel|help", 2, 0, helpFor("sentinel"), "", "Show this list."},
	}
}

func viewCommand() string { return "sentinel|" + strings.ToLower(model.ViewSubcommand) }

type commandTable map[string]*command

func newCommandTable() commandTable {
	table := commandTable{}
	for _, entry := range allCommands() {
		table[entry.name] = &entry
	}
	return table
}

// find returns the command and its own arguments, or else the error to send.
func (t commandTable) find(words [][]byte) (found *command, args [][]byte, refusal string) {
	name := keyword(words[0])
	found, args = t[name], words[1:]
	if found == nil || strings.Contains(name, "|") {
		return nil, nil, unknownCommand(words)
	}
	if found.run == nil && len(args) > 0 {
		if found = t[name+"|"+keyword(args[0])]; found == nil {
			return nil, nil, "ERR unknown subcommand '" + excerpt(args[0], maxExcerpt) + "'. Try " + strings.ToUpper(name) + " HELP."
		}
		args = args[1:]
	}
	if found.arity > 0 && len(words) != found.arity || len(words) < -found.arity {
		return nil, nil, wrongArity(found.name)
	}
	return found, args, ""
}

func (c *client) dispatch(ctx context.Context, words [][]byte) {
	found, args, refusal := c.server.commands.find(words)
	switch {
	case found == nil && isHTTP(words[0]):
		c.outbox.hangUp(dropHTTP)
	case found == nil:
		c.reply.Error(refusal)
	case !c.loggedIn && found.flags&beforeLogin == 0:
		c.reply.Error("NOAUTH Authentication required.")
	case c.onlyListens() && found.flags&whileSubscribed == 0:
		c.reply.Error("ERR Can't execute '" + found.name +
			"': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context")
	default:
		if found.flags&amongVotes == 0 {
			c.outbox.awaitLateReplies()
		}
		c.server.stats.commands.Add(1)
		found.run(c, ctx, args)
	}
}

// onlyListens reports a RESP2 subscriber, which could not tell a reply from an event.
func (c *client) onlyListens() bool {
	return c.reply.Protocol == resp.RESP2 && c.subscriptions.count() > 0
}

// isHTTP spots a request whose body would otherwise run as inline commands.
func isHTTP(word []byte) bool {
	name := keyword(word)
	return name == "post" || name == "host:"
}

func helpFor(parent string) handler {
	return func(c *client, _ context.Context, _ [][]byte) {
		lines := []string{strings.ToUpper(parent) + " <subcommand> [<arg> ...]. Subcommands are:"}
		for _, entry := range allCommands() {
			if name, found := strings.CutPrefix(entry.name, parent+"|"); found {
				lines = append(lines, strings.TrimSpace(strings.ToUpper(name)+" "+entry.usage), "    "+entry.summary)
			}
		}
		c.reply.Array(len(lines))
		for _, line := range lines {
			c.reply.Simple(line)
		}
	}
}

// maxExcerpt bounds how much of a client's text an error repeats. It is longer than any keyword.
const maxExcerpt = 128

func excerpt(word []byte, limit int) string { return string(word[:min(len(word), limit)]) }

// keyword folds ASCII letters only: Unicode's rules would turn a Kelvin sign into a k.
func keyword(word []byte) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, excerpt(word, maxExcerpt))
}

func unknownCommand(words [][]byte) string {
	text := "ERR unknown command '" + excerpt(words[0], maxExcerpt) + "'"
	if len(words) == 1 {
		return text
	}
	args := ""
	for _, word := range words[1:] {
		if len(args) >= maxExcerpt {
			break
		}
		args += "'" + excerpt(word, maxExcerpt-len(args)) + "' "
	}
	return text + ", with args beginning with: " + args
}

func wrongArity(name string) string {
	return "ERR wrong number of arguments for '" + name + "' command"
}
