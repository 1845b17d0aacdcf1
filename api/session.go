package api

import (
	"bytes"
	"context"

	"github.com/picket-ha/picket/internal/session"
)

func (c *client) ping(_ context.Context, args [][]byte) {
	switch {
	case len(args) > 1:
		c.reply.Error(wrongArity("ping"))
	case c.onlyListens():
		c.reply.Array(2)
		c.reply.BulkString("pong")
		c.reply.Bulk(bytes.Join(args, nil))
	case len(args) == 1:
		c.reply.Bulk(args[0])
	default:
		c.reply.Simple("PONG")
	}
}

func (s *Server) needsPassword() bool { return len(s.options.PasswordHashes) > 0 }

func (c *client) logIn() {
	c.loggedIn = true
	c.input.SetLimits(inputLimits(true))
}

// acknowledge sends OK or the error, and reports which.
func (c *client) acknowledge(err error) (ok bool) {
	if err != nil {
		c.reply.Error(err.Error())
		return false
	}
	c.reply.Simple("OK")
	return true
}

// auth leaves an earlier login in place when it fails, as Redis does.
func (c *client) auth(_ context.Context, args [][]byte) {
	if c.acknowledge(session.Passwords(c.server.options.PasswordHashes).Auth(args)) {
		c.logIn()
	}
}

func (c *client) hello(_ context.Context, args [][]byte) {
	before := session.Peer{Protocol: c.reply.Protocol, LoggedIn: c.loggedIn, Name: c.name}
	asked, err := session.Passwords(c.server.options.PasswordHashes).Hello(before, args)
	if err != nil {
		c.reply.Error(err.Error())
		return
	}
	c.logIn()
	c.name = asked.Name
	w := &c.reply
	w.Protocol = asked.Protocol
	w.Map(6)
	writeWords(w, "server", "redis", "version", session.RedisVersion, "proto")
	w.Int(int64(w.Protocol))
	w.BulkString("id")
	w.Int(c.id)
	writeWords(w, "mode", "sentinel", "modules")
	w.Array(0)
}

func (c *client) getID(context.Context, [][]byte) { c.reply.Int(c.id) }

func (c *client) getName(context.Context, [][]byte) {
	if c.name == "" {
		c.reply.Null()
	} else {
		c.reply.BulkString(c.name)
	}
}

func (c *client) setName(_ context.Context, args [][]byte) {
	if c.acknowledge(session.CheckName(args[0])) {
		c.name = string(args[0])
	}
}

// setInfo keeps nothing, since no command here would show it.
func (c *client) setInfo(_ context.Context, args [][]byte) {
	_, err := session.CheckInfo(args[0], args[1])
	c.acknowledge(err)
}
