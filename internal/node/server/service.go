package server

import (
	"os"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/systemd"
)

// A node whose lock is held counts as working if it uses one part in this many of a core.
const workingShare = 20

// Process is what a node needs of the program around it.
type Process struct {
	// Args are the words that the settings were loaded from.
	Args []string
	// Stops carries SIGTERM and SIGINT, and Reloads SIGHUP.
	Stops, Reloads <-chan os.Signal
	Manager        *systemd.Manager
	// Ready is called once the data has loaded.
	Ready func()
}

// beginService starts the work that runs while the data loads. The lock is not held.
func (s *Server) beginService(process Process) {
	s.manager.Starting("loading the data")
	s.workers.Go(func() { s.runCron(process.Stops) })
	last := progress{at: time.Now()}
	s.workers.Go(func() {
		s.manager.Watch(s.lifetime, func() bool {
			before := last
			last = progress{at: time.Now(), ticks: s.ticks.Load(), computed: processorTime()}
			return last.isPast(before)
		})
	})
}

// progress is a reading for the watchdog.
type progress struct {
	at       time.Time
	ticks    uint64
	computed time.Duration
}

// isPast takes computing for progress too, since a script, SAVE or one large command can
// keep the lock for minutes. That leaves a deadlock, or a disk that hangs under the lock.
func (p progress) isPast(before progress) bool {
	return p.ticks != before.ticks || (p.computed-before.computed)*workingShare > p.at.Sub(before.at)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
