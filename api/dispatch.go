package api

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

// refusal is a whole error reply.
type refusal = session.Refusal

// replyMode is what CLIENT REPLY has asked for.
type replyMode uint8

const (
	repliesOn replyMode = iota
	repliesOff
	skipThisReply
	skipNextReply
)

func (c *client) dispatch(ctx context.Context, words [][]byte) {
	if c.replies != repliesOn {
		c.post()
	}
	c.words = words
	if err := c.execute(ctx, words); err != nil && ctx.Err() == nil {
		c.server.stats.errorReplies.Add(1)
		c.reply.Error(errorReply(err))
	}
	if c.replies != repliesOn {
		c.reply.Reset()
	}
	switch c.replies {
	case skipNextReply:
		c.replies = skipThisReply
	case skipThisReply:
		c.replies = repliesOn
	case repliesOn, repliesOff:
	}
}

func errorReply(err error) string {
	if text, ok := errors.AsType[refusal](err); ok {
		return string(text)
	}
	if text, ok := errors.AsType[model.Rejection](err); ok {
		return string(text)
	}
	return "ERR " + err.Error()
}

func (c *client) execute(ctx context.Context, words [][]byte) error {
	found, args := c.server.commands.lookUp(words)
	c.noteCommand(found)
	switch {
	case found == nil && isHTTP(words[0]):
		c.outbox.hangUp(dropHTTP)
		return nil
	case found == nil && c.server.commands.byWord[session.Keyword(words[0])] == nil:
		return unknownCommand(words)
	case found == nil:
		return refusal("ERR unknown subcommand '" + excerpt(words[1], maxExcerpt) + "'. Try " + strings.ToUpper(string(words[0])) + " HELP.")
	case !found.takes(len(words)):
		return wrongArity(found.name)
	}
	if err := c.authorize(found, args); err != nil {
		return err
	}
	switch {
	case c.onlyListens() && found.traits&whileSubscribed == 0:
		return refusal("ERR Can't execute '" + found.name +
			"': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context")
	case found.traits&controlled != 0 && c.server.options.Controls == nil, found.traits&shared != 0 && c.server.options.Fleet == nil:
		return refusal("ERR this supervisor takes no changes")
	case found.traits&amongVotes == 0:
		c.outbox.awaitLateReplies()
	}
	if err := c.sitOutPause(ctx, found, args); err != nil {
		return err
	}
	c.server.stats.commands.Add(1)
	return found.run(c, ctx, args)
}

func (c *client) noteCommand(found *command) {
	c.edit(func(p *profile) {
		p.lastCommand, p.activeAt = found, time.Now()
		p.commands++
		// CLIENT CACHING lasts until a command other than CLIENT.
		p.tracking.opted = p.tracking.opted && found != nil && strings.HasPrefix(found.name, "client|")
	})
}

// onlyListens reports a RESP2 subscriber, which could not tell a reply from an event.
func (c *client) onlyListens() bool {
	return c.reply.Protocol == resp.RESP2 && c.subscriptions.count() > 0
}

// isHTTP spots a request whose body would otherwise run as inline commands.
func isHTTP(word []byte) bool {
	name := session.Keyword(word)
	return name == "post" || name == "host:"
}

// maxExcerpt bounds how much of a client's text an error repeats. It is longer than any keyword.
const maxExcerpt = 128

func excerpt(word []byte, limit int) string { return string(word[:min(len(word), limit)]) }

func unknownCommand(words [][]byte) refusal {
	text := "ERR unknown command '" + excerpt(words[0], maxExcerpt) + "'"
	if len(words) == 1 {
		return refusal(text)
	}
	args := ""
	for _, word := range words[1:] {
		if len(args) >= maxExcerpt {
			break
		}
		args += "'" + excerpt(word, maxExcerpt-len(args)) + "' "
	}
	return refusal(text + ", with args beginning with: " + args)
}

func wrongArity(name string) refusal {
	return refusal("ERR wrong number of arguments for '" + name + "' command")
}

func texts(args [][]byte) []string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words
}
