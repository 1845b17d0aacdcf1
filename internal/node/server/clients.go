package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/session"
)

func (s *Server) clientCommands() []command.Command {
	const group, own = "connection", command.NoScript | anyState | command.Dataless
	const admin = own | command.Admin
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "client", Arity: -2, Group: group, Summary: "Inspect and control connections.",
		Subcommands: []command.Command{
			entry("client|id", 2, own, "Return this connection's ID.", func(_ *Server, c *client, call *command.Call) error {
				call.Reply.Int(c.id)
				return nil
			}),
			entry("client|info", 2, own, "Describe this connection.", func(_ *Server, c *client, call *command.Call) error {
				call.Reply.Verbatim("txt", c.describe())
				return nil
			}),
			entry("client|getname", 2, own, "Return this connection's name.", (*Server).getName),
			entry("client|setname", 3, own, "Name this connection.", (*Server).setName),
			entry("client|setinfo", 4, own, "Record the client library's name or version.", (*Server).setInfo),
			entry("client|reply", 3, own, "Turn replies on or off, or skip one.", (*Server).setReplyMode),
			entry("client|no-touch", 3, own, "Keep this connection's reads from changing idle times.",
				func(_ *Server, c *client, call *command.Call) error { return setSwitch(&c.noTouch, call) }),
			entry("client|no-evict", 3, admin, "Exempt this connection from client eviction, which the node never does.",
				func(_ *Server, c *client, call *command.Call) error { return setSwitch(&c.noEvict, call) }),
			entry("client|list", -2, admin, "Describe connections.", (*Server).listClients),
			entry("client|kill", -3, admin, "Close connections.", (*Server).killClients),
			entry("client|pause", -3, admin, "Hold all commands, or writes, for a time.", (*Server).pauseCommand),
			entry("client|unpause", 2, admin, "End a pause.", func(s *Server, _ *client, call *command.Call) error {
				s.unpauseClients()
				return replyOK(call)
			}),
			entry("client|unblock", -3, admin, "End another connection's blocking command.", (*Server).unblock),
		},
	})}
}

func (s *Server) getName(c *client, call *command.Call) error {
	if c.name == "" {
		call.Reply.Null()
	} else {
		call.Reply.BulkString(c.name)
	}
	return nil
}

func (s *Server) setName(c *client, call *command.Call) error {
	if err := session.CheckName(call.Args[2]); err != nil {
		return err
	}
	c.name = string(call.Args[2])
	return replyOK(call)
}

func (s *Server) setInfo(c *client, call *command.Call) error {
	switch isVersion, err := session.CheckInfo(call.Args[2], call.Args[3]); {
	case err != nil:
		return err
	case isVersion:
		c.libVersion = string(call.Args[3])
	default:
		c.libName = string(call.Args[3])
	}
	return replyOK(call)
}

func (s *Server) setReplyMode(c *client, call *command.Call) error {
	switch mode := call.Args[2]; {
	case command.Is(mode, "on"):
		c.replyMode = replyOn
	case command.Is(mode, "off"):
		c.replyMode = replyOff
	case !command.Is(mode, "skip"):
		return command.ErrSyntax
	case c.replyMode != replyOff:
		c.replyMode = replySkipNext
	}
	return replyOK(call)
}

func setSwitch(value *bool, call *command.Call) error {
	on := command.Is(call.Args[2], "on")
	if !on && !command.Is(call.Args[2], "off") {
		return command.ErrSyntax
	}
	*value = on
	return replyOK(call)
}

func (c *client) describe() string {
	var flags string
	for _, flag := range []struct {
		letter string
		set    bool
	}{
		{"S", c.kind == replicaClient}, {"M", c.kind == primaryClient}, {"P", c.subscriptions.count() > 0}, {"x", c.transaction.open},
		{"b", c.waiting != nil || c.stalled}, {"d", c.transaction.touched}, {"c", c.closing}, {"e", c.noEvict}, {"T", c.noTouch},
	} {
		if flag.set {
			flags += flag.letter
		}
	}
	queued, last, now, unsent := -1, "NULL", c.server.now, c.out.Unsent()+len(c.held.bytes)
	if c.transaction.open {
		queued = len(c.transaction.queued)
	}
	if c.lastCommand != nil {
		last = c.lastCommand.Name
	}
	return fmt.Sprintf("id=%d addr=%v laddr=%v fd=%d name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d "+
		"qbuf=%d multi-mem=%d obl=%d oll=0 omem=%d tot-mem=%d events=r cmd=%s user=default redir=-1 resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.conn.RemoteAddr(), c.conn.LocalAddr(), c.in.Descriptor(), c.name, now.Sub(c.connectedAt)/time.Second,
		now.Sub(c.activeAt)/time.Second, cmp.Or(flags, "N"), c.db, len(c.subscriptions[byChannel]), len(c.subscriptions[byPattern]),
		len(c.subscriptions[byShard]), queued, c.buffered, c.transaction.size, len(c.reply.Buf), unsent,
		c.buffered+c.transaction.size+cap(c.reply.Buf)+unsent, last, c.reply.Protocol, c.libName, c.libVersion)
}

func (s *Server) sortedClients() []*client {
	return slices.SortedFunc(maps.Values(s.clients), func(a, b *client) int { return cmp.Compare(a.id, b.id) })
}

func parseClass(arg []byte) (string, error) {
	class := strings.Replace(strings.ToLower(string(arg)), "slave", "replica", 1)
	if !slices.Contains([]string{"normal", "master", "replica", "pubsub"}, class) {
		return "", command.Error("ERR Unknown client type '" + printable(arg, maxEcho) + "'")
	}
	return class, nil
}

func (s *Server) listClients(_ *client, call *command.Call) error {
	clients, filter := s.sortedClients(), call.Args[2:]
	switch {
	case len(filter) == 2 && command.Is(filter[0], "type"):
		class, err := parseClass(filter[1])
		if err != nil {
			return err
		}
		clients = slices.DeleteFunc(clients, func(c *client) bool { return c.class() != class })
	case len(filter) > 1 && command.Is(filter[0], "id"):
		clients = nil
		for _, arg := range filter[1:] {
			id, err := command.Int(arg)
			if err != nil {
				return command.Error("ERR Invalid client ID")
			}
			if c := s.clients[id]; c != nil {
				clients = append(clients, c)
			}
		}
	case len(filter) > 0:
		return command.ErrSyntax
	}
	var text strings.Builder
	for _, c := range clients {
		text.WriteString(c.describe())
	}
	call.Reply.Verbatim("txt", text.String())
	return nil
}

// killClients lets each victim have the replies to what it has already run. Clients resend a command whose reply they miss.
func (s *Server) killClients(caller *client, call *command.Call) error {
	filters, oldForm := call.Args[2:], len(call.Args) == 3
	if oldForm {
		filters = [][]byte{[]byte("addr"), filters[0], []byte("skipme"), []byte("no")}
	}
	victims, spareCaller := s.sortedClients(), true
	for ; len(filters) > 0; filters = filters[2:] {
		if len(filters) < 2 {
			return command.ErrSyntax
		}
		if command.Is(filters[0], "skipme") && (command.Is(filters[1], "yes") || command.Is(filters[1], "no")) {
			spareCaller = command.Is(filters[1], "yes")
			continue
		}
		matches, err := clientFilter(filters[0], filters[1])
		if err != nil {
			return err
		}
		victims = slices.DeleteFunc(victims, func(c *client) bool { return !matches(c) })
	}
	victims = slices.DeleteFunc(victims, func(c *client) bool { return c.closing || c == caller && spareCaller })
	for _, c := range victims {
		s.dismiss(c)
	}
	switch {
	case !oldForm:
		call.Reply.Int(int64(len(victims)))
		return nil
	case len(victims) == 0:
		return command.Error("ERR No such client")
	default:
		return replyOK(call)
	}
}

func clientFilter(name, value []byte) (func(*client) bool, error) {
	switch text := string(value); {
	case command.Is(name, "id"):
		id, err := command.Int(value)
		if err != nil || id < 1 {
			return nil, command.Error("ERR client-id should be greater than 0")
		}
		return func(c *client) bool { return c.id == id }, nil
	case command.Is(name, "type"):
		class, err := parseClass(value)
		return func(c *client) bool { return c.class() == class }, err
	case command.Is(name, "addr"):
		return func(c *client) bool { return c.conn.RemoteAddr().String() == text }, nil
	case command.Is(name, "laddr"):
		return func(c *client) bool { return c.conn.LocalAddr().String() == text }, nil
	case command.Is(name, "user") && text == "default":
		return func(c *client) bool { return c.kind != primaryClient }, nil
	case command.Is(name, "user"):
		return nil, command.Error("ERR No such user '" + printable(value, maxEcho) + "'")
	default:
		return nil, command.ErrSyntax
	}
}

func (s *Server) pauseCommand(_ *client, call *command.Call) error {
	level := allPaused
	switch mode := call.Args[3:]; {
	case len(mode) > 1:
		return subcommandSyntaxError(call)
	case len(mode) == 1 && command.Is(mode[0], "write"):
		level = writesPaused
	case len(mode) == 1 && !command.Is(mode[0], "all"):
		return command.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	duration, err := parseMillis(call.Args[2])
	if err != nil {
		return err
	}
	s.pauseClients(level, duration)
	return replyOK(call)
}

func (s *Server) unblock(_ *client, call *command.Call) error {
	reason := call.Args[3:]
	withError := len(reason) == 1 && command.Is(reason[0], "error")
	if len(reason) > 1 {
		return subcommandSyntaxError(call)
	}
	if len(reason) == 1 && !withError && !command.Is(reason[0], "timeout") {
		return command.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := command.Int(call.Args[2])
	if err != nil {
		return err
	}
	c := s.clients[id]
	if c == nil || c.waiting == nil || c.waiting.expire == nil {
		call.Reply.Int(0)
		return nil
	}
	if withError {
		c.reply.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	} else {
		c.waiting.expire()
	}
	s.resume(c)
	call.Reply.Int(1)
	return nil
}
