package supervisor

import (
	"context"
	"slices"
	"sync"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
)

const (
	errUnsaved    = model.Rejection("ERR Failed to save config file. Check server logs.")
	errUnresolved = model.Rejection("ERR Invalid IP address or hostname specified")
	errSwitching  = model.Rejection("INPROG A switchover of this group is under way")
)

// controls implements api.Controls.
type controls struct {
	loop     *loop
	logLevel *logging.LevelVar
	// life lasts until the supervisor stops.
	life context.Context
	stop func()
	// turn is full from the check of a change until its reply.
	turn chan struct{}

	debugMu sync.Mutex
	periods periods
}

// plan works out a change from the configuration in force. Its apply runs on the loop, once next is saved and in force.
type plan func(current config.Supervisor) (next config.Supervisor, apply func(now model.Time) error, err error)

// change checks, saves and then applies. Applying first would be simpler, but
// a change that the disk refused could by then have started a failover.
// A change that has reached the loop runs to its end even if ctx does not last.
func (c *controls) change(ctx context.Context, prepare plan) error {
	return c.stagedChange(ctx, func(bool) {}, prepare)
}

// stagedChange has stage put more into the same save, and take it out again if that fails. It runs on the loop.
func (c *controls) stagedChange(ctx context.Context, stage func(wanted bool), prepare plan) error {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	l, current := c.loop, *c.loop.config.Load()
	next, apply, err := prepare(current)
	if err != nil {
		<-c.turn
		return err
	}
	verdict := make(chan error, 1)
	finish := func(err error) {
		l.afterFlush = append(l.afterFlush, func() { <-c.turn; verdict <- err })
	}
	l.submit(nil, func(now model.Time) {
		stage(true)
		l.record(now, next.Amendments, func(now model.Time, saved bool) {
			if !saved {
				// No save can start before this, so none will carry the refused change.
				stage(false)
				l.core.Record(now, current.Amendments)
				finish(errUnsaved)
				return
			}
			l.config.Store(&next)
			err := apply(now)
			// The change holds even if this second save fails, as the first has it.
			l.record(now, next.Amendments, func(model.Time, bool) { finish(err) })
		})
	})
	return await(ctx, verdict)
}

// act is a change that leaves the configuration as it is. It too is refused while nothing can be saved.
func (c *controls) act(ctx context.Context, apply func(now model.Time) error) error {
	return c.change(ctx, func(current config.Supervisor) (config.Supervisor, func(model.Time) error, error) {
		return current, apply, nil
	})
}

func (c *controls) Monitor(ctx context.Context, group, host, port, quorum string) error {
	l := c.loop
	// The lookup comes before the turn, so that a hung one delays no other change.
	trial, err := l.config.Load().Monitor(group, host, port, quorum)
	if err != nil {
		return err
	}
	if l.settings(group).Cluster != "" {
		return model.Rejection("ERR Duplicate master name.")
	}
	primary := groupOf(trial, group).Primary
	located, err := c.lookUpNow(ctx, primary)
	if err != nil {
		return err
	}
	return c.change(ctx, func(current config.Supervisor) (next config.Supervisor, apply func(model.Time) error, err error) {
		if next, err = current.Monitor(group, host, port, quorum); err == nil {
			next, _, err = next.Set(group, c.newGroupOptions())
		}
		return next, func(now model.Time) error {
			l.add(group)
			if primary.IsName() {
				l.core.Resolved(now, model.Host{Name: primary.Host, IP: located.Host})
			}
			l.core.Monitor(now, groupOf(next, group).Settings)
			return nil
		}, err
	})
}

func (c *controls) lookUpNow(ctx context.Context, addr model.Addr) (model.Addr, error) {
	if addr.IsName() {
		limited, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		c.loop.resolver.resolve(limited, addr.Host)
	}
	if addr = c.loop.resolver.locate(addr); addr.IsName() {
		return addr, errUnresolved
	}
	return addr, nil
}

// switching forbids a removal: the primary may have stood down, and nobody would give it a successor.
func (c *controls) switching(group string) bool {
	if status, _ := c.loop.Group(group); status != nil {
		return status.Switching
	}
	return slices.ContainsFunc(c.loop.Groups(), func(shard *model.GroupStatus) bool { return shard.Switching && shard.Settings.Cluster == group })
}

func (c *controls) Remove(ctx context.Context, group string) error {
	l := c.loop
	return c.change(ctx, func(current config.Supervisor) (config.Supervisor, func(model.Time) error, error) {
		if err := c.refuseShard(group); err != nil {
			return current, nil, err
		}
		if c.switching(group) {
			return current, nil, errSwitching
		}
		next, err := current.Remove(group)
		return next, func(now model.Time) error {
			l.core.Remove(now, group)
			// The board names the script that is to hear of -monitor.
			l.afterFlush = append(l.afterFlush, func() { l.forget(group) })
			return nil
		}, err
	})
}

func (c *controls) Set(ctx context.Context, group string, words []string) error {
	l := c.loop
	return c.change(ctx, func(current config.Supervisor) (config.Supervisor, func(model.Time) error, error) {
		if err := c.refuseShard(group); err != nil {
			return current, nil, err
		}
		next, changes, refusal := current.Set(group, words)
		if len(changes) == 0 && refusal != nil {
			return next, nil, refusal
		}
		return next, func(now model.Time) error {
			changed := groupOf(next, group)
			l.setAccess(changed)
			l.core.Configure(now, changed.Settings, changes)
			return refusal
		}, nil
	})
}

// refuseShard keeps a change from one shard: settings belong to the whole cluster.
func (c *controls) refuseShard(group string) error {
	if cluster := c.loop.settings(group).Cluster; cluster != "" {
		return model.Rejection("ERR This group is a shard; name its cluster, " + cluster)
	}
	return nil
}

func (c *controls) SetConfig(ctx context.Context, words []string) error {
	l := c.loop
	return c.change(ctx, func(current config.Supervisor) (config.Supervisor, func(model.Time) error, error) {
		next, err := current.SetConfig(words)
		return next, func(now model.Time) error {
			c.logLevel.Set(next.LogLevel)
			l.links.SetPeerLogin(next.PeerLogin)
			l.announce(next.Announced())
			l.core.Announce(now, next.Announced(), next.ResolveNames, next.AnnounceNames)
			return nil
		}, err
	})
}

// SaveUsers outwaits its caller's deadline. The port applies the change, and would skip one that a slow disk then kept.
func (c *controls) SaveUsers(_ context.Context, lines [][]string) error {
	return c.change(c.life, func(current config.Supervisor) (config.Supervisor, func(model.Time) error, error) {
		next, err := current.SaveUsers(lines)
		return next, func(model.Time) error { return nil }, err
	})
}

func (c *controls) Reset(ctx context.Context, groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	return c.act(ctx, func(now model.Time) error {
		for _, group := range groups {
			c.loop.core.Reset(now, group)
		}
		return nil
	})
}

func (c *controls) Forget(ctx context.Context, group string, voter model.SupervisorID) error {
	return c.act(ctx, func(now model.Time) error { return c.loop.core.Forget(now, group, voter) })
}

func (c *controls) Flush(ctx context.Context) error {
	return c.act(ctx, func(model.Time) error { return nil })
}

func (c *controls) Config() [][2]string        { return c.loop.config.Load().Config() }
func (c *controls) Scripts() []model.ScriptRun { return c.loop.scripts.Pending() }

func (c *controls) Shutdown() {
	c.loop.logger.Warn("a client asked this supervisor to shut down")
	c.stop()
}

func groupOf(cfg config.Supervisor, name string) config.Group {
	return cfg.Groups[slices.IndexFunc(cfg.Groups, func(group config.Group) bool { return group.Name == name })]
}
