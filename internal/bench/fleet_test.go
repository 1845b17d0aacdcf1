package bench

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

const (
	fleetDownAfter = 5 * time.Second
	// settling lets the work of starting end, and idling is a whole number of every period.
	settling, idling = 5 * time.Second, 20 * time.Second
	// fleetPatience allows for Sentinel, whose split votes wait twice failover-timeout.
	fleetPatience = 3 * time.Minute
)

// BenchmarkFleet watches 200 groups of two Redis nodes, and then kills every primary.
func BenchmarkFleet(b *testing.B) {
	compare(b, supervisorKinds(), func(t *turn, kind testbed.Kind) {
		var groups []watched
		var primaries []*testbed.Process
		var replicas []*testbed.Server
		for i := range 200 {
			group, nodes := t.startGroup(fmt.Sprint("group", i), 1, "hz 1")
			groups, primaries, replicas = append(groups, group), append(primaries, nodes[0].Process), append(replicas, nodes[1])
		}
		t.awaitLinks(replicas)
		t.measureFleet(kind, groups, primaries)
		if i := slices.IndexFunc(replicas, func(s *testbed.Server) bool { return s.Info("role") != "master" }); i >= 0 {
			t.Fatalf("%s was named, and is no primary", replicas[i])
		}
	})
}

// BenchmarkFleetGrowth does the same to ten times as many groups, of stand-ins.
func BenchmarkFleetGrowth(b *testing.B) {
	compare(b, []int{2000, 200}, func(t *turn, size int) {
		groups, primaries := t.startStandIns(size)
		t.measureFleet(testbed.PicketSupervisor, groups, primaries)
	})
}

func (t *turn) measureFleet(kind testbed.Kind, groups []watched, primaries []*testbed.Process) {
	s := t.supervise(kind, fleetDownAfter, 1, groups...)[2]
	time.Sleep(settling)
	before := t.processorTime(s)
	time.Sleep(idling)
	t.record("idle processor, %", 100*float64(t.processorTime(s)-before)/float64(idling))
	t.record("resident memory, MiB", t.residentBytes(s)/(1<<20))

	killed := time.Now()
	for _, primary := range primaries {
		primary.Signal(syscall.SIGKILL)
	}
	for _, group := range groups {
		for {
			words, err := s.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", group.name).StringSlice()
			if t.must(err); words[0]+" "+words[1] != group.primary {
				break
			}
			if time.Sleep(10 * time.Millisecond); time.Since(killed) > fleetPatience {
				t.Fatalf("%s has not failed over", group.name)
			}
		}
	}
	t.recordMillis("all moved, beyond down-after", time.Since(killed)-fleetDownAfter)
}
