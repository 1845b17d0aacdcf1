package probe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/sleep"
)

const (
	// rewriteDelay lets a failover finish before a replica blocks on an fsync. It doubles with each attempt.
	rewriteDelay       = 50 * time.Millisecond
	rewriteTimeout     = 5 * time.Second
	maxRewriteAttempts = 8
)

// changeRole sends SLAVEOF, disconnects the node's clients and reads its INFO.
//
// A new primary saves its role in the same round trip. Were it to take writes first, it could
// restart as a replica and drop them for a copy of the primary that it has replaced.
func (n *node) changeRole(ctx context.Context, line *line, reply *model.NodeReply, host, port string) error {
	change := roleChange{host: host, port: port, victims: []string{"normal", "pubsub"}, savesAtOnce: port == "ONE"}
	err := change.perform(ctx, line, reply)
	if change.mayHaveRun && !change.saved {
		n.oweRewrite()
	}
	return err
}

// roleChange is the progress of one SLAVEOF.
type roleChange struct {
	host, port string
	// victims are the types of client to disconnect.
	victims           []string
	savesAtOnce       bool
	info              *redis.Cmd
	mayHaveRun, saved bool
	// aborted means that the transaction did not run.
	aborted     bool
	killFailure error
}

func killCommand(victim string) []any { return []any{"CLIENT", "KILL", "TYPE", victim} }

func (c *roleChange) kills(ctx context.Context) (cmds []*redis.Cmd) {
	for _, victim := range c.victims {
		cmds = append(cmds, redis.NewCmd(ctx, killCommand(victim)...))
	}
	return cmds
}

// perform falls back on single commands, because one refusal aborts a whole
// transaction, and a node that is out of memory queues nothing at all.
func (c *roleChange) perform(ctx context.Context, line *line, reply *model.NodeReply) error {
	line.dropIfKilled()
	err := line.once(ctx, func(s *session) error { return c.withKills(ctx, s) })
	if err == nil && c.aborted {
		err = line.once(ctx, func(s *session) error { return c.alone(ctx, s) })
	}
	if err != nil {
		return err
	}
	if c.killFailure != nil {
		reply.Detail = "clients were not disconnected: " + describe(c.killFailure)
	}
	// Only now: sent along with a SLAVEOF that did not run, it would let an old primary take writes.
	if reply.Request.Unpause {
		if err := line.ask(ctx, (*redis.Cmd).Err, "CLIENT", "UNPAUSE"); err != nil {
			reply.Detail = strings.TrimPrefix(reply.Detail+"; a pause was not ended: "+describe(err), "; ")
		}
	}
	reply.Info, err = readInfo(c.info)
	return err
}

func (c *roleChange) withKills(ctx context.Context, s *session) error {
	multi, change, exec := redis.NewCmd(ctx, "MULTI"), redis.NewCmd(ctx, "SLAVEOF", c.host, c.port), redis.NewCmd(ctx, "EXEC")
	kills := c.kills(ctx)
	if err := c.run(ctx, s, slices.Concat([]*redis.Cmd{multi, change}, kills, []*redis.Cmd{exec})...); err != nil {
		return err
	}
	if multi.Err() != nil { // The commands ran one by one.
		c.killFailure = firstError(kills)
		return c.judge(change.Val(), change.Err())
	}
	if isServerError(exec.Err()) && !errors.Is(exec.Err(), redis.Nil) {
		// With no EXEC command, the connection is left inside the transaction.
		c.aborted, s.spoiled = true, s.spoiled || !serverSaid(exec.Err(), "EXECABORT")
		return nil
	}
	results, _ := exec.Val().([]any)
	if len(results) != 1+len(kills) {
		return unexpectedReply("EXEC")
	}
	for _, result := range results[1:] {
		failure, _ := result.(error)
		c.killFailure = cmp.Or(c.killFailure, failure)
	}
	refusal, _ := results[0].(error)
	return c.judge(results[0], refusal)
}

func (c *roleChange) alone(ctx context.Context, s *session) error {
	change := redis.NewCmd(ctx, "SLAVEOF", c.host, c.port)
	if err := c.run(ctx, s, change); err != nil {
		return err
	}
	if err := c.judge(change.Val(), change.Err()); err != nil {
		return err
	}
	kills := c.kills(ctx)
	c.killFailure = cmp.Or(s.run(ctx, kills...), firstError(kills))
	return nil
}

func firstError(cmds []*redis.Cmd) (err error) {
	for _, cmd := range cmds {
		err = cmp.Or(err, cmd.Err())
	}
	return err
}

func (c *roleChange) run(ctx context.Context, s *session, commands ...*redis.Cmd) error {
	c.info = redis.NewCmd(ctx, "INFO")
	rewrite := redis.NewCmd(ctx, "CONFIG", "REWRITE")
	if c.savesAtOnce { // Outside the transaction, which its refusal would abort.
		commands = append(commands, rewrite)
	}
	err := s.run(ctx, append(commands, c.info)...)
	c.mayHaveRun, c.saved = err != nil && !isServerError(err), rewrite.Val() == "OK"
	return err
}

// judge reads SLAVEOF's own result.
func (c *roleChange) judge(result any, refusal error) error {
	if refusal != nil {
		return refusal
	}
	if text, _ := result.(string); !strings.HasPrefix(text, "OK") {
		return unexpectedReply("SLAVEOF")
	}
	c.mayHaveRun = true
	return nil
}

// oweRewrite makes the node save its new role soon. Changes close together share one rewrite.
func (n *node) oweRewrite() {
	if !n.rewriteOwed.Swap(true) {
		n.links.running.Go(n.rewrite)
	}
}

// rewrite outlives UnwatchNode, and hurries when Close begins: a node that
// restarts without it comes back in its old role.
func (n *node) rewrite() {
	open := sleep.For(n.links.open, rewriteDelay)
	n.rewriteOwed.Store(false)
	err := n.tryRewrite()
	for attempt := 1; open && attempt < maxRewriteAttempts && mayPass(err); attempt++ {
		open = sleep.For(n.links.open, rewriteDelay<<attempt)
		err = n.tryRewrite()
	}
	if err != nil && !serverSaid(err, "ERR The server is running without a config file") {
		n.endpoint.warn("CONFIG REWRITE failed; the node may restart in its old role", describe(err))
	}
}

// mayPass reports whether a failure is one that waiting can cure.
func mayPass(err error) bool {
	outcome, _ := classify(err)
	return outcome == model.Lost || serverSaid(err, "BUSY", "LOADING")
}

func (n *node) tryRewrite() error {
	ctx, cancel := context.WithTimeout(n.links.grace, rewriteTimeout)
	defer cancel()
	own := line{endpoint: &n.endpoint, life: n.links.grace}
	defer own.hangUp()
	return own.ask(ctx, (*redis.Cmd).Err, "CONFIG", "REWRITE")
}
