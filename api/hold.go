package api

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// maxWatchedGroups keeps a wait within what reflect.Select accepts.
const maxWatchedGroups = 65000

// holdBudget is how long a connection's current batch of commands has been held.
//
// A client that is told of a dead primary fails and then sleeps, for up to a
// second. Keeping it waiting through the failover gets it to the new one sooner.
type holdBudget struct {
	spent      time.Duration
	justRanOut bool
}

// settledGroup returns a group's status once it is settled or the budget is spent, or nil if it is unknown.
func (c *client) settledGroup(ctx context.Context, name []byte) *model.GroupStatus {
	for {
		status, changed := c.server.supervisor.Group(string(name))
		if status == nil || !status.Unsettled || !c.mayHold(ctx) {
			return status
		}
		c.holdForAny(ctx, changed)
	}
}

// settledGroups waits only while every group is unsettled, since the client may want any of them.
func (c *client) settledGroups(ctx context.Context) []*model.GroupStatus {
	for {
		groups := c.server.supervisor.Groups()
		anySettled := slices.ContainsFunc(groups, func(g *model.GroupStatus) bool { return !g.Unsettled })
		if len(groups) == 0 || anySettled || !c.mayHold(ctx) {
			return groups
		}
		var changes []<-chan struct{}
		for _, group := range groups[:min(len(groups), maxWatchedGroups)] {
			status, changed := c.server.supervisor.Group(group.Settings.Name)
			if status == nil || !status.Unsettled {
				return c.server.supervisor.Groups()
			}
			changes = append(changes, changed)
		}
		c.holdForAny(ctx, changes...)
	}
}

func (c *client) mayHold(ctx context.Context) bool {
	return c.hold.spent < c.server.patience.hold && ctx.Err() == nil
}

func (c *client) holdForAny(ctx context.Context, changes ...<-chan struct{}) {
	c.post()
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, c.server.patience.hold-c.hold.spent)
	defer cancel()
	cases := []reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ctx.Done())}}
	for _, changed := range changes {
		cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(changed)})
	}
	reflect.Select(cases)
	c.hold.spent += time.Since(start)
	c.hold.justRanOut = c.hold.spent >= c.server.patience.hold
}

// continueHeldBatch is called when the input runs dry, and renews the budget if
// the batch is over. It reports whether it read more of the batch.
//
// A pipeline can arrive in pieces. What came before the held reply went out was
// sent without waiting for it, so it must not be held all over again.
func (c *client) continueHeldBatch() bool {
	if c.hold.justRanOut {
		c.hold.justRanOut = false
		// A connection that fails here fails again at the next read.
		_ = c.conn.SetReadDeadline(time.Now().Add(c.server.patience.restOfBatch))
		err := c.input.Fill(c.conn)
		_ = c.conn.SetReadDeadline(time.Time{})
		if err == nil {
			return true
		}
		c.hold.spent = 0
	}
	if len(c.input.Buffered()) == 0 && !c.input.Full() {
		c.hold.spent = 0
	}
	return false
}
