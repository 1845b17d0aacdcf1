package probe

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// rewriteDelay lets a failover finish before the node blocks on an fsync. It doubles with each attempt.
	rewriteDelay       = 50 * time.Millisecond
	rewriteTimeout     = 5 * time.Second
	maxRewriteAttempts = 8
)

// changeRole sends SLAVEOF, disconnects the node's clients and reads its INFO.
func (n *node) changeRole(ctx context.Context, line *line, reply *model.NodeReply, host, port string) error {
	line.dropIfKilled()
	change := roleChange{host: host, port: port, unpause: reply.Request.Unpause}
	err := line.once(ctx, func(s *session) error { return change.withKills(ctx, s) })
	if err == nil && change.aborted != nil {
		reply.Detail = "clients were not disconnected: " + describe(change.aborted)
		err = line.once(ctx, func(s *session) error { return change.alone(ctx, s) })
	} else if change.killFailure != nil {
		reply.Detail = "clients were not disconnected: " + describe(change.killFailure)
	}
	if change.mayHaveRun {
		n.oweRewrite()
	}
	if err == nil {
		reply.Info, err = readInfo(change.info)
	}
	return err
}

// roleChange is the progress of one Promote or Follow.
type roleChange struct {
	host, port string
	unpause    bool
	info       *redis.Cmd
	mayHaveRun bool
	// aborted is why the transaction did not run, although SLAVEOF itself was accepted.
	aborted     error
	killFailure error
}

func (c *roleChange) withKills(ctx context.Context, s *session) error {
	change := redis.NewCmd(ctx, "SLAVEOF", c.host, c.port)
	killNormal := redis.NewCmd(ctx, "CLIENT", "KILL", "TYPE", "normal")
	killSubscribers := redis.NewCmd(ctx, "CLIENT", "KILL", "TYPE", "pubsub")
	exec := redis.NewCmd(ctx, "EXEC")
	if err := c.run(ctx, s, redis.NewCmd(ctx, "MULTI"), change, killNormal, killSubscribers, exec); err != nil {
		c.mayHaveRun = !isServerError(err)
		return err
	}
	// With no EXEC command, the connection is left inside the transaction.
	s.spoiled = s.spoiled || exec.Err() != nil && !serverSaid(exec.Err(), "EXECABORT")
	c.killFailure = cmp.Or(killNormal.Err(), killSubscribers.Err())
	if change.Val() != "QUEUED" {
		// Either SLAVEOF was refused, or MULTI was and the commands ran one by one.
		return c.judge(change.Val(), change.Err())
	}
	results, _ := exec.Val().([]any)
	if isServerError(exec.Err()) && !errors.Is(exec.Err(), redis.Nil) {
		c.aborted = cmp.Or(c.killFailure, exec.Err())
		return nil
	}
	if len(results) != 3 {
		return unexpectedReply("EXEC")
	}
	failure := func(i int) error {
		err, _ := results[i].(error)
		return err
	}
	c.killFailure = cmp.Or(failure(1), failure(2))
	return c.judge(results[0], failure(0))
}

func (c *roleChange) alone(ctx context.Context, s *session) error {
	change := redis.NewCmd(ctx, "SLAVEOF", c.host, c.port)
	if err := c.run(ctx, s, change); err != nil {
		c.mayHaveRun = !isServerError(err)
		return err
	}
	return c.judge(change.Val(), change.Err())
}

// run keeps UNPAUSE out of the transaction, which an ACL that denies it would abort.
func (c *roleChange) run(ctx context.Context, s *session, commands ...*redis.Cmd) error {
	if c.unpause {
		commands = append(commands, redis.NewCmd(ctx, "CLIENT", "UNPAUSE"))
	}
	c.info = redis.NewCmd(ctx, "INFO")
	return s.run(ctx, append(commands, c.info)...)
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
	open := pause(n.links.open, rewriteDelay)
	n.rewriteOwed.Store(false)
	err := n.tryRewrite()
	for attempt := 1; open && attempt < maxRewriteAttempts && mayPass(err); attempt++ {
		open = pause(n.links.open, rewriteDelay<<attempt)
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

// pause waits, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
