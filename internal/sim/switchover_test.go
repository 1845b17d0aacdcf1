package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func (s scene) primaries() int {
	return len(slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return !n.running || n.upstream != nil }))
}

func TestStockSwitchoverKeepsEveryByte(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		old := s.nodes[0]
		old.unpausable = s.chance(0.5)
		s.switchOver(model.Switchover{To: s.nodes[2].addr})
		var last model.Offset
		s.RunUntil(5*time.Second, func() bool {
			if old.upstream == nil {
				last = old.offset
			}
			if s.primaries() > 1 {
				s.t.Fatal("two primaries")
			}
			return len(s.times("+switch-master")) == 3
		})
		if promoted := s.wantSettledOn(2); promoted.fork != last {
			s.t.Fatalf("the old primary reached offset %d, and the new one took over at %d", last, promoted.fork)
		}
	})
}

func TestStockSwitchoverIsCutShort(t *testing.T) {
	for name, mishap := range map[string]func(s scene){
		"the leader dies":      func(s scene) { s.supervisors[0].crash() },
		"the successor dies":   func(s scene) { s.nodes[1].crash() },
		"the successor stalls": func(s scene) { s.nodes[1].lagging = true },
	} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, trio(), func(s scene) {
				old := s.nodes[0]
				old.unpausable = true // So it has writes that only it holds when it stands down.
				s.switchOver(model.Switchover{To: s.nodes[1].addr})
				if !s.RunUntil(5*time.Second, func() bool { return old.upstream == old }) {
					s.t.Fatal("the primary was never parked")
				}
				history, last := old.history, old.offset
				mishap(s)
				s.Run(3 * time.Second)
				if promoted := s.wantSettledOn(0, 1, 2); promoted.parent != history || promoted.fork != last {
					s.t.Fatalf("the old primary reached offset %d, and the new one took over at %d", last, promoted.fork)
				}
			})
		})
	}
}

func TestIsolatedPrimaryStopsWriting(t *testing.T) {
	layout := trio()
	layout.FenceIsolated = true
	eachSeed(t, layout, func(s scene) {
		old := s.nodes[0]
		s.Isolate(0)
		s.Run(360 * time.Millisecond)
		history, last := old.history, old.offset
		s.Run(10 * time.Second)
		s.Heal()
		s.RunUntil(5*time.Second, func() bool { return old.upstream != nil })
		if old.history != history || old.offset != last {
			s.t.Fatalf("it wrote on from offset %d to %d", last, old.offset)
		}
		s.wantSettledOn(1, 2)
	})
}

// A failed switchover ends with a promotion too: of the primary itself.
func TestFailedSwitchoverIsNotRepeated(t *testing.T) {
	for name, refusing := range map[string]bool{"the successor misses the last bytes": false, "the successor refuses": true} {
		t.Run(name, func(t *testing.T) {
			layout := trio()
			layout.Nodes, layout.Priorities = 2, []int{100, 10}
			eachSeed(t, layout, func(s scene) {
				old, successor := s.nodes[0], s.nodes[1]
				old.unpausable, successor.refusing = true, refusing
				s.switchOver(model.Switchover{})
				parkings, parked := 0, false
				s.RunUntil(20*time.Second, func() bool {
					if old.upstream == nil {
						old.offset++
					} else if !parked {
						parkings++
					}
					parked = old.upstream != nil
					successor.lagging = parked && !refusing
					return false
				})
				if s.wantSettledOn(0); parkings != 1 {
					s.t.Fatalf("the primary stood down %d times", parkings)
				}
			})
		})
	}
}

func TestRefusedSwitchoverGivesTheRoleBack(t *testing.T) {
	layout := trio()
	layout.DownAfter = 30 * time.Second
	eachSeed(t, layout, func(s scene) {
		s.nodes[1].refusing = true
		s.switchOver(model.Switchover{To: s.nodes[1].addr})
		s.await("+failover-state-send-slaveof-noone", 5*time.Second)
		s.Run(100 * time.Millisecond)
		if old := s.nodes[0]; old.upstream != nil || s.now < old.pausedUntil {
			s.t.Fatal("the primary takes no writes")
		}
		s.wantSettledOn(0)
		if s.supervisors[0].status().Problem == "" {
			s.t.Fatal("the failure is not reported")
		}
	})
}

func TestIsolationOutlivesADeadPrimary(t *testing.T) {
	layout := trio()
	layout.FenceIsolated = true
	eachSeed(t, layout, func(s scene) {
		s.Isolate(0)
		s.Run(500 * time.Millisecond)
		s.nodes[0].crash()
		s.Run(3 * time.Second)
		s.Heal()
		s.Run(3 * time.Second)
		next := s.wantSettledOn(1, 2)
		s.supervisors[next.host].crash()
		s.Isolate(0, next.host)
		s.Run(500 * time.Millisecond)
		if s.now >= next.pausedUntil {
			s.t.Fatal("the next primary is not paused")
		}
	})
}

func TestParkedPrimaryWithPriorityZeroKeepsItsWrites(t *testing.T) {
	layout := trio()
	layout.Priorities = []int{0}
	eachSeed(t, layout, func(s scene) {
		old := s.nodes[0]
		old.unpausable = true
		s.switchOver(model.Switchover{})
		s.RunUntil(5*time.Second, func() bool { return old.upstream == old })
		s.supervisors[0].crash()
		s.nodes[1].lagging, s.nodes[2].lagging = true, true
		old.offset++
		history, last := old.history, old.offset
		s.Run(3 * time.Second)
		s.nodes[1].lagging, s.nodes[2].lagging = false, false
		if promoted := s.wantSettledOn(0); promoted.parent != history || promoted.fork != last {
			s.t.Fatalf("it reached offset %d, and took over again at %d", last, promoted.fork)
		}
	})
}

func TestAcceptedEmptyPrimaryIsNotParkedAgain(t *testing.T) {
	t.Parallel()
	layout := trio()
	layout.Priorities = []int{100, 0, 0}
	eachSeed(t, layout, func(s scene) {
		primary := s.nodes[0]
		primary.crash()
		primary.start(false)
		primary.syncDelay = 5 * time.Second
		s.await("-failover-abort-no-good-slave", 5*time.Second)
		s.Run(10 * time.Second)
		// Now these two do not know who parked it.
		for _, other := range s.supervisors[1:] {
			other.crash()
			other.start()
		}
		s.Run(20 * time.Second)
		s.switchOver(model.Switchover{AcceptDataLoss: true})
		s.RunUntil(5*time.Second, func() bool { return primary.upstream == nil })
		s.freeze(&s.supervisors[0].process, "the leader", 300*time.Millisecond)
		if s.RunUntil(5*time.Second, func() bool { return primary.upstream != nil }) {
			s.t.Fatal("it was made to stand down again")
		}
		s.wantSettledOn(0)
	})
}
