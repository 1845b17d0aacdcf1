package probe

import (
	"context"
	"sync"
	"time"
)

// lazyDeadline is context.WithDeadline, with the timer left out until somebody waits for it. A PING
// on an open connection only copies the deadline to its socket.
type lazyDeadline struct {
	context.Context
	at     time.Time
	once   sync.Once
	timed  context.Context
	cancel context.CancelFunc
}

func (d *lazyDeadline) Deadline() (time.Time, bool) { return d.at, true }

func (d *lazyDeadline) Done() <-chan struct{} { return d.armed().Done() }

func (d *lazyDeadline) Err() error {
	if d.Context.Err() == nil && time.Until(d.at) > 0 {
		return nil
	}
	return d.armed().Err()
}

func (d *lazyDeadline) Value(key any) any { return d.armed().Value(key) }

func (d *lazyDeadline) armed() context.Context {
	d.once.Do(func() { d.timed, d.cancel = context.WithDeadline(d.Context, d.at) })
	return d.timed
}

func (d *lazyDeadline) release() {
	d.once.Do(func() { d.timed, d.cancel = d.Context, func() {} })
	d.cancel()
}
