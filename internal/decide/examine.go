package decide

import "github.com/picket-ha/picket/internal/model"

// Examine has a group's nodes inspected and their permissions checked now.
func (s *Supervisor) Examine(now model.Time, name string) {
	if g := s.stir(now, name); g != nil {
		g.monitor.Revet()
	}
}

// SaveFailure is the warning about the state file, or empty if the last save worked.
func (s *Supervisor) SaveFailure() string { return s.storage.warning }
