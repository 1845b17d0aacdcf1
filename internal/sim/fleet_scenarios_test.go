package sim

import (
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func largeFleet() Layout {
	return Layout{Supervisors: 3, Nodes: 2, Groups: model.SmallFleet + 8, Quorum: 2, DownAfter: downAfter}
}

func TestHealthyGroupsOfALargeFleetAreProbedLess(t *testing.T) {
	t.Parallel()
	perGroup := func(groups int, disturb func(*World)) float64 {
		layout := largeFleet()
		layout.Groups = groups
		w := New(1, layout, nil)
		if !w.Acquaint() {
			t.Fatal("the supervisors did not find the groups")
		}
		disturb(w)
		w.Run(5 * time.Second)
		before := w.supervisors[0].requests
		w.Run(20 * time.Second)
		return float64(w.supervisors[0].requests-before) / float64(groups)
	}
	small := perGroup(model.SmallFleet, func(*World) {})
	for name, disturb := range map[string]func(*World){"all is well": func(*World) {}, "a voter is down": func(w *World) { w.supervisors[2].crash() }} {
		if large := perGroup(model.SmallFleet+1, disturb); large > 0.55*small {
			t.Errorf("when %s, a group of a large fleet costs %v requests, and one of a small fleet %v", name, large, small)
		}
	}
}

func TestHushedGroupIsDownInTime(t *testing.T) {
	t.Parallel()
	eachSeed(t, largeFleet(), func(s scene) {
		s.nodeAt[nodeAddr(0, 35)].frozen = true
		s.Run(downAfter - time.Millisecond)
		s.wantNo("+sdown")
		s.await("+switch-master", downAfter/5+50*time.Millisecond)
	})
}

func TestAFleetIsNotIdleWhileOneGroupFails(t *testing.T) {
	t.Parallel()
	eachSeed(t, largeFleet(), func(s scene) {
		want := func(when string, pace model.Pace) {
			if got := s.supervisors[0].pace; got != pace {
				s.t.Fatalf("%s, the pace is %d, want %d", when, got, pace)
			}
		}
		want("at first", model.IdlePace)
		s.nodeAt[nodeAddr(0, 35)].frozen = true
		s.await("+switch-master", 2*downAfter)
		s.Run(2 * downAfter)
		want("after a failover", model.IdlePace)
		s.nodeAt[nodeAddr(1, 35)].frozen = true
		s.Run(2 * downAfter)
		want("with a primary down", model.HushedPace)
	})
}

func TestShortPartitionOfAWholeFleetIsNoFailure(t *testing.T) {
	t.Parallel()
	eachSeed(t, largeFleet(), func(s scene) {
		s.Isolate(0)
		s.Run(downAfter * 6 / 10)
		s.Heal()
		s.Run(2 * downAfter)
		s.wantNo("+odown")
	})
}

func TestFleetFailsOverWithoutASplitVoteOnSlowDisks(t *testing.T) {
	t.Parallel()
	eachSeed(t, largeFleet(), func(s scene) {
		s.weather.latency, s.weather.saveTime = 10*time.Millisecond, 30*time.Millisecond
		for group := range s.layout.Groups {
			s.nodeAt[nodeAddr(0, group)].crash()
		}
		s.wantSettledOn(1)
		if tries := len(s.times("+try-failover")); tries != s.layout.Groups {
			s.t.Fatalf("%d groups took %d elections", s.layout.Groups, tries)
		}
	})
}
