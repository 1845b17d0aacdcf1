package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/picket-ha/picket/internal/model"
)

// A supervisor makes little garbage, so it collects at half of Go's usual growth. In a rush it makes much.
const usualGCPercent, rushedGCPercent = 50, 200

// runtimeTuning fits Go's runtime to a supervisor's pace, in whatever the user has not set.
type runtimeTuning struct {
	gcPercent int
	oneCore   bool
}

func (t *runtimeTuning) follow(pace model.Pace) {
	percent := usualGCPercent
	if pace == model.RushedPace {
		percent = rushedGCPercent
	}
	if percent != t.gcPercent && os.Getenv("GOGC") == "" {
		t.gcPercent = percent
		debug.SetGCPercent(percent)
	}
	// Waking a second thread for each batch of probes would be a fifth of an idle fleet's cost.
	if oneCore := pace == model.IdlePace; oneCore != t.oneCore && os.Getenv("GOMAXPROCS") == "" {
		if t.oneCore = oneCore; oneCore {
			runtime.GOMAXPROCS(1)
		} else {
			runtime.SetDefaultGOMAXPROCS()
		}
	}
}
