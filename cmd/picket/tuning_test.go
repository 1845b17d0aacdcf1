package main

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func TestTheRuntimeFollowsThePaceUnlessTheUserHasSetIt(t *testing.T) {
	const usersPercent, usersCores = 77, 3
	defer debug.SetGCPercent(debug.SetGCPercent(usersPercent))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(usersCores))
	var tuning runtimeTuning
	want := func(pace model.Pace, percent, cores int) {
		t.Helper()
		tuning.follow(pace)
		if gotPercent, gotCores := debug.SetGCPercent(percent), runtime.GOMAXPROCS(0); gotPercent != percent || gotCores != cores {
			t.Errorf("pace %d gives %d%% and %d cores, want %d%% and %d", pace, gotPercent, gotCores, percent, cores)
		}
	}
	t.Setenv("GOGC", "77")
	t.Setenv("GOMAXPROCS", "3")
	want(model.IdlePace, usersPercent, usersCores)
	want(model.RushedPace, usersPercent, usersCores)

	t.Setenv("GOGC", "")
	t.Setenv("GOMAXPROCS", "")
	runtime.SetDefaultGOMAXPROCS()
	all := runtime.GOMAXPROCS(0)
	want(model.IdlePace, usualGCPercent, 1)
	want(model.HushedPace, usualGCPercent, all)
	want(model.IdlePace, usualGCPercent, 1)
	want(model.RushedPace, rushedGCPercent, all)
}
