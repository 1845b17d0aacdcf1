package api

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/picket-ha/picket/internal/session"
)

func (c *client) ping(_ context.Context, args [][]byte) error {
	switch {
	case len(args) > 1:
		return wrongArity("ping")
	case c.onlyListens():
		c.reply.Array(2)
		c.reply.BulkString("pong")
		c.reply.Bulk(bytes.Join(args, nil))
	case len(args) == 1:
		c.reply.Bulk(args[0])
	default:
		c.reply.Simple("PONG")
	}
	return nil
}

func (c *client) auth(_ context.Context, args [][]byte) error { return c.acknowledge(c.logIn(args)) }

func (c *client) hello(_ context.Context, args [][]byte) error {
	before := session.Peer{Protocol: c.reply.Protocol, LoggedIn: c.loggedIn, Name: c.profile.name}
	var login [][]byte
	asked, err := session.Hello(before, args, func(args [][]byte) error {
		login = args
		return nil
	})
	if err == nil {
		err = checkLabel(len(asked.Name))
	}
	if err == nil && login != nil {
		err = c.logIn(login)
	}
	if err != nil {
		return err
	}
	c.edit(func(p *profile) { p.name, p.protocol = asked.Name, asked.Protocol })
	w := &c.reply
	w.Protocol = asked.Protocol
	w.Map(6)
	w.BulkStrings("server", "redis", "version", session.RedisVersion)
	writeInt(w, "proto", int64(w.Protocol))
	writeInt(w, "id", c.id)
	w.BulkStrings("mode", "sentinel", "modules")
	w.Array(0)
	return nil
}

func checkLabel(length int) error {
	if length > maxLabelLength {
		return fmt.Errorf("a name may have %d bytes", maxLabelLength)
	}
	return nil
}

func (c *client) getID(context.Context, [][]byte) error {
	c.reply.Int(c.id)
	return nil
}

func (c *client) getName(context.Context, [][]byte) error {
	if c.profile.name == "" {
		c.reply.Null()
	} else {
		c.reply.BulkString(c.profile.name)
	}
	return nil
}

func (c *client) setName(_ context.Context, args [][]byte) error {
	if err := cmp.Or(session.CheckName(args[0]), checkLabel(len(args[0]))); err != nil {
		return err
	}
	c.edit(func(p *profile) { p.name = string(args[0]) })
	return c.acknowledge(nil)
}

func (c *client) setInfo(_ context.Context, args [][]byte) error {
	isVersion, err := session.CheckInfo(args[0], args[1])
	if err = cmp.Or(err, checkLabel(len(args[1]))); err != nil {
		return err
	}
	c.edit(func(p *profile) {
		if isVersion {
			p.libVersion = string(args[1])
		} else {
			p.libName = string(args[1])
		}
	})
	return c.acknowledge(nil)
}

func (c *client) noEvict(_ context.Context, args [][]byte) error {
	on, err := session.ParseSwitch(args[0])
	if err == nil {
		c.edit(func(p *profile) { p.noEvict = on })
	}
	return c.acknowledge(err)
}

func (c *client) setReplyMode(_ context.Context, args [][]byte) error {
	c.post() // The replies so far are still owed.
	switch mode := session.Keyword(args[0]); {
	case mode == "on":
		c.replies = repliesOn
	case mode == "off":
		c.replies = repliesOff
	case mode != "skip":
		return session.ErrSyntax
	case c.replies != repliesOff:
		c.replies = skipNextReply
	}
	return c.acknowledge(nil)
}
