package clusteradmin

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
)

const (
	// DefaultPatience outlasts a failover at the default cluster-node-timeout.
	DefaultPatience       = time.Minute
	defaultRequestTimeout = 3 * time.Second
	firstPause, lastPause = 10 * time.Millisecond, 250 * time.Millisecond
	// quietWait is how long a wait goes on before the user is told why.
	quietWait = 3 * time.Second
)

// Options say how to reach a cluster. Only Seed is needed, and Create does without.
type Options struct {
	// Seed is any node. It is needed only until the first survey has found the others.
	Seed model.Addr
	// Login and TLS are for every node.
	Login model.Credentials
	TLS   *tls.Config
	// Patience bounds the time without progress, and RequestTimeout one request.
	Patience, RequestTimeout time.Duration
	Progress                 Progress
}

// Progress hears of the work as it goes.
type Progress interface {
	// Note is a line for the user.
	Note(text string)
	// Moved says how many of a job's slots have arrived. Each job starts at 0.
	Moved(slots, total int)
}

type silent struct{}

func (silent) Note(string)    {}
func (silent) Moved(int, int) {}

// Admin inspects and changes one cluster.
type Admin struct {
	options Options
	links   *links
	// known holds where each member was last found.
	known map[nodetable.ID]model.Addr
	// changed is set once an order may have reached a node.
	changed    bool
	progressAt time.Time
	// stalls counts the transfers in a row that have failed.
	stalls int
}

// New returns an Admin, which must be closed.
func New(options Options) *Admin {
	options.Patience = cmp.Or(options.Patience, DefaultPatience)
	options.RequestTimeout = cmp.Or(options.RequestTimeout, defaultRequestTimeout)
	if options.Progress == nil {
		options.Progress = silent{}
	}
	return &Admin{options: options, links: newLinks(options)}
}

// Close closes its connections.
func (a *Admin) Close() { a.links.close() }

func (a *Admin) note(format string, args ...any) {
	a.options.Progress.Note(operator.Escape(fmt.Sprintf(format, args...)))
}

func refusal(format string, args ...any) error { return plan.Conflict(fmt.Sprintf(format, args...)) }

// errAgain asks retry for another round at once, as the last one did what it set out to.
var errAgain = errors.New("the last step has yet to show")

// retry runs attempt until it succeeds, meets a conflict, or has made no progress for too long.
func (a *Admin) retry(ctx context.Context, attempt func() error) error {
	a.progressAt = time.Now()
	toldAt := a.progressAt
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		began := time.Now()
		err := attempt()
		if a.progressAt.After(began) {
			pause, toldAt = firstPause, a.progressAt
		}
		_, lasting := errors.AsType[plan.Conflict](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case lasting:
			return err
		case time.Since(a.progressAt) > a.options.Patience:
			return fmt.Errorf("no progress for %v: %w", a.options.Patience, err)
		case errors.Is(err, errAgain) && pause == firstPause:
			continue
		case time.Since(toldAt) > quietWait:
			toldAt = time.Now()
			a.note("Waiting: %v", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// reconcile is retry with a fresh survey for each attempt.
func (a *Admin) reconcile(ctx context.Context, attempt func(*plan.Survey) error) error {
	return a.retry(ctx, func() error {
		survey, err := a.survey(ctx)
		if err != nil {
			return err
		}
		return attempt(survey)
	})
}

// run frames a public method: it reaches the cluster, does the work, and gives a failure its exit status.
func (a *Admin) run(ctx context.Context, work func(first *plan.Survey) error) error {
	a.changed = false
	survey, err := a.survey(ctx)
	if err != nil {
		return operator.Unasked(err)
	}
	return a.outcome(work(survey))
}

func (a *Admin) outcome(err error) error {
	switch {
	case err == nil:
		return nil
	case a.changed:
		return operator.Unfinished(fmt.Errorf("%w; run the same command again to go on", err))
	}
	return operator.Refused(err)
}
