package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func durableTrio(persistence Persistence) Layout {
	layout := trio()
	layout.GroupSize, layout.Persistence = 3, []Persistence{persistence}
	return layout
}

// eachDurableSeed starts from a group that supervisors have founded, having been told only of its first node.
func eachDurableSeed(t *testing.T, layout Layout, play func(s scene)) {
	t.Helper()
	for seed := range uint64(scenarioSeeds / 2) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			var trace strings.Builder
			s := scene{New(seed, layout, &trace), t}
			t.Cleanup(func() {
				if s.Err() != nil || t.Failed() {
					t.Errorf("%v\n%s", s.Err(), trace.String())
				}
			})
			s.Run(5 * time.Second)
			s.wantService()
			for _, supervisor := range s.supervisors {
				supervisor.events = nil
			}
			play(s)
		})
	}
}

// wantService returns the primary, once it has answered a write and a read.
func (s scene) wantService() *server {
	s.t.Helper()
	if s.awaitService("no service"); s.Err() != nil {
		s.t.FailNow()
	}
	return s.latestPrimary()
}

// keepWriting has clients write and read at every primary, for a while.
func (s scene) keepWriting(d time.Duration) {
	for end := s.now.Add(d); s.now < end; s.Run(500 * time.Microsecond) {
		s.useGroup()
	}
}

func (s scene) wantProblem(text string) {
	s.t.Helper()
	for _, supervisor := range s.supervisors {
		if problem := supervisor.statuses[groupName(0)].Problem; !strings.Contains(problem, text) {
			s.t.Fatalf("the problem is %q, without %q", problem, text)
		}
	}
}

func (s scene) switchOver(request model.Switchover) {
	s.t.Helper()
	if err := s.supervisors[0].switchover(request); err != nil {
		s.t.Fatal(err)
	}
	s.supervisors[0].flush()
}

func TestGroupServesOnceItIsFull(t *testing.T) {
	s := scene{New(1, durableTrio(SyncAlways), nil), t}
	s.servers[2].crash()
	s.Run(5 * time.Second)
	if founder := s.servers[0]; founder.member.CommittedMembers() != 2 || founder.serves() {
		t.Fatalf("with two nodes of three: %+v, serving: %v", founder.status(), founder.serves())
	}
	s.servers[2].start()
	if primary := s.wantService(); primary != s.servers[0] || len(s.audit.reigns) != 1 {
		t.Fatalf("%v serves, after %d promotions", primary.addr, len(s.audit.reigns))
	}
}

func TestDurableFailoverWaitsForNoTimer(t *testing.T) {
	eachDurableSeed(t, durableTrio(SyncAlways), func(s scene) {
		s.keepWriting(50 * time.Millisecond)
		s.servers[0].crash()
		s.await("+sdown", 2*downAfter)
		writes := s.audit.writes
		// Simulated time: an election's saves, the syncs of the marker and a write, and round trips of 0.4 ms.
		if s.keepWriting(30 * time.Millisecond); s.audit.writes == writes {
			s.t.Fatal("no write was acknowledged within 30 ms of +sdown")
		}
		s.wantService()
	})
}

func TestSwitchoverLeavesNoReplyInDoubt(t *testing.T) {
	eachDurableSeed(t, durableTrio(SyncAlways), func(s scene) {
		s.keepWriting(20 * time.Millisecond)
		s.switchOver(model.Switchover{To: s.servers[2].addr})
		s.keepWriting(200 * time.Millisecond)
		if primary := s.latestPrimary(); primary != s.servers[2] || s.audit.unknown > 0 || len(s.audit.reigns) != 2 {
			s.t.Fatalf("%d promotions, and %d replies given up", len(s.audit.reigns), s.audit.unknown)
		}
		s.wantService()
	})
}

func TestEverythingRestarts(t *testing.T) {
	for name, way := range map[string]struct {
		persistence Persistence
		stop        func(*server)
	}{
		"power cut under appendfsync always": {SyncAlways, (*server).crash},
		"clean stop":                         {SaveOnShutdown, (*server).shutDown},
	} {
		t.Run(name, func(t *testing.T) {
			eachDurableSeed(t, durableTrio(way.persistence), func(s scene) {
				s.keepWriting(20 * time.Millisecond)
				for host, n := range s.servers {
					way.stop(n)
					s.supervisors[host].crash()
					s.after(s.upTo(time.Second), n.start)
					s.after(s.upTo(time.Second), s.supervisors[host].start)
				}
				s.Run(time.Second)
				s.wantService()
			})
		})
	}
}

func TestOnlyAnOperatorAcceptsDataLoss(t *testing.T) {
	eachDurableSeed(t, durableTrio(SyncLater), func(s scene) {
		s.keepWriting(20 * time.Millisecond)
		s.Run(10 * time.Millisecond)
		for _, n := range s.servers[:2] {
			n.crash()
			n.start()
		}
		s.Run(10 * time.Second)
		if s.latestPrimary() != nil || s.highestPromise() != s.audit.reigns[0].epoch {
			s.t.Fatal("a node was fenced or promoted without an intact majority")
		}
		s.wantProblem("takes 2 intact members of 3")
		s.wantProblem(hostIP(1) + ":6379 has restarted and may lack writes")
		s.wantProblem("--accept-data-loss")

		// The checker stays on: the third node has everything, so the best copy loses nothing.
		s.switchOver(model.Switchover{AcceptDataLoss: true})
		s.wantService()
	})
}

func TestMemberWithPriorityZeroIsNeverAnnounced(t *testing.T) {
	layout := durableTrio(SyncAlways)
	layout.Priorities = []int{100, 0, 100}
	eachDurableSeed(t, layout, func(s scene) {
		s.Block(0, 2) // So only the node with priority 0 has the last writes.
		s.keepWriting(20 * time.Millisecond)
		s.servers[0].crash()
		s.Heal()
		if primary := s.wantService(); primary != s.servers[2] {
			s.t.Fatalf("%v serves", primary.addr)
		}
		for epoch, primary := range s.record.primaries {
			if primary == s.servers[1].addr {
				s.t.Fatalf("it was announced in %v", epoch)
			}
		}
	})
}

func TestRestoredFolderDoesNotCount(t *testing.T) {
	eachDurableSeed(t, durableTrio(SyncAlways), func(s scene) {
		primary, restored := s.servers[0], s.servers[1]
		backup := restored.disk
		s.Block(0, 2)
		s.keepWriting(20 * time.Millisecond)
		s.Run(2 * time.Second) // The supervisors see what it holds.
		primary.crash()
		restored.crash()
		restored.disk = backup
		restored.start()
		s.Heal()
		s.Run(5 * time.Second)
		if s.latestPrimary() != nil {
			s.t.Fatal("the restored node vouched for a promotion")
		}
		s.wantProblem(hostIP(1) + ":6379 has restarted and may lack writes")
		primary.start()
		s.wantService()
	})
}

func TestPrimaryNoticesARestoredFolder(t *testing.T) {
	eachDurableSeed(t, durableTrio(SyncAlways), func(s scene) {
		restored := s.servers[1]
		backup := restored.disk
		s.keepWriting(20 * time.Millisecond)
		restored.crash()
		restored.disk = backup
		restored.start()
		if !s.RunUntil(time.Second, func() bool { return !restored.status().Intact }) {
			s.t.Fatal("the restored node stayed intact")
		}
		s.wantService()
	})
}

func TestGrowReplaceAndShrink(t *testing.T) {
	layout := durableTrio(SyncAlways)
	layout.Nodes = 5
	eachDurableSeed(t, layout, func(s scene) {
		wantMembers := func(n int) {
			s.t.Helper()
			if members := s.wantService().member.CommittedMembers(); members != n {
				s.t.Fatalf("%d members, want %d", members, n)
			}
		}
		s.enlist(s.servers[3])
		s.enlist(s.servers[4])
		wantMembers(5)
		s.servers[0].wipe()
		s.servers[0].start()
		wantMembers(5)
		primary := s.latestPrimary()
		for i, n := range slices.DeleteFunc(slices.Clone(s.servers), func(n *server) bool { return n == primary })[:2] {
			n.shutDown()
			s.Run(10 * time.Millisecond)
			if err := primary.member.Dismiss(n.status().Node); err != nil {
				s.t.Fatal(err)
			}
			s.Run(2 * cronPeriod)
			wantMembers(4 - i)
		}
	})
}

func TestMemberAddedJustBeforeACrashIsFound(t *testing.T) {
	layout := durableTrio(SyncAlways)
	layout.Nodes = 4
	eachDurableSeed(t, layout, func(s scene) {
		s.enlist(s.servers[3])
		s.RunUntil(time.Second, func() bool { return s.servers[0].member.CommittedMembers() == 4 })
		s.servers[0].crash()
		s.await("+switch-master", 3*downAfter)
	})
}

func TestFencedNewcomerThatOneSupervisorKnowsJoins(t *testing.T) {
	layout := durableTrio(SyncAlways)
	layout.Nodes = 4
	eachDurableSeed(t, layout, func(s scene) {
		newcomer, witness := s.servers[3], s.supervisors[1]
		s.enlist(newcomer)
		s.RunUntil(time.Second, func() bool { return newcomer.member.Group() != "" })
		s.newRogue(s.highestPromise() + 1).fence(newcomer)
		witness.crash()
		witness.disk.Groups[0].Replicas = append(witness.disk.Groups[0].Replicas, model.KnownReplica{Addr: newcomer.addr})
		witness.start()
		s.wantService()
	})
}

func TestUnsavedPromiseIsNotTakenForARestore(t *testing.T) {
	eachDurableSeed(t, durableTrio(SyncAlways), func(s scene) {
		s.servers[0].crash()
		s.servers[1].diskFull = true
		s.Run(4 * downAfter)
		s.servers[1].crash()
		s.servers[1].diskFull = false
		s.servers[1].start()
		s.wantService()
	})
}

func TestOneNodeWipedTwiceDoesNotFillAGroup(t *testing.T) {
	s := scene{New(1, durableTrio(SyncAlways), nil), t}
	s.servers[2].crash()
	s.Run(5 * time.Second)
	s.Block(1, 0) // The primary does not see the old link close.
	s.servers[1].wipe()
	s.Heal()
	s.servers[1].start()
	s.Run(time.Second)
	if founder := s.servers[0]; founder.member.CommittedMembers() != 3 || founder.serves() {
		t.Fatalf("with two nodes under three IDs: %+v, serving: %v", founder.status(), founder.serves())
	}
	s.servers[2].start()
	s.wantService()
}
