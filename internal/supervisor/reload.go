package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/tlsconf"
)

const (
	// A reload waits this long for the failovers that it would touch. Then it changes
	// settings anyway, as a wrong one may be what holds a failover up, but it removes no group.
	failoverWait = 10 * time.Second
	reloadRetry  = 20 * time.Millisecond
)

var errFailingOver = errors.New("a failover is under way")

// reloader applies the config file to a running supervisor. It has no log file to reopen, as that is opened for each write.
type reloader struct {
	*controls
	options      Options
	certificates *tlsconf.Holder
	server       *api.Server
}

func (r reloader) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.options.Reloads:
		}
		r.options.Manager.Reloading()
		pending, err := r.reload(ctx)
		if ctx.Err() != nil {
			return
		}
		r.options.Manager.Reloaded(r.options.Logger, "supervising", pending, err)
	}
}

// reload does all that can fail before it changes anything.
func (r reloader) reload(ctx context.Context) (pending []string, err error) {
	fresh, pending, err := r.loop.config.Load().Reread(ctx)
	if err != nil {
		return nil, err
	}
	certificates, err := tlsconf.Load(fresh.TLS)
	if err != nil {
		return nil, fmt.Errorf("TLS: %w", err)
	}
	for deadline, first := time.Now().Add(failoverWait), true; ; first = false {
		patient := time.Now().Before(deadline)
		err = r.server.ReplaceUsers(func() ([]acl.User, error) { return r.install(ctx, fresh, patient) })
		if !patient || !errors.Is(err, errFailingOver) {
			break
		}
		if first {
			r.options.Logger.Info("the reload is waiting for a failover to end")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(reloadRetry):
		}
	}
	if err == nil {
		r.certificates.Adopt(certificates)
	}
	return pending, err
}

// install takes its turn among the run-time changes. Unlike them it waits for
// no save: a restart would work out the same from the file and the last state.
func (r reloader) install(ctx context.Context, fresh config.Supervisor, patient bool) ([]acl.User, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l, current := r.loop, *r.loop.config.Load()
	next, err := fresh.Succeed(current)
	if err != nil {
		return nil, err
	}
	diff := compare(current, next)
	var added []model.Settings
	if err := l.call(ctx, func(now model.Time) error {
		err := diff.obstacle(l, patient)
		if err == nil {
			added = r.apply(now, diff)
		}
		return err
	}); err != nil {
		return nil, err
	}
	// This is a step of its own, so that a group which starts afresh has first given up its links.
	if err := l.call(ctx, func(now model.Time) error { l.enlist(now, added, next); return nil }); err != nil {
		return nil, err
	}
	for _, warning := range next.Warnings {
		l.logger.Warn(warning)
	}
	return next.Users, nil
}

// difference is worked out beside the loop, as it looks at every setting of every group.
type difference struct {
	next config.Supervisor
	// gone and arrived are by name alone. changed has the +set events of the groups in both that differ.
	gone    []string
	arrived []model.Settings
	changed []groupChange
	// renamed is set if the supervisor's address, its use of host names or its login to its peers differs.
	renamed bool
}

type groupChange struct {
	config.Group
	events []string
}

func compare(current, next config.Supervisor) difference {
	diff := difference{next: next, renamed: current.Announced() != next.Announced() || current.PeerLogin != next.PeerLogin ||
		current.ResolveNames != next.ResolveNames || current.AnnounceNames != next.AnnounceNames}
	left := make(map[string]model.Settings)
	for _, group := range current.Groups {
		left[group.Name] = group.Settings
	}
	for _, group := range next.Groups {
		if old, found := left[group.Name]; !found {
			diff.arrived = append(diff.arrived, group.Settings)
		} else if events := current.ChangesTo(next, group.Name); len(events) > 0 || old != group.Settings {
			diff.changed = append(diff.changed, groupChange{group, events})
		}
		delete(left, group.Name)
	}
	for _, group := range current.Groups {
		if _, found := left[group.Name]; found {
			diff.gone = append(diff.gone, group.Name)
		}
	}
	return diff
}

// membership counts a group whose line now names a stranger as both removed and added. It runs on the loop.
func (d difference) membership(l *loop) (removed []string, added []model.Settings) {
	removed, added = slices.Clone(d.gone), slices.Clone(d.arrived)
	for _, group := range d.changed {
		if !l.core.Continues(group.Settings) {
			removed, added = append(removed, group.Name), append(added, group.Settings)
		}
	}
	return removed, added
}

// obstacle says why the difference cannot be applied now. It runs on the loop.
func (d difference) obstacle(l *loop, patient bool) error {
	touched, added := d.membership(l)
	for _, settings := range added {
		if cluster := l.shards[settings.Name]; cluster != "" {
			return fmt.Errorf("the group %.64q has the name of a shard of %.64q", settings.Name, cluster)
		}
	}
	switch {
	case patient && d.renamed:
		for _, group := range d.next.Groups {
			touched = append(touched, group.Name)
		}
	case patient:
		for _, group := range d.changed {
			touched = append(touched, group.Name)
		}
	}
	if i := slices.IndexFunc(touched, l.core.Busy); i >= 0 {
		return fmt.Errorf("%w in %.64q; reload again once it has ended", errFailingOver, touched[i])
	}
	return nil
}

// apply runs on the loop, and returns the groups that are yet to be added.
func (r reloader) apply(now model.Time, d difference) []model.Settings {
	l, next := r.loop, d.next
	removed, added := d.membership(l)
	l.config.Store(&next)
	l.core.Record(now, next.Amendments)
	r.logLevel.Set(next.LogLevel)
	if d.renamed {
		l.links.SetPeerLogin(next.PeerLogin)
		l.announce(next.Announced())
		l.core.Announce(now, next.Announced(), next.ResolveNames, next.AnnounceNames)
	}
	for _, name := range removed {
		l.core.Retire(now, name)
		// The board names the script that is to hear of -monitor.
		l.afterFlush = append(l.afterFlush, func() { l.forget(name) })
	}
	for _, group := range d.changed {
		l.setAccess(group.Group)
		l.core.Configure(now, group.Settings, group.events)
	}
	return added
}

func (l *loop) enlist(now model.Time, added []model.Settings, cfg config.Supervisor) {
	if len(added) == 0 {
		return
	}
	for _, settings := range added {
		if settings.Cluster == "" {
			l.add(settings.Name)
		}
		l.setAccess(groupOf(cfg, settings.Name))
	}
	l.core.Enlist(now, added, cfg.Seed)
}
