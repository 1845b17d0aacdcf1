package server

import (
	"bytes"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

func (s *Server) sessionCommands() []command.Command {
	const group, quick = "connection", command.Fast | command.Dataless
	const always = quick | anyState | command.NoAuth | command.NoScript | command.WhileBusy
	const leaving = always | command.Subscribed | command.Immediate
	entry := s.entries(group)
	return []command.Command{
		entry("ping", -1, quick|command.Subscribed, "Check that the node answers.", (*Server).ping),
		entry("echo", 2, quick|anyState, "Return the argument.", func(_ *Server, _ *client, call *command.Call) error {
			call.Reply.Bulk(call.Args[1])
			return nil
		}),
		entry("auth", -2, always, "Log in.", (*Server).auth),
		entry("hello", -1, always, "Choose the protocol, log in, and describe the node.", (*Server).hello),
		entry("quit", -1, leaving, "Close the connection.", func(_ *Server, c *client, call *command.Call) error {
			c.closing = true
			return replyOK(call)
		}),
		entry("reset", 1, leaving, "Return the connection to its first state.", (*Server).reset),
	}
}

func (s *Server) ping(c *client, call *command.Call) error {
	switch {
	case c.kind != normalClient && c.kind != replicaClient && s.cluster != nil && isSlotsEntry(call.Args):
		return s.replaySlotsEntry(call)
	case c.kind == primaryClient:
	case len(call.Args) > 2:
		return command.ArityError("ping")
	case c.kind == normalClient && s.disk.Refusal() != nil:
		return s.disk.Refusal() // This is how supervisors learn that it takes no writes.
	case c.subscriptions.count() > 0 && c.reply.Protocol == resp.RESP2:
		call.Reply.Array(2)
		call.Reply.BulkString("pong")
		call.Reply.Bulk(bytes.Join(call.Args[1:], nil))
	case len(call.Args) == 2:
		call.Reply.Bulk(call.Args[1])
	default:
		call.Reply.Simple("PONG")
	}
	return nil
}

func (s *Server) auth(c *client, call *command.Call) error {
	if err := s.logIn(c, call.Args[0], call.Args[1:]); err != nil {
		return err
	}
	return replyOK(call)
}

func (s *Server) hello(c *client, call *command.Call) error {
	before := session.Peer{Protocol: c.reply.Protocol, LoggedIn: c.loggedIn(), Name: c.name}
	after, err := session.Hello(before, call.Args[1:], func(args [][]byte) error { return s.logIn(c, call.Args[0], args) })
	if err != nil {
		return err
	}
	c.reply.Protocol, c.name, c.authenticated = after.Protocol, after.Name, true
	role, w := "master", call.Reply
	if s.shownUpstream() != nil {
		role = "replica"
	}
	w.Map(7)
	w.BulkStrings("server", "redis", "version", session.RedisVersion, "proto")
	w.Int(int64(w.Protocol))
	w.BulkString("id")
	w.Int(c.id)
	w.BulkStrings("mode", s.mode(), "role", role, "modules")
	w.Array(0)
	return nil
}

func (s *Server) mode() string {
	if s.cluster != nil {
		return "cluster"
	}
	return "standalone"
}

func (s *Server) reset(c *client, call *command.Call) error {
	if c.kind != normalClient {
		return command.Error("ERR can only reset normal client connections")
	}
	s.endTransaction(c)
	s.topics.leaveAll(c)
	s.stopTracking(c)
	s.stopMonitoring(c)
	call.DB = s.keyspace.DB(0)
	c.name, c.noTouch, c.noEvict, c.replyMode, c.reply.Protocol = "", false, false, replyOn, resp.RESP2
	c.readOnly, c.asking = false, false
	s.logOut(c)
	call.Reply.Simple("RESET")
	return nil
}
