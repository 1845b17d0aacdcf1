package decide

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// keepRetired is long enough to notice a mistake, and short enough that a name which is used again starts afresh.
const keepRetired = 24 * time.Hour

// retiredGroup is the history of a group or a cluster that has left the config file. It is saved with the others.
type retiredGroup struct {
	state model.GroupState
	until model.Time
}

// Busy reports whether this supervisor has a part in a failover of a group, or of any shard of a cluster.
func (s *Supervisor) Busy(name string) bool {
	groups := []*group{s.byName[name]}
	if c := s.cluster(name); c != nil {
		groups = c.shards()
	}
	return slices.ContainsFunc(groups, func(g *group) bool {
		return g != nil && (g.next != nil || g.election.Activity() != model.Idle || g.promoter.Switching() || g.promoter.Repointing())
	})
}

// history returns what would be saved of a group or a cluster.
func (s *Supervisor) history(name string) (state model.GroupState, found bool) {
	if c := s.cluster(name); c != nil {
		return c.state(), true
	}
	if g := s.byName[name]; g != nil && g.cluster == nil {
		return g.state(), true
	}
	return state, false
}

// Continues reports whether a monitor line describes the group or cluster that has its name now, by Restore's rule.
func (s *Supervisor) Continues(settings model.Settings) bool {
	state, found := s.history(settings.Name)
	switch seed := settings.Primary; {
	case !found || (state.Cluster != nil) != (settings.Cluster != ""):
		return false
	case state.Cluster != nil:
		return state.Configured == seed || slices.ContainsFunc(state.Cluster.Nodes, func(node model.KnownClusterNode) bool { return node.Addr == seed })
	default:
		return state.Configured == seed || hasNode(state, seed)
	}
}

// Retire is Remove, but keeps the history for Enlist or a restart to find.
func (s *Supervisor) Retire(now model.Time, name string) {
	if state, found := s.history(name); found {
		s.Remove(now, name)
		s.retired = append(s.retired, retiredGroup{state: state, until: now.Add(keepRetired)})
	}
}

// Enlist adds groups and clusters whose names are free, as a restart would. file has an entry for each, and may have others.
func (s *Supervisor) Enlist(now model.Time, added []model.Settings, file model.State) {
	s.wake(now)
	restored := Restore(file, model.State{ID: s.self.ID, CurrentEpoch: s.epochs.Current(), Groups: s.retiredStates(now)}, "")
	s.epochs.Follow(s.step(now), restored.CurrentEpoch)
	for _, settings := range added {
		state := restored.Groups[slices.IndexFunc(restored.Groups, func(g model.GroupState) bool { return g.Name == settings.Name })]
		if s.dropRetired(settings.Name); settings.Cluster != "" {
			s.addCluster(now, settings, *state.Cluster)
		} else {
			s.mark(s.add(now, settings, state))
		}
		s.storage.journal.Change()
	}
}

func (s *Supervisor) dropRetired(name string) {
	s.retired = slices.DeleteFunc(s.retired, func(r retiredGroup) bool { return r.state.Name == name })
}

func (s *Supervisor) retiredStates(now model.Time) (states []model.GroupState) {
	s.retired = slices.DeleteFunc(s.retired, func(r retiredGroup) bool { return r.until <= now })
	for _, r := range s.retired {
		states = append(states, r.state)
	}
	return states
}
