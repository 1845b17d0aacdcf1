package api

import (
	"context"
	"sync"
	"time"

	"github.com/picket-ha/picket/internal/session"
)

// pause is what CLIENT PAUSE has asked for. It holds commands, and never supervision or events.
type pause struct {
	mu sync.Mutex
	// until is zero if there is none.
	until time.Time
	// all is unset if it holds only PUBLISH, which Redis counts as a write.
	all    bool
	lifted chan struct{}
}

// extend never shortens or loosens a pause.
func (p *pause) extend(length time.Duration, all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := time.Until(p.until)
	if left <= 0 {
		p.all, p.lifted = false, make(chan struct{})
	}
	p.until, p.all = time.Now().Add(max(left, length)), p.all || all
}

func (p *pause) lift() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.until.IsZero() {
		p.until = time.Time{}
		close(p.lifted)
	}
}

func (p *pause) left(entry *command) (time.Duration, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.until.IsZero() || !p.all && entry.traits&publishes == 0 {
		return 0, nil
	}
	return time.Until(p.until), p.lifted
}

func (c *client) sitOutPause(ctx context.Context, entry *command, args [][]byte) error {
	for ctx.Err() == nil {
		left, lifted := c.server.pause.left(entry)
		if left <= 0 {
			return nil
		}
		c.post()
		c.edit(func(p *profile) { p.paused = true })
		select {
		case <-time.After(left):
		case <-lifted:
		case <-ctx.Done():
		}
		c.edit(func(p *profile) { p.paused = false })
		// The user's rights may have shrunk meanwhile.
		if err := c.authorize(entry, args); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *client) pauseClients(context.Context, [][]byte) error {
	length, writesOnly, err := session.ParsePause(c.words)
	if err == nil {
		c.server.pause.extend(length, !writesOnly)
	}
	return c.acknowledge(err)
}

func (c *client) unpauseClients(context.Context, [][]byte) error {
	c.server.pause.lift()
	return c.acknowledge(nil)
}
