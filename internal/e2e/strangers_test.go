package e2e

import (
	"os"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// takeAddress kills a node, and returns another on its port that has yet to start.
func takeAddress(dead *node, config ...string) *node {
	dead.t.Helper()
	dead.Kill()
	server := testbed.New(dead.t, dead.Kind, dead.Port, config...)
	return &node{t: dead.t, member: &member{Server: server, publicHost: dead.publicHost, publicPort: dead.publicPort}}
}

func TestUnrelatedPrimaryOnAReplicasAddressIsLeftAlone(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind})
		elsewhere := d.startNode()
		elsewhere.write("theirs")
		elsewhere.Do("SAVE")
		stranger := takeAddress(d.replicas[0])
		must(t, os.Rename(elsewhere.snapshotPath(), stranger.snapshotPath()))
		stranger.Start()
		d.awaitWarning(stranger.Addr() + " holds data that is not this group's")
		d.awaitRounds(d.primary)

		wantEqual(t, "the promoted node", d.failOver(), d.replicas[1])
		d.awaitRounds(d.replicas[1])
		wantEqual(t, "the count of role changes on the stranger", stranger.roleChanges(), 0)
		wantEqual(t, "the stranger holding its data", stranger.holds("theirs"), true)
	})
}

func TestDeploymentsThatShareANameAndAnAddressStayApart(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		ours, theirs := deploy(t, layout{nodeKind: kind, priorities: []int{100}}), deploy(t, layout{nodeKind: kind, priorities: []int{100}})
		theirPrimary := theirs.failOver() // Their hellos now carry the higher epoch.

		// Until it has copied its primary, an empty node could be anybody's.
		shared := takeAddress(ours.replicas[0], theirPrimary.ReplicaOf())
		for _, s := range ours.supervisors {
			s.Freeze()
		}
		shared.Start()
		shared.awaitFollowing(theirPrimary)
		for _, s := range ours.supervisors {
			s.Thaw()
		}
		ours.awaitWarning(theirPrimary.Addr() + " shows none of this group's history")
		theirs.awaitRounds(shared)
		ours.awaitRounds(ours.primary)

		for d, primary := range map[*deployment]*node{ours: ours.primary, theirs: theirPrimary} {
			for _, s := range d.supervisors {
				wantEqual(t, "the primary named by "+s.String(), s.primaryPort(d.group), primary.publicPort)
				wantEqual(t, "the count of peers of "+s.String(), len(s.list("SENTINELS", d.group)), 2)
			}
		}
		wantEqual(t, "the count of role changes", ours.primary.roleChanges()+shared.roleChanges(), 0)
	})
}

func TestSupervisorsWithDifferentPrimariesSaySo(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		for name, mistake := range map[string]func(*deployment) *node{
			"one monitors a replica":            func(d *deployment) *node { return d.replicas[0] },
			"one monitors an unrelated primary": func(d *deployment) *node { return d.startNode() },
		} {
			t.Run(name, func(t *testing.T) {
				d := deployNodes(t, layout{nodeKind: kind})
				right, wrong := d.primary, mistake(d)
				if wrong.Info("role") == "master" {
					wrong.write("theirs")
				}
				keys := wrong.Do("KEYS", "*").String()
				d.addSupervisor().start()
				d.layout.supervisorConfig = []string{"gossip-join " + testbed.Addr(d.supervisors[0].Port+testbed.GossipOffset)}
				d.addSupervisor().start()
				d.primary = wrong
				d.addSupervisor().start()
				d.primary = right

				d.awaitWarning("check that every config file monitors the same address")
				d.awaitStatus("supervisors disagree")
				d.awaitRounds(right)
				d.wantNoPromotion()
				wantEqual(t, "the count of role changes", right.roleChanges()+wrong.roleChanges(), 0)
				wantEqual(t, "the other node's data", wrong.Do("KEYS", "*").String(), keys)
			})
		}
	})
}
