package script

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
)

const (
	maxTries   = 10
	maxRunning = 16
	// maxCalls counts those that are running too.
	maxCalls = 256
)

// Limits are the times that SENTINEL DEBUG can change.
type Limits struct {
	Runtime time.Duration
	// RetryDelay follows the first failure, and doubles with each later one.
	RetryDelay time.Duration
}

// DefaultLimits returns Sentinel's values.
func DefaultLimits() Limits { return Limits{Runtime: time.Minute, RetryDelay: 30 * time.Second} }

// Options configure a Runner.
type Options struct {
	// Dir is the scripts' working directory.
	Dir string
	// Report takes -script-error and -script-timeout, from any goroutine.
	Report func(model.Event)
	Logger *zap.Logger
}

// Runner holds the calls that have neither succeeded nor been given up.
type Runner struct {
	options Options
	changed chan struct{}

	mu      sync.Mutex
	limits  Limits
	calls   []*call
	running int
}

type call struct {
	argv  []string
	tries int
	// dueAt is when it may start. startedAt is zero while it waits.
	dueAt, startedAt time.Time
	pid              int
	// kill ends its run, and is nil while it waits or once it has been used.
	kill context.CancelCauseFunc
}

func (c *call) waiting() bool { return c.startedAt.IsZero() }

// New returns a Runner. Calls wait until Run.
func New(options Options) *Runner {
	return &Runner{options: options, changed: make(chan struct{}, 1), limits: DefaultLimits()}
}

// SetLimits applies to scripts that are running, and to delays that have not begun.
func (r *Runner) SetLimits(limits Limits) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limits = limits
	r.wake()
}

// Pending lists the calls, oldest first.
func (r *Runner) Pending() []model.ScriptRun {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := make([]model.ScriptRun, len(r.calls))
	for i, c := range r.calls {
		runs[i] = model.ScriptRun{Argv: c.argv, PID: c.pid, Tries: c.tries}
		if c.pid == 0 {
			runs[i].Delay = max(0, time.Until(c.dueAt))
		} else {
			runs[i].Elapsed = time.Since(c.startedAt)
		}
	}
	return runs
}

func (r *Runner) enqueue(argv ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls = append(r.calls, &call{argv: argv, dueAt: time.Now()}); len(r.calls) > maxCalls {
		oldest := slices.IndexFunc(r.calls, (*call).waiting)
		r.options.Logger.Warn("too many script calls are waiting, so the oldest is dropped", zap.Strings("argv", r.calls[oldest].argv))
		r.calls = slices.Delete(r.calls, oldest, oldest+1)
	}
	r.wake()
}

func (r *Runner) wake() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Run runs calls until ctx ends, and then kills the scripts that are under way.
func (r *Runner) Run(ctx context.Context) {
	var runs sync.WaitGroup
	defer runs.Wait()
	for ctx.Err() == nil {
		c, wait := r.next()
		if c != nil {
			runs.Go(r.launch(ctx, c))
			continue
		}
		select {
		case <-ctx.Done():
		case <-r.changed:
		case <-time.After(wait):
		}
	}
}

// next kills the runs that are over time. It claims the first call that may start, or says how long to wait.
func (r *Runner) next() (claimed *call, wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, wait := time.Now(), math.MaxInt64
	for _, c := range r.calls {
		switch age := now.Sub(c.startedAt); {
		case c.kill != nil && age >= r.limits.Runtime:
			c.kill(errOverTime)
			c.kill = nil
		case c.kill != nil:
			wait = min(wait, r.limits.Runtime-age)
		case !c.waiting() || claimed != nil || r.running == maxRunning:
		case c.dueAt.After(now):
			wait = min(wait, c.dueAt.Sub(now))
		default:
			claimed, c.startedAt = c, now
			c.tries++
			r.running++
		}
	}
	return claimed, wait
}

// finish schedules the next try of a call, or drops it. It reports whether there will be one.
func (r *Runner) finish(c *call, retry bool) (again bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.wake()
	r.running--
	if !retry || c.tries == maxTries {
		r.calls = slices.DeleteFunc(r.calls, func(other *call) bool { return other == c })
		return false
	}
	delay := min(r.limits.RetryDelay, math.MaxInt64>>maxTries) << (c.tries - 1)
	c.dueAt, c.startedAt, c.pid, c.kill = time.Now().Add(delay), time.Time{}, 0, nil
	return true
}
