package decide

import (
	"container/heap"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Record has the run-time changes to the configuration saved, and returns the revision that holds them.
func (s *Supervisor) Record(now model.Time, amendments []model.Amendment) model.Revision {
	s.wake(now)
	s.amendments = amendments
	return s.storage.journal.Change()
}

// Share has the shared group definitions saved with the next Record.
func (s *Supervisor) Share(shared model.Shared) { s.shared = shared }

// Fate says what became of a revision.
func (s *Supervisor) Fate(change model.Revision) model.Fate { return s.storage.journal.Fate(change) }

// Monitor adds a group, unless one has its name.
func (s *Supervisor) Monitor(now model.Time, settings model.Settings) {
	if s.stir(now, settings.Name) != nil {
		return
	}
	s.dropRetired(settings.Name)
	// The group may have been here before, with votes that were dropped along with it.
	spent := model.Vote{Epoch: s.epochs.Current()}
	s.mark(s.add(now, settings, model.GroupState{Primary: settings.Primary, Vote: spent}))
	s.storage.journal.Change()
}

// Remove erases a group or a cluster, and its history.
func (s *Supervisor) Remove(now model.Time, name string) {
	if g := s.stir(now, name); g != nil && g.cluster == nil {
		s.drop(now, g)
	}
	if c := s.cluster(name); c != nil {
		for _, g := range c.shards() {
			c.close(now, g)
		}
		c.monitor.Close(c.step(now))
		s.clusters = slices.DeleteFunc(s.clusters, func(other *cluster) bool { return other == c })
		s.storage.journal.Change()
	}
}

func (s *Supervisor) drop(now model.Time, g *group) {
	g.close(g.step(now))
	isGone := func(other *group) bool { return other == g }
	s.groups, s.stirred = slices.DeleteFunc(s.groups, isGone), slices.DeleteFunc(s.stirred, isGone)
	s.storage.groups = slices.DeleteFunc(s.storage.groups, isGone)
	delete(s.byName, g.settings.Name)
	s.unindex(g)
	heap.Remove(&s.due, g.index)
	s.storage.journal.Change()
}

// Configure replaces the settings of a group, or of a cluster's shards. Each of changes is an option and its value, for the +set event.
func (s *Supervisor) Configure(now model.Time, settings model.Settings, changes []string) {
	if c := s.cluster(settings.Name); c != nil {
		c.settings = settings
		for _, g := range c.shards() {
			s.Configure(now, c.settingsOf(g.settings.Name), changes)
		}
	}
	if g := s.stir(now, settings.Name); g != nil {
		step := g.step(now)
		switch {
		case settings.Paused && !g.settings.Paused:
			step.AboutPrimary("+paused", "no failover or repair until it is resumed")
		case g.settings.Paused && !settings.Paused:
			step.AboutPrimary("-paused", "")
		}
		g.settings = settings
		g.monitor.Revet()
		for _, change := range changes {
			step.Say("+set", step.Node(step.Primary)+" "+change, "")
		}
	}
}

// Reset has a group's replicas and peers found afresh, as far as they can be.
func (s *Supervisor) Reset(now model.Time, name string) {
	g := s.stir(now, name)
	if g == nil {
		return
	}
	reason := "the primary is out of reach, so nothing is forgotten"
	if g.monitor.Reset(now) {
		g.voters.Unlist()
		reason = ""
	}
	g.step(now).AboutPrimary("+reset-master", reason)
}

// Forget starts the removal of a voter. If it is accepted, the group's status says how it goes.
func (s *Supervisor) Forget(now model.Time, name string, voter model.SupervisorID) error {
	switch g := s.stir(now, name); {
	case g == nil:
		return errNoGroup
	case voter == s.self.ID:
		return model.Rejection("ERR A supervisor cannot forget itself; stop it, and ask another")
	default:
		return g.voters.Forget(now, voter)
	}
}

// Announce changes what Config says about this supervisor's address and about host names.
func (s *Supervisor) Announce(now model.Time, addr model.Addr, resolveNames, announceNames bool) {
	s.wake(now)
	s.self.Addr, s.names.Welcome, s.names.Announced = addr, resolveNames, announceNames
	for _, g := range s.groups {
		g.voters.Greet("")
		s.mark(g)
	}
}

// Tune replaces the timers, all of which must be positive.
func (s *Supervisor) Tune(now model.Time, timers model.Timers) {
	s.wake(now)
	s.timers = timers
	for _, g := range s.groups {
		s.mark(g)
	}
}

func (s *Supervisor) add(now model.Time, settings model.Settings, saved model.GroupState) *group {
	g := newGroup(now, s, settings, saved)
	s.groups, s.byName[settings.Name] = append(s.groups, g), g
	s.reindex(g)
	heap.Push(&s.due, g)
	return g
}
