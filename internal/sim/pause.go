package sim

import (
	"fmt"
	"io"
	"time"

	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/model"
)

// PauseStorm is a Storm in which an operator also pauses and resumes, and the word reaches each supervisor in its own time.
func PauseStorm(seed uint64, trace io.Writer) *World { return storm(seed, trace, true, 0) }

func (w *World) pauseSome() {
	paused := w.chance(0.6)
	for _, s := range w.supervisors {
		if w.chance(0.8) {
			w.after(w.upTo(w.layout.DownAfter), func() { s.pause(paused) })
		}
	}
}

// pause is kept across a restart, as the driver saves it first. A stalled supervisor does not hear of it.
func (s *supervisor) pause(paused bool) {
	if s.frozen {
		return
	}
	s.world.logf("%s has paused set to %v", hostName(s.host), paused)
	if s.paused = paused; !s.running {
		return
	}
	for _, settings := range s.settings {
		settings.Paused = paused
		s.core.Configure(s.world.now, settings, nil)
	}
	s.flush()
}

// checkPause runs before the supervisor's statuses are replaced, so they tell what it was doing until now.
func (w *World) checkPause(s *supervisor, out decide.Output) {
	if !s.paused {
		return
	}
	for _, event := range out.Events {
		if event.Name == "+vote-for-leader" || event.Name == "+elected-leader" {
			w.fail(fmt.Errorf("%s published %s while paused", hostName(s.host), event.Name))
		}
	}
	for _, request := range out.ToNodes {
		switch request.Op {
		case model.Ping, model.Inspect, model.Redial, model.Vet, model.Announce, model.Survey, model.Consult:
			continue
		default:
		}
		status := s.statuses[request.Node.Group]
		if status == nil || status.View.Activity != model.Promoting && status.View.Activity != model.Repointing {
			w.fail(fmt.Errorf("%s changed %v while paused", hostName(s.host), request.Node.Addr))
		}
	}
}

// resumeAll waits out the pauses that are on their way, and the stalls.
func (w *World) resumeAll() {
	w.Run(maxStall + 2*time.Second)
	for _, s := range w.supervisors {
		s.pause(false)
	}
}
