// Package sleep holds the wait between two tries of a retry or a poll.
package sleep

import (
	"context"
	"time"
)

// For sleeps until d has passed or ctx ends, and reports whether ctx is still alive.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
