package api

import (
	"context"
	"slices"
	"strconv"

	"github.com/picket-ha/picket/internal/glob"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/session"
)

func (c *client) monitor(ctx context.Context, args [][]byte) error {
	words := texts(args)
	return c.acknowledge(c.server.options.Controls.Monitor(ctx, words[0], words[1], words[2], words[3]))
}

func (c *client) remove(ctx context.Context, args [][]byte) error {
	return c.acknowledge(c.server.options.Controls.Remove(ctx, string(args[0])))
}

func (c *client) set(ctx context.Context, args [][]byte) error {
	return c.acknowledge(c.server.options.Controls.Set(ctx, string(args[0]), texts(args[1:])))
}

func (c *client) flushState(ctx context.Context, _ [][]byte) error {
	return c.acknowledge(c.server.options.Controls.Flush(ctx))
}

func (c *client) reset(ctx context.Context, args [][]byte) error {
	var names []string
	for _, group := range c.server.supervisor.Groups() {
		if glob.Match(args[0], group.Settings.Name) {
			names = append(names, group.Settings.Name)
		}
	}
	if len(names) > 0 {
		if err := c.server.options.Controls.Reset(ctx, names); err != nil {
			return err
		}
	}
	c.reply.Int(int64(len(names)))
	return nil
}

func (c *client) config(ctx context.Context, args [][]byte) error {
	controls := c.server.options.Controls
	switch verb := session.Keyword(args[0]); {
	case verb == "set" && len(args) > 2:
		return c.acknowledge(controls.SetConfig(ctx, texts(args[1:])))
	case verb != "get":
		return refusal("ERR Only SENTINEL CONFIG GET <param> [<param> <param> ...] / SET <param> <value> [<param> <value> ...] are supported.")
	}
	var matched [][2]string
	settings := controls.Config()
	for _, pattern := range args[1:] {
		for _, setting := range settings {
			if glob.MatchFold(pattern, setting[0]) && !slices.Contains(matched, setting) {
				matched = append(matched, setting)
			}
		}
	}
	c.writePairs(matched)
	return nil
}

func (c *client) debug(ctx context.Context, args [][]byte) error {
	if len(args) > 0 {
		return c.acknowledge(c.server.options.Controls.SetDebug(ctx, texts(args)))
	}
	c.writePairs(c.server.options.Controls.Debug())
	return nil
}

// simulateFailure replaces the crash points with those that it has read, however it ends, as Sentinel does.
func (c *client) simulateFailure(_ context.Context, args [][]byte) error {
	const afterElection, afterPromotion = "crash-after-election", "crash-after-promotion"
	var points model.CrashPoints
	defer func() { c.server.options.Controls.SetCrashPoints(points) }()
	for _, arg := range args {
		switch session.Keyword(arg) {
		case afterElection:
			points |= model.CrashAfterElection
		case afterPromotion:
			points |= model.CrashAfterPromotion
		case "help":
			c.reply.StringArray([]string{afterElection, afterPromotion})
			return nil
		default:
			return refusal("ERR Unknown failure simulation specified")
		}
	}
	return c.acknowledge(nil)
}

func (c *client) scripts(context.Context, [][]byte) error {
	w, runs := &c.reply, c.server.options.Controls.Scripts()
	w.Array(len(runs))
	for _, run := range runs {
		state, clock, reading := "running", "run-time", run.Elapsed
		if run.PID == 0 {
			state, clock, reading = "scheduled", "run-delay", run.Delay
		}
		w.Map(5)
		w.BulkString("argv")
		w.StringArray(run.Argv)
		w.BulkStrings("flags", state, "pid", strconv.Itoa(run.PID), clock, milliseconds(max(reading, 0)), "retry-num", strconv.Itoa(run.Tries))
	}
	return nil
}

// shutdown has no reply: the connection closes when the port does. Its options
// change nothing, as the state is always on disk and nothing is waited for.
func (c *client) shutdown(ctx context.Context, args [][]byte) error {
	switch options, err := session.ParseShutdown(args); {
	case err != nil:
		return err
	case options.Abort:
		return session.ErrNoShutdown
	}
	// The replies before it must get out while there is still a connection.
	c.post()
	c.outbox.awaitSent()
	c.server.options.Controls.Shutdown()
	<-ctx.Done()
	return nil
}
