package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	scenarioSeeds = 20
	downAfter     = time.Second
)

func trio() Layout {
	return Layout{Supervisors: 3, Nodes: 3, Groups: 1, Quorum: 2, DownAfter: downAfter}
}

// scene is a settled world in a test.
type scene struct {
	*World
	t *testing.T
}

func eachSeed(t *testing.T, layout Layout, play func(s scene)) {
	t.Helper()
	for seed := range uint64(scenarioSeeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			var trace strings.Builder
			s := scene{New(seed, layout, &trace), t}
			t.Cleanup(func() {
				if s.Err() != nil || t.Failed() {
					t.Errorf("%v\n%s", s.Err(), trace.String())
				}
			})
			if !s.Acquaint() {
				t.Fatal("the supervisors did not find the group")
			}
			s.Run(2*time.Second + s.upTo(time.Second))
			play(s)
		})
	}
}

// times returns when any supervisor published the event, earliest first.
func (s scene) times(name string) []model.Time {
	var times []model.Time
	for _, supervisor := range s.supervisors {
		for _, event := range supervisor.events {
			if event.Name == name {
				times = append(times, event.at)
			}
		}
	}
	slices.Sort(times)
	return times
}

func (s scene) await(name string, within time.Duration) {
	s.t.Helper()
	if !s.RunUntil(within, func() bool { return len(s.times(name)) > 0 }) {
		s.t.Fatalf("no %s within %v", name, within)
	}
}

func (s scene) wantNo(name string) {
	s.t.Helper()
	if len(s.times(name)) > 0 {
		s.t.Fatalf("unwanted %s", name)
	}
}

func (s scene) wantSettledOn(hosts ...int) *node {
	s.t.Helper()
	var primary *node
	settled := s.RunUntil(3*time.Second, func() bool {
		if s.Disorder() != nil {
			return false
		}
		primary = s.nodes[slices.IndexFunc(s.nodes, func(n *node) bool { return n.running && n.upstream == nil })]
		return slices.Contains(hosts, primary.host)
	})
	if !settled {
		s.t.Fatalf("not settled on one of hosts %v: %v", hosts, s.Disorder())
	}
	return primary
}

func (s scene) leader() *supervisor {
	return s.supervisors[slices.IndexFunc(s.supervisors, func(candidate *supervisor) bool {
		return slices.ContainsFunc(candidate.events, func(e timedEvent) bool { return e.Name == "+try-failover" })
	})]
}

func TestFailoverWaitsForNoTimer(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[0].crash()
		s.wantSettledOn(1, 2)
		switches := s.times("+switch-master")
		// Simulated time: four saves of up to 3 ms, and a few round trips of 0.4 ms.
		if took := switches[len(switches)-1].Sub(s.times("+sdown")[0]); len(switches) != 3 || took > 18*time.Millisecond {
			s.t.Fatalf("%d supervisors switched, the last after %v", len(switches), took)
		}
		s.wantNo("-failover-abort-not-elected")
	})
}

func TestMinorityNeverPromotes(t *testing.T) {
	layout := trio()
	layout.Quorum = 1
	eachSeed(t, layout, func(s scene) {
		s.Isolate(2)
		s.await("+odown", 2*downAfter)
		s.Run(time.Minute)
		s.wantNo("+elected-leader")
		s.Heal()
		s.Run(3 * time.Second)
		s.wantSettledOn(0)
	})
}

func TestShortFreezeIsNoFailure(t *testing.T) {
	layout := trio()
	layout.CrashDownAfter = 50 * time.Millisecond
	eachSeed(t, layout, func(s scene) {
		for _, freeze := range []time.Duration{downAfter * 70 / 100, downAfter * 70 / 100, downAfter * 98 / 100} {
			s.freeze(&s.nodes[0].process, "the primary", freeze)
			s.Run(downAfter)
		}
		s.wantNo("+sdown")
		s.nodes[0].crash()
		s.await("+switch-master", 100*time.Millisecond)
	})
}

func TestShortPartitionIsNoFailure(t *testing.T) {
	layout := trio()
	layout.Supervisors, layout.Quorum = 5, 2
	eachSeed(t, layout, func(s scene) {
		s.Isolate(0)
		s.Run(downAfter * 7 / 10)
		s.Heal()
		s.Run(5 * time.Second)
		s.wantNo("+odown")
	})
}

func TestStalledSupervisorsBlameNobody(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		for _, supervisor := range s.supervisors {
			s.freeze(&supervisor.process, "a supervisor", 2500*time.Millisecond)
		}
		s.Run(2600 * time.Millisecond)
		s.wantNo("+sdown")
		s.nodes[0].crash()
		s.await("+switch-master", downAfter+50*time.Millisecond)
	})
}

func TestRestartedSupervisorDoesNotVoteTwice(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		voter, first, second := s.supervisors[0], s.supervisors[1].id, s.supervisors[2].id
		ask := func(candidate model.SupervisorID) (vote model.Vote) {
			voter.ask(model.Question{Primary: s.nodes[0].addr, Epoch: 7, Candidate: candidate}, func(a model.Answer) { vote = a.Vote })
			s.RunUntil(time.Second, func() bool { return vote.Epoch != 0 })
			return vote
		}
		before := ask(first)
		voter.crash()
		voter.start()
		if after := ask(second); before != (model.Vote{Epoch: 7, For: first}) || after != before {
			s.t.Fatalf("voted %v, and after a restart %v", before, after)
		}
	})
}

func TestNoVoteWithoutADisk(t *testing.T) {
	t.Parallel()
	eachSeed(t, trio(), func(s scene) {
		s.supervisors[0].diskFull, s.supervisors[1].diskFull = true, true
		s.nodes[0].crash()
		s.await("+try-failover", 2*downAfter)
		s.Run(20 * time.Second)
		s.wantNo("+elected-leader")
		s.supervisors[1].diskFull = false
		s.wantSettledOn(1, 2)
	})
}

func TestReturningSupervisorNeverDemotesTheNewPrimary(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.Isolate(0)
		s.await("+failover-end", 3*downAfter)
		promoted := s.nodes[1]
		if promoted.upstream != nil {
			promoted = s.nodes[2]
		}
		// It sees the nodes again, but for a long time hears nothing from its peers.
		stale := s.supervisors[0]
		clear(stale.watching)
		s.supervisors[1].crash()
		s.supervisors[2].crash()
		s.Heal()
		s.Run(time.Minute)
		if !s.nodes[0].namedBy(stale) || promoted.upstream != nil {
			s.t.Fatal("the stale supervisor caught up too early, or demoted the new primary")
		}
		s.supervisors[1].start()
		s.wantSettledOn(promoted.host)
	})
}

func TestLeaderDiesAtEachStep(t *testing.T) {
	for _, step := range []string{"+try-failover", "+elected-leader", "+selected-slave", "+promoted-slave", "+switch-master"} {
		t.Run(step, func(t *testing.T) {
			eachSeed(t, trio(), func(s scene) {
				s.nodes[0].crash()
				s.await(step, 2*downAfter)
				leader := s.leader()
				if s.chance(0.5) {
					leader.crash()
				} else {
					s.freeze(&leader.process, "the leader", time.Hour)
				}
				s.Run(time.Second)
				leader.crash()
				if len(s.times("+switch-master")) < 2 {
					s.t.Fatal("the others did not finish within a second")
				}
				s.Run(2 * time.Second)
				if err := s.Disorder(); err != nil {
					s.t.Fatal(err)
				}
			})
		})
	}
}

func TestFreshestWinsOverPriority(t *testing.T) {
	layout := trio()
	layout.Nodes, layout.Priorities = 4, []int{100, 1, 100, 0}
	eachSeed(t, layout, func(s scene) {
		s.nodes[1].lagging = true
		s.Run(time.Second)
		s.nodes[2].lagging = true
		s.Run(time.Second)
		s.nodes[0].crash()
		s.wantSettledOn(2)
		s.Run(3 * time.Second)
		history, held := s.nodes[2].history, s.nodes[2].offset
		s.nodes[1].lagging = false
		s.Run(2 * time.Second)
		if preferred := s.wantSettledOn(1); preferred.parent != history || preferred.fork < held {
			s.t.Fatalf("the preferred replica took over at offset %d, before %d", preferred.fork, held)
		}
	})
}

func TestRefusedPromotionMovesOn(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[1].refusing, s.nodes[2].lagging = true, true
		s.Run(time.Second)
		s.nodes[0].crash()
		s.await("+switch-master", 3*downAfter)
		if s.nodes[2].upstream != nil {
			s.t.Fatal("the other replica was not promoted")
		}
	})
}

func TestOlderCopyIsNotPromoted(t *testing.T) {
	t.Parallel()
	layout := trio()
	layout.Nodes = 2
	eachSeed(t, layout, func(s scene) {
		s.nodes[0].snapshot = s.nodes[0].dataset
		s.nodes[0].crash()
		s.wantSettledOn(1)
		s.Run(time.Second)
		s.nodes[1].snapshot = s.nodes[1].dataset
		s.nodes[1].crash()
		s.nodes[0].start(true)
		s.await("-failover-abort-no-good-slave", 3*downAfter)
		s.Run(time.Minute)
		s.nodes[1].configured = nil
		s.nodes[1].start(true)
		s.wantSettledOn(1)
	})
}

func TestEmptyRestartIsAFailure(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		keys := s.nodes[1].keys
		s.nodes[0].crash()
		s.Run(200 * time.Millisecond)
		s.nodes[0].start(false)
		s.nodes[0].syncDelay = 5 * time.Second
		if primary := s.wantSettledOn(1, 2); primary.keys < keys {
			s.t.Fatalf("%d keys are left of %d", primary.keys, keys)
		}
	})
}

func TestStrangerIsLeftAlone(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		stranger := s.nodes[2]
		stranger.crash()
		stranger.configured, stranger.snapshot = nil, dataset{history: "unrelated", offset: 1 << 30, keys: 9}
		stranger.start(true)
		s.await("+reboot", 3*time.Second)
		s.nodes[0].crash()
		s.Run(time.Minute)
		if stranger.upstream != nil || !s.nodes[1].namedBy(s.supervisors[0]) {
			s.t.Fatal("the stranger was demoted or named")
		}
	})
}

func TestRingGetsAPrimary(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[0].follow(s.nodes[1])
		s.await("+promoted-slave", 3*downAfter)
		s.wantSettledOn(0, 1, 2)
	})
}

func TestParallelSyncs(t *testing.T) {
	for _, limit := range []int{1, 2} {
		layout := trio()
		layout.Nodes, layout.ParallelSyncs = 6, limit
		eachSeed(t, layout, func(s scene) {
			s.nodes[0].crash()
			most := 0
			s.RunUntil(20*time.Second, func() bool {
				syncing := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool {
					return n.upstream == nil || n.upstream == s.nodes[0] || n.linkUp
				})
				most = max(most, len(syncing))
				return len(s.times("+failover-end")) > 0
			})
			if most != limit || len(s.times("+slave-reconf-done")) != 4 {
				s.t.Fatalf("%d replicas resynchronised at once, under a limit of %d", most, limit)
			}
		})
	}
}

func TestGroupsThatFailTogetherShareAnEpoch(t *testing.T) {
	layout := trio()
	layout.Groups = 10
	eachSeed(t, layout, func(s scene) {
		for group := range layout.Groups {
			s.nodeAt[nodeAddr(0, group)].crash()
		}
		s.wantSettledOn(1, 2)
		for name, status := range s.supervisors[0].statuses {
			if status.ConfigEpoch != 1 {
				s.t.Fatalf("%s is in epoch %v", name, status.ConfigEpoch)
			}
		}
	})
}

func TestHelloFromAnotherDeploymentChangesNothing(t *testing.T) {
	layout := trio()
	layout.Groups = 2
	eachSeed(t, layout, func(s scene) {
		listener := s.supervisors[0]
		stranger := model.Voter{ID: model.SupervisorID(s.newID()), Addr: model.Addr{Host: "elsewhere", Port: 1}}
		for _, hello := range []model.Hello{
			{From: stranger, Group: "g0", Primary: nodeAddr(0, 1), CurrentEpoch: 9, ConfigEpoch: 9},
			{From: stranger, Group: "g0", Primary: nodeAddr(9, 0), CurrentEpoch: 9, ConfigEpoch: 9},
			{From: stranger, Group: "g0", Primary: nodeAddr(0, 0), CurrentEpoch: 1 << 62},
			{From: listener.statuses["g0"].Peers[0].Voter, Group: "g0", Primary: nodeAddr(0, 1), CurrentEpoch: 9, ConfigEpoch: 9},
		} {
			listener.hear(hello)
			s.Run(2 * time.Second)
		}
		s.wantNo("+new-epoch")
		if status := listener.statuses["g0"]; len(status.Peers) != 2 || status.Primary.Addr != nodeAddr(0, 0) {
			s.t.Fatalf("now %d peers and primary %v", len(status.Peers), status.Primary.Addr)
		}
	})
}

func TestHungDiskDoesNotBlockTheOthers(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		first := slices.MinFunc(s.supervisors, func(a, b *supervisor) int { return strings.Compare(string(a.id), string(b.id)) })
		first.diskDelay = time.Hour
		s.nodes[0].crash()
		s.await("+sdown", 2*downAfter)
		s.await("+switch-master", time.Second)
		s.wantSettledOn(1, 2)
	})
}

func TestSlowDisksStillElect(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		for _, supervisor := range s.supervisors {
			supervisor.diskDelay = 1200 * time.Millisecond
		}
		s.nodes[0].crash()
		s.await("+switch-master", time.Minute)
	})
}

func TestEmptyRestartAfterALongOutage(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.supervisors[1].crash()
		s.supervisors[2].crash()
		s.nodes[0].crash()
		s.Run(time.Minute)
		s.nodes[0].start(false)
		s.nodes[0].syncDelay = 5 * time.Second
		s.Run(time.Second)
		s.supervisors[1].start()
		s.wantSettledOn(1, 2)
	})
}

func TestRestartedReplicaYieldsToOneThatMayHoldMore(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		old := s.nodes[1].dataset
		s.Run(3 * time.Second)
		s.freeze(&s.nodes[2].process, "the fresh replica", 5*time.Second)
		s.nodes[0].crash()
		s.nodes[1].crash()
		s.nodes[1].snapshot = old
		s.nodes[1].start(true)
		s.await("-failover-abort-no-good-slave", 3*downAfter)
		s.await("+switch-master", 10*time.Second)
		s.wantSettledOn(2)
	})
}
