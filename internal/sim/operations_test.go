package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const group0 = "g0"

func (s *supervisor) status() *model.GroupStatus { return s.statuses[group0] }

func (s scene) live() []*supervisor {
	return slices.DeleteFunc(slices.Clone(s.supervisors), func(each *supervisor) bool { return !each.running })
}

// wantAll waits until the condition holds for every running supervisor.
func (s scene) wantAll(what string, within time.Duration, holds func(*model.GroupStatus) bool) {
	s.t.Helper()
	all := func() bool {
		return !slices.ContainsFunc(s.live(), func(each *supervisor) bool { return !holds(each.status()) })
	}
	if !all() && !s.RunUntil(within, all) {
		s.t.Fatalf("not within %v: %s", within, what)
	}
}

func peers(count int) func(*model.GroupStatus) bool {
	return func(status *model.GroupStatus) bool { return len(status.Peers) == count }
}

func warns(text string) func(*model.GroupStatus) bool {
	return func(status *model.GroupStatus) bool {
		return strings.Contains(strings.Join(status.Warnings, "\n"), text)
	}
}

func TestSupervisorsAreReplacedAgainAndAgain(t *testing.T) {
	t.Parallel()
	eachSeed(t, trio(), func(s scene) {
		for retired := range 5 {
			old, successor := s.supervisors[retired], s.addSupervisor()
			old.crash()
			s.Run(time.Minute)
			if known := len(s.supervisors[retired+1].status().Peers); known != 3 {
				s.t.Fatalf("a stop left %d other voters, not 3", known)
			}
			s.supervisors[retired+1].forget(group0, old.id)
			s.wantAll("the voter is forgotten", time.Second, peers(2))
			s.Run(time.Second)
			successor.crash()
			successor.start()
		}
		s.supervisors[0].start()
		s.Run(10 * time.Second)
		if !warns("have forgotten this one")(s.supervisors[0].status()) {
			s.t.Fatal("a forgotten supervisor that came back does not say so")
		}
		s.supervisors[0].crash()
		s.wantAll("it is not taken back", 0, peers(2))
		s.supervisors[5].crash()
		s.nodes[0].crash()
		s.wantSettledOn(1, 2)
	})
}

func TestVoterIsNotForgotten(t *testing.T) {
	for reason, arrange := range map[string]func(s scene){
		"it still answers":      func(scene) {},
		"1 of 3 voters consent": func(s scene) { s.Block(0, 2) },
		"cannot be written":     func(s scene) { s.supervisors[2].crash(); s.supervisors[0].diskFull = true },
		"each must be a Picket": func(s scene) { s.Isolate(0) },
	} {
		t.Run(reason, func(t *testing.T) {
			eachSeed(t, trio(), func(s scene) {
				asked := s.supervisors[0]
				arrange(s)
				asked.forget(group0, s.supervisors[2].id)
				s.Run(10 * time.Second)
				if failure := asked.status().ForgetFailure; !strings.Contains(failure, reason) {
					s.t.Fatalf("the failure is %q", failure)
				}
				asked.diskFull = false
				s.Run(5 * time.Second)
				asked.crash()
				asked.start()
				s.wantAll("every voter stays", 0, peers(2))
			})
		})
	}
}

func TestResetAfterThePrimaryDiesForgetsNothing(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[0].crash()
		s.Run(pick(s.random, 0, s.upTo(downAfter/2)))
		s.resetAll(0)
		s.await("+switch-master", downAfter+50*time.Millisecond)
		s.wantSettledOn(1, 2)
	})
}

func TestResetDropsOnlyDeadReplicas(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[2].crash()
		s.supervisors[2].crash()
		s.Run(time.Second)
		s.resetAll(0)
		s.wantAll("the listings are empty", 0, func(status *model.GroupStatus) bool {
			return status.Replicas[0].Unlisted && status.Peers[0].Unlisted && status.Peers[1].Unlisted
		})
		s.wantAll("the living are listed again", 3*time.Second, func(status *model.GroupStatus) bool {
			return len(status.Replicas) == 1 && !status.Replicas[0].Unlisted && len(status.Peers) == 2 && status.Peers[0].Unlisted != status.Peers[1].Unlisted
		})
		s.nodes[2].start(true)
		s.wantAll("it is found again", 3*time.Second, func(status *model.GroupStatus) bool {
			return len(status.Replicas) == 2 && status.Replicas[1].InfoAt != 0
		})
	})
}

func TestFailoverNeedsNoResolver(t *testing.T) {
	t.Parallel()
	for _, naming := range []Naming{ResolvedNames, AnnouncedNames} {
		layout := trio()
		layout.Naming = naming
		eachSeed(t, layout, func(s scene) {
			s.resolver = pick(s.random, failing, hanging)
			for _, each := range s.supervisors {
				each.crash()
				each.start()
			}
			s.Run(time.Minute)
			s.wantNo("+sdown")
			s.nodes[2].lagging = true
			s.Run(time.Second)
			s.nodes[0].crash()
			s.await("+switch-master", downAfter+50*time.Millisecond)
			s.wantSettledOn(1)
			s.wantAll("clients get the form that was asked for", 0, func(status *model.GroupStatus) bool {
				return status.Primary.Addr.IsName() == (naming == AnnouncedNames)
			})
		})
	}
}

func TestNodeWithANameAndAnIPIsOneNode(t *testing.T) {
	layout := trio()
	layout.Naming = ResolvedNames
	eachSeed(t, layout, func(s scene) {
		for _, each := range s.supervisors {
			each.crash()
			saved := &each.disk.Groups[0]
			saved.Replicas = append(saved.Replicas, model.KnownReplica{Addr: nodeAddr(0, 0)}, model.KnownReplica{Addr: nodeAddr(1, 0)})
			each.disk.Hosts = nil
			each.start()
		}
		s.Run(10 * time.Second)
		s.wantNo("+convert-to-slave")
		s.wantNo("+fix-slave-config")
		s.nodes[0].crash()
		s.wantSettledOn(1, 2)
		s.nodes[0].start(true)
		s.wantSettledOn(1, 2)
		s.wantAll("two replicas", 0, func(status *model.GroupStatus) bool { return len(status.Replicas) == 2 })
	})
}

func TestDifferentPrimariesAreReported(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		other, odd := s.nodes[2], s.supervisors[2]
		other.crash()
		other.configured, other.snapshot = nil, dataset{history: "unrelated", offset: 1 << 30, keys: 9}
		other.start(true)
		odd.crash()
		odd.monitored, odd.disk.Groups[0] = 2, model.GroupState{
			Name: group0, Configured: other.addr, Primary: other.addr, Voters: odd.disk.Groups[0].Voters,
		}
		odd.start()
		s.wantAll("the conflict is reported", 5*time.Second, warns("as this group's primary, in the same epoch"))
		s.Run(time.Minute)
		if other.upstream != nil || s.nodes[0].upstream != nil || s.nodes[1].upstream != s.nodes[0] {
			s.t.Fatal("a node was overwritten")
		}
	})
}

func TestWrongPasswordIsNoDeath(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[0].denying, s.nodes[1].refusing = true, true
		s.wantAll("the login is reported", time.Second, warns("turns this supervisor away"))
		s.wantAll("the missing right is reported", 61*time.Second, warns("REPLICAOF is not allowed"))
		s.wantNo("+sdown")
		s.nodes[0].denying, s.nodes[1].refusing = false, false
		s.wantAll("the warnings end", 3*time.Second, func(status *model.GroupStatus) bool { return len(status.Warnings) == 0 })
	})
}

func TestEmptyPrimaryIsNotCopiedWhileTheFailoverWaits(t *testing.T) {
	t.Parallel()
	eachSeed(t, trio(), func(s scene) {
		keys := s.nodes[1].keys
		for _, each := range s.supervisors {
			each.diskFull = true
		}
		s.nodes[0].crash()
		s.nodes[0].start(false)
		s.nodes[0].syncDelay = 500 * time.Millisecond
		s.Run(time.Minute)
		s.wantNo("+elected-leader")
		for _, each := range s.supervisors {
			each.diskFull = false
		}
		if primary := s.wantSettledOn(1, 2); primary.keys < keys {
			s.t.Fatalf("%d keys are left of %d", primary.keys, keys)
		}
	})
}

func TestSlowRebootIsAFailureOnlyIfAskedFor(t *testing.T) {
	for period, hosts := range map[time.Duration][]int{0: {0}, downAfter: {1, 2}} {
		layout := trio()
		layout.RebootDownAfter = period
		eachSeed(t, layout, func(s scene) {
			old := s.nodes[0]
			old.snapshot = old.dataset
			old.crash()
			old.start(true)
			old.loadedAt = s.now.Add(3 * downAfter)
			s.Run(4 * downAfter)
			s.wantSettledOn(hosts...)
		})
	}
}

func TestRunawayScriptIsKilled(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[1].busy = true
		s.Run(downAfter - 10*time.Millisecond)
		if !s.nodes[1].busy {
			s.t.Fatal("the script was killed before the node was down")
		}
		s.await("-sdown", 3*downAfter)
	})
}

func TestRemovedGroupStartsAfresh(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		s.nodes[0].crash()
		first := s.wantSettledOn(1, 2)
		changed := s.supervisors[0]
		settings := changed.status().Settings
		changed.input(changed.life, func(now model.Time) { changed.core.Remove(now, group0) })
		delete(changed.statuses, group0)
		s.Run(5 * time.Second)
		if len(changed.disk.Groups) != 0 || len(changed.watching) != 0 || changed.status() != nil {
			s.t.Fatalf("left of the group: %+v, %v", changed.disk.Groups, changed.watching)
		}
		clear(s.record.announced)
		changed.monitored, settings.Primary = first.host, first.addr
		changed.input(changed.life, func(now model.Time) { changed.core.Monitor(now, settings) })
		s.wantAll("it has caught up", 5*time.Second, func(status *model.GroupStatus) bool {
			return len(status.Peers) == 2 && status.ConfigEpoch > 0
		})
		s.supervisors[1].crash()
		first.crash()
		s.wantSettledOn(3 - first.host)
	})
}

func TestSlowPromotionOfADemotedPrimaryIsAwaited(t *testing.T) {
	layout := trio()
	layout.Priorities = []int{100, 0, 0}
	eachSeed(t, layout, func(s scene) {
		primary := s.nodes[0]
		primary.follow(s.nodes[1])
		s.await("+selected-slave", 5*downAfter)
		s.freeze(&primary.process, "the chosen node", 3*downAfter/4)
		s.await("+promoted-slave", downAfter)
		s.wantNo("-failover-abort-slave-timeout")
	})
}

func TestStallDoesNotUseUpTheWaitForTheDisk(t *testing.T) {
	const saveTime = 280 * time.Millisecond
	eachSeed(t, trio(), func(s scene) {
		for _, each := range s.supervisors {
			each.diskDelay = saveTime
		}
		s.nodes[0].crash()
		s.await("+promoted-slave", 5*downAfter)
		for _, each := range s.supervisors {
			s.freeze(&each.process, "a supervisor", 250*time.Millisecond)
		}
		s.await("+switch-master", downAfter)
		if waited := s.times("+switch-master")[0].Sub(s.times("+promoted-slave")[0]); waited < saveTime {
			s.t.Fatalf("the new primary was announced after %v, unsaved", waited)
		}
	})
}

// No supervisor has seen the history that the replicas copied, and one of them has left it behind.
func TestCopyPromotedByALostLeaderRejoins(t *testing.T) {
	eachSeed(t, trio(), func(s scene) {
		for _, each := range s.supervisors {
			each.crash()
		}
		s.nodes[0].crash()
		s.nodes[0].start(false)
		s.nodes[0].keys = 5
		s.Run(2 * time.Second)
		s.nodes[0].crash()
		s.Run(200 * time.Millisecond)
		s.nodes[0].start(false)
		s.nodes[0].follow(s.nodes[0])
		s.nodes[1].follow(nil)
		for _, each := range s.supervisors {
			each.start()
		}
		s.await("+switch-master", 5*downAfter)
		s.Run(10 * time.Second)
		s.wantSettledOn(2)
	})
}

func TestReplicaTurnsOutToBeATwinWhileItIsPromoted(t *testing.T) {
	layout := trio()
	layout.Nodes = 2
	eachSeed(t, layout, func(s scene) {
		replica, alias := s.nodes[1], nodeAddr(101, 0)
		s.nodeAt[alias] = replica
		for _, each := range s.supervisors {
			each.crash()
			saved := &each.disk.Groups[0]
			saved.Replicas = slices.Insert(saved.Replicas, 0, model.KnownReplica{Addr: alias})
			each.start()
		}
		s.Run(time.Second)
		delete(s.nodeAt, alias)
		s.Run(3 * downAfter)
		s.nodes[0].crash()
		s.await("+selected-slave", 2*downAfter)
		s.nodeAt[alias] = replica
		s.freeze(&replica.process, "the replica", 3*downAfter/4)
		s.wantSettledOn(1)
	})
}
