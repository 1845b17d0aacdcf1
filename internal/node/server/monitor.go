package server

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/socket"
)

func (s *Server) monitorCommands() []command.Command {
	const flags = command.Admin | command.NoScript | anyState | command.Dataless
	return []command.Command{s.entries("server")("monitor", 1, flags, "Listen to the commands that the node runs.", (*Server).monitor)}
}

func (s *Server) monitor(c *client, call *command.Call) error {
	switch {
	case c.monitoring || c.kind != normalClient:
		return nil
	case !call.CanBlock:
		return command.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	c.monitoring, s.observers.monitors = true, append(s.observers.monitors, c)
	return replyOK(call)
}

func (s *Server) stopMonitoring(c *client) {
	if c.monitoring {
		c.monitoring = false
		s.observers.monitors = slices.DeleteFunc(s.observers.monitors, func(other *client) bool { return other == c })
	}
}

// showMonitors tells them of a client's command.
func (s *Server) showMonitors(c *client, r request) {
	if r.command.Flags&command.Admin != 0 || c.kind == replayClient {
		return
	}
	o, micros := &s.observers, time.Now().UnixMicro()
	o.line = fmt.Appendf(o.line[:0], "+%d.%06d [%d %s]", micros/1e6, micros%1e6, c.db, c.origin())
	for _, arg := range s.redacted(r) {
		o.line = directive.AppendQuoted(append(o.line, ' '), arg)
	}
	o.line = append(o.line, "\r\n"...)
	// Backwards, because a monitor that is over its limit leaves the list.
	for _, m := range slices.Backward(o.monitors) {
		w := &m.reply
		if !s.call.CanBlock { // Otherwise no reply is half written.
			w = s.pushesOf(m)
		}
		w.Buf = append(w.Buf, o.line...)
		m.sawData = m.sawData || r.command.Flags&command.Dataless == 0
		s.sendLater(m)
		if len(m.reply.Buf) > flushAbove { // A script can go on for long before anything is sent.
			s.enforceOutputLimit(m)
		}
	}
	if cap(o.line) > flushAbove {
		o.line = nil
	}
}

// origin is where MONITOR says that the client's command came from.
func (c *client) origin() string {
	switch {
	case c.inScript:
		return "lua"
	case socket.IsLocal(c.conn):
		return "unix:" + strings.TrimSuffix(c.conn.RemoteAddr().String(), ":0")
	default:
		return c.conn.RemoteAddr().String()
	}
}
