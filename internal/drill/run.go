package drill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/partition"
	"github.com/picket-ha/picket/internal/sleep"
)

// Fault is what happens to the primary.
type Fault string

// The faults.
const (
	// Crash is kill -9. The node stays down.
	Crash Fault = "crash"
	// Freeze is SIGSTOP, and later SIGCONT.
	Freeze Fault = "freeze"
	// Partition cuts off the primary's host, with its supervisor and its client.
	Partition Fault = "partition"
)

// FaultNames lists the faults.
func FaultNames() []string { return []string{string(Crash), string(Freeze), string(Partition)} }

// warmUp has the writes flowing when the fault strikes.
const warmUp = 200 * time.Millisecond

// Run drills each fault on a group of its own, so that none inherits another's damage.
func Run(ctx context.Context, plan Plan, progress io.Writer) (Report, error) {
	if runtime.GOOS != "linux" {
		return Report{}, errors.New("a drill needs Linux")
	}
	report := Report{Setup: plan.Setup}
	for _, fault := range plan.faults {
		_, _ = fmt.Fprintf(progress, "Drilling a %s; the primary counts as down after %v...\n", fault, plan.detection(fault))
		result, err := drillOne(ctx, plan, fault)
		if ctx.Err() != nil {
			return Report{}, errors.New("the drill was interrupted")
		}
		if err != nil {
			return Report{}, operator.Unasked(fmt.Errorf("drilling a %s: %w", fault, err))
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func (s Setup) detection(fault Fault) time.Duration {
	if fault == Crash {
		return time.Duration(s.CrashDownAfterMS) * time.Millisecond
	}
	return time.Duration(s.DownAfterMS) * time.Millisecond
}

// trial is one fault at work.
type trial struct {
	*group
	// victim is the index of the first primary. near runs on its host, and far on the next.
	victim    int
	near, far *writer
	result    Result
}

func drillOne(ctx context.Context, plan Plan, fault Fault) (_ Result, err error) {
	g, err := newGroup(plan)
	defer func() { err = errors.Join(err, g.close()) }()
	if err != nil {
		return Result{}, err
	}
	t := trial{group: g, result: Result{Fault: fault}}
	if t.victim, err = g.start(ctx); err != nil {
		return Result{}, fmt.Errorf("the group did not start: %w", err)
	}
	t.near, t.far = g.newWriter("near", t.victim), g.newWriter("far", (t.victim+1)%len(g.nodes))
	writing, stop := context.WithCancel(ctx)
	var writers sync.WaitGroup
	writers.Go(func() { t.near.run(writing) })
	writers.Go(func() { t.far.run(writing) })
	primary, err := t.play(ctx)
	stop()
	writers.Wait()
	if err == nil {
		err = t.count(ctx, primary)
	}
	return t.result, err
}

// play returns the primary that the group settled on, or nil.
func (t *trial) play(ctx context.Context) (*child, error) {
	switch primary, err := t.awaitCalm(ctx, time.Now().Add(warmUp)); {
	case err != nil:
		return nil, fmt.Errorf("before any fault: %w", err)
	case primary != t.nodes[t.victim]:
		return nil, errors.New("the primary was replaced before any fault: down-after-milliseconds is too short for this machine")
	}
	t.far.watchGaps()
	began, victim := time.Now(), t.nodes[t.victim]
	mend := t.strike(victim)
	err := t.await(ctx, t.plan.detection(t.result.Fault)+t.plan.patience, func() error {
		if _, by := t.far.lastAck(); by == victim.addr() {
			return errors.New("no other node had taken a write")
		}
		return nil
	})
	if t.result.FailedOver = err == nil; err == nil {
		sleep.For(ctx, t.plan.hold)
	} else if err := t.excuse(ctx, err); err != nil {
		return nil, err
	}
	mend()
	if t.result.FaultMS = time.Since(began).Milliseconds(); !t.result.FailedOver && !victim.running() {
		return nil, nil
	}
	primary, err := t.awaitCalm(ctx, time.Now())
	if err != nil {
		return nil, t.excuse(ctx, err)
	}
	return primary, nil
}

// excuse makes a result of a wait that ran out. Any other error ends the drill.
func (t *trial) excuse(ctx context.Context, err error) error {
	if _, ranOut := errors.AsType[overdue](err); !ranOut {
		return err
	}
	if t.result.Problem == "" {
		t.result.Problem = err.Error()
		if view, _ := t.view(ctx, t.supervisors[(t.victim+1)%len(t.supervisors)]); view.Problem != "" {
			for _, words := range append([]string{view.Problem}, view.Warnings...) {
				t.result.Problem += "; " + words
			}
		}
	}
	return nil
}

func (t *trial) strike(victim *child) (mend func()) {
	switch t.result.Fault {
	case Crash:
		victim.kill()
		victim.endpoint.Refuse()
		return func() {}
	case Freeze:
		victim.signal(syscall.SIGSTOP)
		return func() { victim.signal(syscall.SIGCONT) }
	default:
		var host, rest []*partition.Endpoint
		for _, c := range t.children() {
			if c == victim || slices.Index(t.supervisors, c) == t.victim {
				host = append(host, c.endpoint)
			} else {
				rest = append(rest, c.endpoint)
			}
		}
		t.network.Cut(host, rest)
		return t.network.Heal
	}
}

// awaitCalm waits until the group has one primary, which has acknowledged a write of each writer after a moment.
func (t *trial) awaitCalm(ctx context.Context, after time.Time) (primary *child, err error) {
	err = t.await(ctx, settlePatience, func() error {
		i, _, err := t.settled(ctx)
		if err != nil {
			return err
		}
		primary = t.nodes[i]
		for _, w := range []*writer{t.near, t.far} {
			if at, by := w.lastAck(); !at.After(after) || by != primary.addr() {
				return errors.New("the primary had acknowledged no write of a client")
			}
		}
		return nil
	})
	return primary, err
}

// count runs once the writers have stopped. With no primary there is nothing to read the writes back from.
func (t *trial) count(ctx context.Context, primary *child) error {
	t.result.Acknowledged = t.near.record.acknowledgedCount() + t.far.record.acknowledgedCount()
	t.result.OutageMS = t.far.record.longestGap.Milliseconds()
	if primary == nil {
		t.result.OutageMS = max(t.result.OutageMS, time.Since(t.far.record.lastAt).Milliseconds())
		return nil
	}
	lost := 0
	for _, w := range []*writer{t.near, t.far} {
		stored, err := t.ask(ctx, primary, "GET", w.key)
		if err != nil && !errors.Is(err, redis.Nil) {
			return fmt.Errorf("reading the writes back from %s: %w", primary.name, err)
		}
		lost += w.record.missingFrom(stored)
	}
	t.result.Lost = &lost
	return nil
}
