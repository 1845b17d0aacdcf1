package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/script"
)

// ErrSimulatedFailure is what Run returns at a step that SENTINEL SIMULATE-FAILURE has named.
var ErrSimulatedFailure = errors.New("stopped at a step of a failover, as SENTINEL SIMULATE-FAILURE asked")

// longestPeriod is the most that a period counts for, so that sums of times cannot overflow.
const longestPeriod = 365 * 24 * time.Hour

// period is a name of SENTINEL DEBUG.
type period string

// The periods that have an effect.
const (
	infoPeriod             period = "INFO-PERIOD"
	pingPeriod             period = "PING-PERIOD"
	askPeriod              period = "ASK-PERIOD"
	publishPeriod          period = "PUBLISH-PERIOD"
	defaultDownAfter       period = "DEFAULT-DOWN-AFTER"
	defaultFailoverTimeout period = "DEFAULT-FAILOVER-TIMEOUT"
	electionTimeout        period = "ELECTION-TIMEOUT"
	scriptMaxRuntime       period = "SCRIPT-MAX-RUNTIME"
	scriptRetryDelay       period = "SCRIPT-RETRY-DELAY"
)

type periodValue struct {
	name         period
	milliseconds int64
}

// periods are in Sentinel's order.
type periods []periodValue

func defaultPeriods() periods {
	timers, limits := model.DefaultTimers(), script.DefaultLimits()
	return periods{
		{infoPeriod, timers.Info.Milliseconds()}, {pingPeriod, timers.Ping.Milliseconds()},
		{askPeriod, timers.Ask.Milliseconds()}, {publishPeriod, timers.Hello.Milliseconds()},
		{defaultDownAfter, 30_000}, {defaultFailoverTimeout, 180_000},
		// These four belong to mechanisms that Picket does without.
		{"TILT-TRIGGER", 2000}, {"TILT-PERIOD", 30_000}, {"SLAVE-RECONF-TIMEOUT", 10_000}, {"MIN-LINK-RECONNECT-PERIOD", 15_000},
		{electionTimeout, timers.Election.Milliseconds()},
		{scriptMaxRuntime, limits.Runtime.Milliseconds()}, {scriptRetryDelay, limits.RetryDelay.Milliseconds()},
	}
}

func (p periods) find(name string) int {
	return slices.IndexFunc(p, func(value periodValue) bool { return strings.EqualFold(string(value.name), name) })
}

func (p periods) duration(name period) time.Duration {
	return time.Duration(min(p[p.find(string(name))].milliseconds, longestPeriod.Milliseconds())) * time.Millisecond
}

// set keeps the pairs before a bad one, as Sentinel does.
func (p periods) set(words []string) error {
	for pair := range slices.Chunk(words, 2) {
		i := p.find(pair[0])
		if i < 0 || len(pair) == 1 {
			return model.Rejection(fmt.Sprintf("ERR Unknown option or number of arguments for SENTINEL DEBUG '%s'", pair[0]))
		}
		milliseconds, ok := resp.ParseInt([]byte(pair[1]))
		if !ok || milliseconds <= 0 {
			return model.Rejection(fmt.Sprintf("ERR Invalid argument '%s' for SENTINEL DEBUG '%s'", pair[1], pair[0]))
		}
		p[i].milliseconds = milliseconds
	}
	return nil
}

func (c *controls) currentPeriods() periods {
	c.debugMu.Lock()
	defer c.debugMu.Unlock()
	return slices.Clone(c.periods)
}

func (c *controls) Debug() (pairs [][2]string) {
	for _, value := range c.currentPeriods() {
		pairs = append(pairs, [2]string{string(value.name), strconv.FormatInt(value.milliseconds, 10)})
	}
	return pairs
}

func (c *controls) SetDebug(ctx context.Context, words []string) error {
	return c.loop.call(ctx, func(now model.Time) error {
		c.debugMu.Lock()
		defer c.debugMu.Unlock()
		p := c.periods
		err := p.set(words)
		c.loop.scripts.SetLimits(script.Limits{Runtime: p.duration(scriptMaxRuntime), RetryDelay: p.duration(scriptRetryDelay)})
		c.loop.core.Tune(now, model.Timers{
			Info: p.duration(infoPeriod), Ping: p.duration(pingPeriod), Ask: p.duration(askPeriod),
			Hello: p.duration(publishPeriod), Election: p.duration(electionTimeout),
		})
		return err
	})
}

// newGroupOptions returns the words of a SENTINEL SET that gives a new group the defaults which have been changed.
func (c *controls) newGroupOptions() (words []string) {
	current, usual := c.currentPeriods(), defaultPeriods()
	add := func(option string, name period) {
		if value := current.duration(name); value != usual.duration(name) {
			words = append(words, option, strconv.FormatInt(value.Milliseconds(), 10))
		}
	}
	add("down-after-milliseconds", defaultDownAfter)
	add("failover-timeout", defaultFailoverTimeout)
	return words
}

func (c *controls) CrashPoints() model.CrashPoints {
	return model.CrashPoints(c.loop.crashPoints.Load())
}

func (c *controls) SetCrashPoints(points model.CrashPoints) { c.loop.crashPoints.Store(uint32(points)) }

// crashesAt reports whether SENTINEL SIMULATE-FAILURE has named the step that an event marks.
func (l *loop) crashesAt(event model.Event) bool {
	points := model.CrashPoints(l.crashPoints.Load())
	return points&model.CrashAfterElection != 0 && event.Name == "+elected-leader" ||
		points&model.CrashAfterPromotion != 0 && event.Name == "+promoted-slave"
}
