package operator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
)

const (
	timeLayout = "2006-01-02 15:04:05.000"
	redialWait = 250 * time.Millisecond
)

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
