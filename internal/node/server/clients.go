package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/session"
)

func (s *Server) clientCommands() []command.Command {
	const group, own = "connection", command.NoScript | anyState | command.Dataless
	const admin = own | command.Admin
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "client", Arity: -2, Group: group, Summary: "Inspect and control connections.",
		Subcommands: append([]command.Command{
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
		}, s.trackingCommands()...),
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
	on, err := session.ParseSwitch(call.Args[2])
	if err != nil {
		return err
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
		{"O", c.monitoring}, {"S", c.kind == replicaClient}, {"M", c.kind == primaryClient}, {"P", c.subscriptions.count() > 0}, {"x", c.transaction.open},
		{"b", c.waiting != nil || c.stalled}, {"t", c.tracker.mode != notTracking}, {"R", c.tracker.broken}, {"B", c.tracker.mode == trackPrefixes},
		{"d", c.transaction.touched}, {"c", c.closing}, {"U", socket.IsLocal(c.conn)},
		{"r", c.readOnly}, {"e", c.noEvict}, {"T", c.noTouch},
	} {
		if flag.set {
			flags += flag.letter
		}
	}
	queued, last, now, unsent := -1, "NULL", c.server.now, c.out.Unsent()+len(c.held.bytes)
	if c.transaction.open {
		queued = len(c.transaction.queued)
	}
	user := c.user.Name()
	if c.kind == primaryClient {
		user = "(superuser)"
	}
	if c.lastCommand != nil {
		last = c.lastCommand.Name
	}
	return fmt.Sprintf("id=%d addr=%v laddr=%v fd=%d name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d "+
		"qbuf=%d multi-mem=%d obl=%d oll=0 omem=%d tot-mem=%d events=r cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.conn.RemoteAddr(), c.conn.LocalAddr(), c.in.Descriptor(), c.name, now.Sub(c.connectedAt)/time.Second,
		now.Sub(c.activeAt)/time.Second, cmp.Or(flags, "N"), c.db, len(c.subscriptions[byChannel]), len(c.subscriptions[byPattern]),
		len(c.subscriptions[byShard]), queued, c.buffered, c.transaction.size, len(c.reply.Buf), unsent,
		c.buffered+c.transaction.size+cap(c.reply.Buf)+unsent, last, user, c.tracker.shownRedirect(), c.reply.Protocol, c.libName, c.libVersion)
}

func (s *Server) sortedClients() []*client {
	return slices.SortedFunc(maps.Values(s.clients), func(a, b *client) int { return cmp.Compare(a.id, b.id) })
}

func (s *Server) listClients(_ *client, call *command.Call) error {
	class, ids, err := session.ParseList(call.Args[2:])
	if err != nil {
		return err
	}
	var clients []*client
	if ids == nil {
		clients = s.sortedClients()
	}
	for _, id := range ids {
		clients = append(clients, s.clients[id])
	}
	clients = slices.DeleteFunc(clients, func(c *client) bool { return c == nil || class != "" && c.class() != class })
	var text strings.Builder
	for _, c := range clients {
		text.WriteString(c.describe())
	}
	call.Reply.Verbatim("txt", text.String())
	return nil
}

// killClients lets each victim have the replies to what it has already run. Clients resend a command whose reply they miss.
func (s *Server) killClients(caller *client, call *command.Call) error {
	kill, err := session.ParseKill(call.Args[2:], func(name string) bool {
		_, exists := s.access.users[name]
		return exists
	})
	if err != nil {
		return err
	}
	victims := slices.DeleteFunc(s.sortedClients(), func(c *client) bool {
		facts := session.Client{
			ID: c.id, Class: c.class(), Addr: c.conn.RemoteAddr().String(), LocalAddr: c.conn.LocalAddr().String(),
			Age: s.now.Sub(c.connectedAt), IsCaller: c == caller, User: c.user.Name(),
		}
		return c.closing || !kill.Matches(facts)
	})
	for _, c := range victims {
		s.dismiss(c)
	}
	return kill.Reply(call.Reply, len(victims))
}

func (s *Server) pauseCommand(_ *client, call *command.Call) error {
	duration, writesOnly, err := session.ParsePause(call.Args)
	if err != nil {
		return err
	}
	level := allPaused
	if writesOnly {
		level = writesPaused
	}
	s.pauseClients(level, duration)
	return replyOK(call)
}

func (s *Server) unblock(_ *client, call *command.Call) error {
	id, withError, err := session.ParseUnblock(call.Args)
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
