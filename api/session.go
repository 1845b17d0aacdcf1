package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"

	"github.com/picket-ha/picket/internal/resp"
)

// redisVersion is what clients are told, as they choose their features by it.
const redisVersion = "7.2.4"

const (
	defaultUser = "default"

	errWrongPassword = "WRONGPASS invalid username-password pair or user is disabled."
	errNotPrintable  = " cannot contain spaces, newlines or special characters."
	errClientName    = "ERR Client names" + errNotPrintable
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

// logIn leaves an earlier login in place when it fails, as Redis does.
func (c *client) logIn(user, password []byte) bool {
	hash := sha256.Sum256(password)
	matches := 0
	for _, known := range c.server.options.PasswordHashes {
		matches |= subtle.ConstantTimeCompare(hash[:], known[:])
	}
	if string(user) != defaultUser || matches == 0 && c.server.needsPassword() {
		return false
	}
	c.loggedIn = true
	c.input.SetLimits(inputLimits(true))
	return true
}

func (c *client) auth(_ context.Context, args [][]byte) {
	user := []byte(defaultUser)
	if len(args) == 2 {
		user = args[0]
	}
	switch {
	case len(args) > 2:
		c.reply.Error("ERR syntax error")
	case len(args) == 1 && !c.server.needsPassword():
		c.reply.Error("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	case c.logIn(user, args[len(args)-1]):
		c.reply.Simple("OK")
	default:
		c.reply.Error(errWrongPassword)
	}
}

// handshake is what HELLO asks for.
type handshake struct {
	protocol             resp.Protocol
	logsIn, setsName     bool
	user, password, name []byte
}

func parseHandshake(args [][]byte, current resp.Protocol) (asked handshake, refusal string) {
	if len(args) == 0 {
		return handshake{protocol: current}, ""
	}
	switch version, ok := resp.ParseInt(args[0]); {
	case !ok:
		return asked, "ERR Protocol version is not an integer or out of range"
	case version == 2:
		asked.protocol = resp.RESP2
	case version == 3:
		asked.protocol = resp.RESP3
	default:
		return asked, "NOPROTO unsupported protocol version"
	}
	for args = args[1:]; len(args) > 0; {
		switch option := keyword(args[0]); {
		case option == "auth" && len(args) >= 3:
			asked.logsIn, asked.user, asked.password, args = true, args[1], args[2], args[3:]
		case option == "setname" && len(args) >= 2:
			if !isPrintable(args[1]) {
				return asked, errClientName
			}
			asked.setsName, asked.name, args = true, args[1], args[2:]
		default:
			return asked, "ERR Syntax error in HELLO option '" + excerpt(args[0], maxExcerpt) + "'"
		}
	}
	return asked, ""
}

func (c *client) hello(_ context.Context, args [][]byte) {
	asked, refusal := parseHandshake(args, c.reply.Protocol)
	switch {
	case refusal != "":
		c.reply.Error(refusal)
		return
	case asked.logsIn && !c.logIn(asked.user, asked.password):
		c.reply.Error(errWrongPassword)
		return
	case !c.loggedIn:
		c.reply.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client " +
			"and select the RESP protocol version at the same time")
		return
	}
	if asked.setsName {
		c.name = string(asked.name)
	}
	w := &c.reply
	w.Protocol = asked.protocol
	w.Map(6)
	writeWords(w, "server", "redis", "version", redisVersion, "proto")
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
	if !isPrintable(args[0]) {
		c.reply.Error(errClientName)
		return
	}
	c.name = string(args[0])
	c.reply.Simple("OK")
}

// setInfo keeps nothing, since no command here would show it.
func (c *client) setInfo(_ context.Context, args [][]byte) {
	switch option := keyword(args[0]); {
	case option != "lib-name" && option != "lib-ver":
		c.reply.Error("ERR Unrecognized option '" + excerpt(args[0], maxExcerpt) + "'")
	case !isPrintable(args[1]):
		c.reply.Error("ERR " + string(args[0]) + errNotPrintable)
	default:
		c.reply.Simple("OK")
	}
}

func isPrintable(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}
