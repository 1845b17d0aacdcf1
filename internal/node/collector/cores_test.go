package collector

import (
	"runtime"
	"testing"
)

func TestTheSecondCoreIsKeptWhileAnyJobNeedsIt(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	runtime.SetDefaultGOMAXPROCS()
	all, cores := runtime.GOMAXPROCS(0), &Cores{steered: true}
	for i, step := range []struct {
		act  func()
		want int
	}{{cores.Take, all}, {cores.Take, all}, {cores.Leave, all}, {cores.Leave, 1}, {cores.Take, all}} {
		if step.act(); runtime.GOMAXPROCS(0) != step.want {
			t.Fatalf("step %d leaves %d cores, want %d", i, runtime.GOMAXPROCS(0), step.want)
		}
	}
}

func TestTheUsersChoiceOfCoresStands(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	t.Setenv("GOMAXPROCS", "2")
	if newCores(); runtime.GOMAXPROCS(0) != 2 {
		t.Fatal("GOMAXPROCS was overridden")
	}
}
