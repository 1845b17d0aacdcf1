package courier

import (
	"context"
	"crypto/tls"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	maxIdleLinks = 64
	idleLimit    = 10 * time.Second
)

// Target is where commands run.
type Target struct {
	// Addr is host:port.
	Addr string
	// Login, unless nil, is sent before each pipeline. Its User may be empty.
	Login *model.Credentials
	DB    int64
	// TLS, unless nil, secures a new connection.
	TLS *tls.Config
}

// Command is a name and its arguments.
type Command = [][]byte

// Stage is what an exchange was doing when it failed.
type Stage string

// The stages.
const (
	Connecting Stage = "connecting"
	Writing    Stage = "writing"
	Reading    Stage = "reading"
)

// LinkError is a failure of the connection, a timeout, or a reply that makes no sense.
type LinkError struct {
	Stage Stage
	Cause error
}

func (e *LinkError) Error() string { return string(e.Stage) + ": " + e.Cause.Error() }

// Unwrap returns the cause.
func (e *LinkError) Unwrap() error { return e.Cause }

// Refusal is a server's error reply to the login or to the choice of database. No command has run.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Pool keeps idle connections. Its zero value is ready, and it is safe for concurrent use.
type Pool struct {
	mu sync.Mutex
	// idle has the longest idle first.
	idle   []*link
	closed bool
}

// Exchange sends the commands and returns their replies. timeout bounds each
// silence, not the whole. The error is a Refusal or a *LinkError, and comes with
// the replies that arrived before it.
func (p *Pool) Exchange(ctx context.Context, target Target, timeout time.Duration, commands []Command) ([]Reply, error) {
	if l := p.take(target.identity()); l != nil {
		replies, err := p.use(ctx, l, target, timeout, commands)
		var broken *LinkError
		if !errors.As(err, &broken) || len(replies) > 0 || errors.Is(err, os.ErrDeadlineExceeded) || ctx.Err() != nil {
			return replies, err
		}
	}
	l, err := dial(ctx, target, timeout)
	if err != nil {
		return nil, &LinkError{Connecting, err}
	}
	return p.use(ctx, l, target, timeout, commands)
}

func (p *Pool) use(ctx context.Context, l *link, target Target, timeout time.Duration, commands []Command) (replies []Reply, err error) {
	keepOpen := context.AfterFunc(ctx, l.close)
	l.socket.timeout = timeout
	if err = l.greet(target); err == nil {
		replies, err = l.exchange(commands)
	}
	if keepOpen() && err == nil && l.in.Buffered() == 0 {
		p.keep(l)
	} else {
		l.close()
	}
	return replies, err
}

func (p *Pool) take(wanted identity) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, l := range slices.Backward(p.idle) {
		if l.identity == wanted {
			p.idle = slices.Delete(p.idle, i, i+1)
			return l
		}
	}
	return nil
}

func (p *Pool) keep(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.idleSince = time.Now()
	p.idle = append(p.idle, l)
	p.trim(l.idleSince)
}

// Sweep closes the connections that have been idle for too long.
func (p *Pool) Sweep(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim(now)
}

// Close closes the idle connections, and the others as their exchanges end.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.trim(time.Time{})
}

// Idle counts the connections that are kept.
func (p *Pool) Idle() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle)
}

func (p *Pool) trim(now time.Time) {
	for len(p.idle) > 0 && (p.closed || len(p.idle) > maxIdleLinks || now.Sub(p.idle[0].idleSince) > idleLimit) {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}
