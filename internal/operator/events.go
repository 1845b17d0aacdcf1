package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

const (
	timeLayout = "2006-01-02 15:04:05.000"
	redialWait = 250 * time.Millisecond
)

// fetch reads a supervisor's reply in JSON.
func fetch[T any](ctx context.Context, c Client, addr model.Addr, words ...any) (document T, _ error) {
	text, err := c.supervisor(addr.String()).ask(ctx, append([]any{"SENTINEL"}, words...)...)
	if err != nil {
		return document, c.explain(err)
	}
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return document, fmt.Errorf("its reply is malformed: %w", err)
	}
	return document, nil
}

// Snapshot reads what one supervisor believes.
func (c Client) Snapshot(ctx context.Context, addr model.Addr) (snapshot.Supervisor, error) {
	return fetch[snapshot.Supervisor](ctx, c, addr, "PICKET-STATUS")
}

func noneAnswered(silent []string) error {
	return fail(exitError, "no supervisor answered (name one with --supervisor): %s", strings.Join(silent, "; "))
}

// Event prints as one line.
type Event struct{ journal.Event }

func (e Event) String() string {
	text := strings.TrimSpace(e.Name + " " + e.Payload)
	if e.Reason != "" {
		text += " (" + e.Reason + ")"
	}
	return line("%s %s", e.Time.Local().Format(timeLayout), text)
}

// EventQuery says which events are wanted.
type EventQuery struct {
	journal.Filter
	// Last is how many of the earlier events to show.
	Last   int
	Follow bool
}

// Events shows the events of the first supervisor that answers. It follows that one through a restart, if it is back within Timeout.
func (c Client) Events(ctx context.Context, query EventQuery, show func(Event) error) error {
	var silent []string
	for _, addr := range c.Supervisors {
		earlier, err := c.keptEvents(ctx, addr, query.Filter)
		if err != nil {
			silent = append(silent, addr.String()+": "+err.Error())
			continue
		}
		if err := showAll(earlier.Events[max(len(earlier.Events)-query.Last, 0):], query.Filter, show); err != nil || !query.Follow {
			return err
		}
		return c.follow(ctx, addr, earlier.Next, query.Filter, show)
	}
	return noneAnswered(silent)
}

func showAll(events []journal.Event, filter journal.Filter, show func(Event) error) (err error) {
	for _, event := range events {
		if err == nil && filter.Takes(event) {
			err = show(Event{event})
		}
	}
	return err
}

func (c Client) keptEvents(ctx context.Context, addr model.Addr, filter journal.Filter) (kept journal.Batch, _ error) {
	const maxBatches = 64 // Far more than a journal holds.
	for range maxBatches {
		batch, err := fetch[journal.Batch](ctx, c, addr, "PICKET-EVENTS", kept.Next.String())
		if err != nil {
			return kept, err
		}
		isLast := len(batch.Events) < journal.MaxBatch
		kept.Next, kept.Events = batch.Next, append(kept.Events, slices.DeleteFunc(batch.Events, func(e journal.Event) bool { return !filter.Takes(e) })...)
		if isLast {
			break
		}
	}
	return kept, nil
}

func (c Client) follow(ctx context.Context, addr model.Addr, after journal.ID, filter journal.Filter, show func(Event) error) error {
	for heard := time.Now(); !errors.Is(ctx.Err(), context.Canceled); {
		switch batch, err := fetch[journal.Batch](ctx, c, addr, "PICKET-EVENTS", after.String(), "WAIT"); {
		case err == nil:
			if err := showAll(batch.Events, filter, show); err != nil {
				return err
			}
			after, heard = batch.Next, time.Now()
		case time.Since(heard) > c.Timeout:
			return fail(exitError, "%v has not answered for %v: %v", addr, c.Timeout, err)
		default:
			select {
			case <-time.After(redialWait):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// History is the failovers that the supervisors remember, the oldest first.
type History struct {
	Failovers []journal.Failover `json:"failovers"`
	Asked     []Asked            `json:"asked"`
	// Steps has the text show each failover's events.
	Steps bool `json:"-"`
}

// History takes each failover from the supervisor that saw the most of it.
func (c Client) History(ctx context.Context, filter journal.Filter) (History, error) {
	var accounts [][]journal.Failover
	var asked []Asked
	var silent []string
	for _, addr := range c.Supervisors {
		failovers, err := fetch[[]journal.Failover](ctx, c, addr, "PICKET-HISTORY")
		if asked = append(asked, Asked{Addr: addr.String()}); err != nil {
			asked[len(asked)-1].Error, silent = err.Error(), append(silent, addr.String()+": "+err.Error())
		}
		accounts = append(accounts, slices.DeleteFunc(failovers, func(f journal.Failover) bool { return !filter.TakesGroup(f.Group) }))
	}
	if len(silent) == len(asked) {
		return History{}, noneAnswered(silent)
	}
	return History{Failovers: journal.Merge(accounts), Asked: asked}, nil
}

func (h History) String() string {
	var text strings.Builder
	if len(h.Failovers) == 0 {
		text.WriteString("No failover is on record.\n")
	}
	for _, f := range h.Failovers {
		text.WriteString(line("%s %s: %s", f.Started.Local().Format(timeLayout), f.Group, summarize(f)))
		for i, step := range f.Steps {
			if h.Steps || step.Reason != "" && (i == 0 || i == len(f.Steps)-1) {
				after := float64(step.Time.Sub(f.Started).Microseconds()) / 1000
				text.WriteString(line("  %9.1f ms  %s", after, strings.Join(strings.Fields(step.Name+" "+step.Addr+" "+step.Reason), " ")))
			}
		}
	}
	for _, a := range h.Asked {
		if a.Error != "" {
			text.WriteString(line("%s did not answer: %s", a.Addr, a.Error))
		}
	}
	return text.String()
}

func summarize(f journal.Failover) string {
	switch f.Outcome {
	case journal.Switched:
		return fmt.Sprintf("%s replaced %s in %.1f ms, in epoch %v", f.To, f.From, f.MS, f.Epoch)
	case journal.Kept:
		return fmt.Sprintf("%s stayed the primary, after %.1f ms", f.From, f.MS)
	case journal.Aborted:
		return "the switchover from " + f.From + " was given up"
	case journal.Running:
		return f.From + " has no successor yet"
	default:
		return "the end of the failover from " + f.From + " was not seen"
	}
}
