package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestResetJustAfterACrashStillFailsOver(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind})
		d.primary.Kill()
		d.tell("RESET", "*")
		promoted := d.awaitSwitch(d.group)
		promoted.write("after", d.otherReplica(promoted))
		d.awaitEvent("+reset-master " + d.primaryPayload())
	})
}

func TestStallNeitherDelaysNorCausesAFailover(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind, groups: 2, priorities: []int{100}})
		for _, s := range d.supervisors {
			s.Freeze()
		}
		time.Sleep(2500 * time.Millisecond) // The fault itself: a stall that sends Sentinel into TILT.
		for _, s := range d.supervisors {
			s.Thaw()
		}
		d.failOver()

		healthy := d.groups[1]
		d.awaitRounds(healthy.primary)
		for _, s := range d.supervisors {
			s.events.wantNone("+sdown "+healthy.primaryPayload(), "+switch-master "+healthy.name, "+tilt")
		}
	})
}

func TestNothingIsVotedOrPromotedUnsaved(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deployNodes(t, layout{nodeKind: kind})
		neverWritable := d.addSupervisor()
		must(t, os.Chmod(neverWritable.ConfigPath, 0o400))
		neverWritable.breakDisk()
		neverWritable.start()
		d.addSupervisor().start()
		d.addSupervisor().start()
		d.awaitHealthy()
		const warning = "will not vote or lead until it can save its state"
		neverWritable.awaitLog(warning)
		d.awaitStatus(warning)

		failing := d.supervisors[1]
		repair := failing.breakDisk()
		votedFor, _ := failing.requestVote(d.group, 1, d.supervisors[2].id())
		wantEqual(t, "a vote that cannot be saved", votedFor, "*")
		failing.awaitLog(warning)
		d.primary.Kill()
		d.supervisors[2].events.await("+try-failover")
		d.awaitRounds(d.replicas[0])
		d.wantNoPromotion()

		repair()
		promoted := d.awaitSwitch(d.group, d.supervisors[1:]...)
		for _, s := range d.supervisors {
			s.Kill()
		}
		failing.start()
		wantEqual(t, "the primary after a restart", failing.primaryPort(d.group), promoted.publicPort)
		wantEqual(t, "the read-only config file", readFile(t, neverWritable.ConfigPath), neverWritable.config)
	})
}

// After a failed try, Sentinel waits for twice this.
func slowRetries(kind testbed.Kind) layout {
	return layout{nodeKind: kind, supervisorConfig: []string{groupSetting("failover-timeout", "180000")}}
}

func TestSplitVoteIsRetriedAtOnce(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, slowRetries(kind))
		for i, s := range d.supervisors {
			next := d.supervisors[(i+1)%len(d.supervisors)].id()
			votedFor, _ := s.requestVote(d.group, 1, next)
			wantEqual(t, "the vote of "+s.String(), votedFor, next)
		}
		d.failOver()
	})
}

func TestFailoverOutlivesItsLeader(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		for step, promotions := range map[string]int{"crash-after-election": 0, "crash-after-promotion": 1} {
			t.Run(step, func(t *testing.T) {
				d := deploy(t, slowRetries(kind))
				first := d.supervisors[0]
				d.leaveElectionsTo(first)
				first.Do("SENTINEL", "SIMULATE-FAILURE", step)
				d.primary.Kill()
				wantEqual(t, "the leader's exit code", first.Wait(), 99)
				wantEqual(t, "the count of promoted replicas", strings.Count(d.replicas[0].Info("role")+d.replicas[1].Info("role"), "master"), promotions)
				for _, n := range d.replicas {
					if n.Info("role") == "master" {
						n.write("unannounced")
					}
				}

				d.tell("SET", d.name, "quorum", 2)
				promoted := d.awaitSwitch(d.group)
				wantEqual(t, "the primary holding what the first one took", promoted.holds("unannounced"), promotions == 1)
				first.start()
				wantEqual(t, "the last primary", d.awaitOnePrimary(), promoted)
			})
		}
	})
}
