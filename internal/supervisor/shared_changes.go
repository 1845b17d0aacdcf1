package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/fleet"
	"github.com/picket-ha/picket/internal/model"
)

const errNoSuchGroup = model.Rejection("ERR No such master with that name")

var (
	errTooLarge    = fmt.Errorf("the shared changes would take more than %d MiB; remove a group first", fleet.MaxSize>>20)
	errImplausible = errors.New("another supervisor's changes are dated more than a century ahead")
	errNothingNew  = errors.New("the update changes nothing")
)

func (s *sharing) Add(ctx context.Context, group, host, port string, words []string) (model.Stamp, error) {
	primary, err := model.ParseAddr(host, port)
	if err != nil {
		return model.Stamp{}, err
	}
	// Only this supervisor can tell the operator of a misspelt name. The others look it up in the background.
	if s.loop.config.Load().ResolveNames {
		if _, err := s.lookUpNow(ctx, primary); err != nil {
			return model.Stamp{}, err
		}
	}
	return s.say(ctx, fleet.Command{Group: group, Primary: primary}, words)
}

func (s *sharing) Set(ctx context.Context, group string, words []string) (model.Stamp, error) {
	return s.say(ctx, fleet.Command{Group: group}, words)
}

func (s *sharing) Remove(ctx context.Context, group string) (model.Stamp, error) {
	return s.say(ctx, fleet.Command{Group: group, Remove: true}, nil)
}

// say takes an operator's command, unless this supervisor itself could not follow all of it.
func (s *sharing) say(ctx context.Context, command fleet.Command, words []string) (stamp model.Stamp, err error) {
	if command.Options, err = s.loop.config.Load().SharedOptions(command.Group, words); err != nil {
		return stamp, err
	}
	err = s.revise(ctx, revision{strict: true, next: func(held fleet.Set, running fleet.Lookup) (fleet.Set, error) {
		exists, adds := running(command.Group).Primary != model.Addr{}, command.Primary != model.Addr{}
		switch err := s.refuseShard(command.Group); {
		case err != nil:
			return held, err
		case adds && exists && !held.Removed(command.Group):
			return held, model.Rejection("ERR Duplicate master name.")
		case !adds && !exists && (!command.Remove || !held.Added(command.Group)):
			return held, errNoSuchGroup
		}
		if held, stamp = held.Say(time.Now().UnixMilli(), s.author, command); held.Size() > fleet.MaxSize && !command.Remove {
			return held, errTooLarge
		}
		return held, nil
	}})
	return stamp, err
}

// take merges another supervisor's update. After an error it will be sent again.
func (s *sharing) take(ctx context.Context, update fleet.Update) error {
	if !update.Plausible(time.Now().UnixMilli()) {
		return errImplausible
	}
	err := s.revise(ctx, revision{primaries: update.Primaries, next: func(held fleet.Set, _ fleet.Lookup) (fleet.Set, error) {
		merged := held.Merge(update)
		switch {
		case slices.Equal(merged.Seen, held.Seen) && slices.Equal(merged.Changes, held.Changes):
			return held, errNothingNew
		case merged.Size() > fleet.MaxMergedSize:
			return held, errTooLarge
		}
		return merged, nil
	}})
	if errors.Is(err, errNothingNew) {
		return nil
	}
	return err
}

type revision struct {
	next      func(held fleet.Set, running fleet.Lookup) (fleet.Set, error)
	primaries map[string]model.Addr
	// strict refuses the whole revision for any part that cannot be followed.
	strict bool
}

// revise saves a new set in one write with the run-time changes that follow from it, so a crash cannot part them.
func (s *sharing) revise(ctx context.Context, r revision) error {
	var before, after *heldSet
	stage := func(wanted bool) {
		if wanted {
			s.loop.core.Share(after.Shared)
		} else {
			s.loop.core.Share(before.Shared)
		}
	}
	return s.stagedChange(ctx, stage, func(current config.Supervisor) (config.Supervisor, func(model.Time) error, error) {
		running := s.running()
		before = s.held.Load()
		set, err := r.next(before.Set, running)
		if err != nil {
			return current, nil, err
		}
		after = hold(set)
		if err := s.obstacle(after); err != nil {
			return current, nil, err
		}
		actions, problems, err := s.vet(fleet.Plan(before.Set, set, r.primaries, running))
		if err != nil {
			return current, nil, err
		}
		next, outcomes := current.Follow(actions)
		for _, outcome := range outcomes {
			if outcome.Refusal != nil {
				problems[outcome.Name] = plainly(outcome.Refusal)
			}
		}
		touched := fleet.Differing(before.Set, set)
		for _, group := range touched {
			if r.strict && problems[group] != "" {
				return current, nil, errors.New(problems[group])
			}
		}
		return next, func(now model.Time) error {
			for _, outcome := range outcomes {
				s.loop.enact(now, outcome)
			}
			// A receipt must not be ahead of the snapshots.
			s.loop.afterFlush = append(s.loop.afterFlush, func() { s.publish(after, touched, problems) })
			return nil
		}, nil
	})
}

// vet leaves out the actions that this supervisor's own state forbids, or puts them all off with an error.
func (s *sharing) vet(planned []fleet.Action) (actions []fleet.Action, problems map[string]string, err error) {
	problems = map[string]string{}
	for _, action := range planned {
		switch shard := s.refuseShard(action.Group); {
		case shard != nil:
			problems[action.Group] = plainly(shard)
		case action.Conflict != model.Addr{}:
			problems[action.Group] = "it was added at " + action.Conflict.String() +
				", but this supervisor keeps another group of that name; remove the group, and add it again"
		case action.Stop && s.switching(action.Group):
			return nil, nil, errSwitching
		default:
			actions = append(actions, action)
		}
	}
	return actions, problems, nil
}

func (l *loop) enact(now model.Time, outcome config.Outcome) {
	if outcome.Stopped {
		if l.core.Remove(now, outcome.Name); !outcome.Started {
			// The board names the script that is to hear of -monitor.
			l.afterFlush = append(l.afterFlush, func() { l.forget(outcome.Name) })
		}
	}
	switch {
	case outcome.Started:
		l.add(outcome.Name)
		l.setAccess(outcome.Group)
		l.core.Monitor(now, outcome.Group.Settings)
	case len(outcome.Changes) > 0:
		l.setAccess(outcome.Group)
		l.core.Configure(now, outcome.Group.Settings, outcome.Changes)
	}
}

func (s *sharing) publish(set *heldSet, touched []string, problems map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, group := range touched {
		if delete(s.problems, group); problems[group] != "" {
			s.problems[group] = problems[group]
			s.loop.logger.Warn("cannot follow a shared change", zap.String("group", group), zap.String("reason", problems[group]))
		}
	}
	s.held.Store(set)
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// running reads the snapshots, in which a cluster has no entry of its own.
func (s *sharing) running() fleet.Lookup {
	clusters := map[string]model.Addr{}
	for _, group := range s.loop.config.Load().Groups {
		if group.Cluster != "" {
			clusters[group.Name] = group.Primary
		}
	}
	return func(name string) fleet.Running {
		status, _ := s.loop.Group(name)
		if status == nil {
			seed, found := clusters[name]
			return fleet.Running{Primary: seed, Rooted: found}
		}
		group := fleet.Running{
			Primary: status.View.Primary, Rooted: status.View.ConfigEpoch > 0,
			Nodes: []model.Addr{status.Settings.Primary, status.Primary.Addr, status.View.Primary},
		}
		if locate := s.loop.resolver.locate; locate(status.Settings.Primary) == locate(group.Primary) {
			group.Primary = status.Settings.Primary // A host name stays a name, as it may move.
		}
		for _, replica := range status.Replicas {
			group.Nodes = append(group.Nodes, replica.Addr)
		}
		return group
	}
}

// plainly makes one line of an error, without the code that a reply would start with.
func plainly(err error) string {
	return strings.ReplaceAll(strings.TrimPrefix(err.Error(), "ERR "), "\n", "; ")
}
