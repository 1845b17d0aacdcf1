package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func TestPauseSeeds(t *testing.T) { runSeeds(t, 20, PauseStorm) }

func (s scene) pause(paused bool, supervisors ...*supervisor) {
	for _, supervisor := range supervisors {
		supervisor.pause(paused)
	}
}

func TestPauseOutlastsARestartAndResumeFailsOver(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.pause(true, s.supervisors...)
		s.await("+paused", time.Millisecond)
		s.supervisors[1].crash()
		s.supervisors[1].start()
		if err := s.supervisors[0].switchover(model.Switchover{}); err == nil || !strings.Contains(err.Error(), "paused") {
			s.t.Fatalf("a switchover got %v", err)
		}
		s.nodes[0].crash()
		s.Run(3 * downAfter)
		s.wantProblem("the group is paused")
		s.wantNo("+try-failover")
		s.pause(false, s.supervisors...)
		s.wantSettledOn(1, 2)
	})
}

func TestSupervisorThatMissedThePauseCanDoNothing(t *testing.T) {
	layout := trio()
	layout.Quorum = 1
	eachSeed(t, layout, func(s scene) {
		s.pause(true, s.supervisors[1:]...)
		s.nodes[2].follow(s.nodes[1])
		s.Run(3 * downAfter)
		s.wantNo("+fix-slave-config")
		s.nodes[0].crash()
		s.await("+odown", 2*downAfter)
		s.Run(downAfter)
		s.wantNo("+try-failover")
	})
}

func TestElectedLeaderFinishesDespiteAPause(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[0].crash()
		s.await("+elected-leader", 2*downAfter)
		s.pause(true, s.supervisors...)
		s.wantSettledOn(1, 2)
	})
}

func TestPausedDurableGroupIsNotFenced(t *testing.T) {
	eachDurableSeed(t, durableTrio(SyncAlways), func(s scene) {
		s.pause(true, s.supervisors...)
		s.wantService().crash()
		s.Run(2 * downAfter)
		s.wantProblem("the group is paused")
		s.pause(false, s.supervisors...)
		s.wantService()
	})
}

func TestPausedClusterIsLeftToItself(t *testing.T) {
	s := scene{New(1, Layout{
		Supervisors: 3, Quorum: 2, Shards: 3, Nodes: 6, NodeTimeout: 2 * time.Second, DownAfter: downAfter, CrashDownAfter: 50 * time.Millisecond,
	}, nil), t}
	s.Run(3 * time.Second)
	s.awaitShards()
	s.pause(true, s.supervisors...)
	s.shardNodes[0].crash()
	s.await("+switch-master", 10*time.Second)
	if s.Err() != nil || len(s.forced) > 0 || len(s.times("+paused")) != 9 {
		t.Fatalf("%d nodes were forced, and %d shards paused: %v", len(s.forced), len(s.times("+paused")), s.Err())
	}
}
