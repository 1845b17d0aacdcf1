package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestCrashFailover(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{
		"redis":                             {nodeKind: testbed.Redis},
		"valkey":                            {nodeKind: testbed.Valkey},
		"picket-node":                       {nodeKind: testbed.PicketNode},
		"picket-node-under-redis-sentinel":  {nodeKind: testbed.PicketNode, supervisorKind: testbed.RedisSentinel},
		"picket-node-under-valkey-sentinel": {nodeKind: testbed.PicketNode, supervisorKind: testbed.ValkeySentinel},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deploy(t, l)
			d.primary.Kill()
			promoted := d.awaitSwitch(d.group)
			other := d.otherReplica(promoted)
			other.awaitFollowing(promoted)
			promoted.write("after", other)
			wantLeaderEvents(d, d.awaitLeader(), promoted)

			d.primary.Start()
			d.awaitEvent("+convert-to-slave " + d.replicaPayload(d.primary, promoted))
			d.primary.awaitFollowing(promoted)
			wantEqual(t, "the old primary holding both keys", d.primary.holds("seed") && d.primary.holds("after"), true)

			for _, s := range d.supervisors {
				s.events.wantInOrder(d.switchEvent(promoted), "+slave "+d.replicaPayload(other, promoted))
				s.events.wantInOrder(d.switchEvent(promoted), "+slave "+d.replicaPayload(d.primary, promoted))
				wantEqual(t, "the count of switches", len(s.events.matching("+switch-master")), 1)
				if s.Kind == testbed.PicketSupervisor {
					wantEqual(t, "the config file", readFile(t, s.ConfigPath), s.config)
				}
			}
		})
	}
}

func wantLeaderEvents(d *deployment, leader *supervisor, promoted *node) {
	d.t.Helper()
	primary, chosen := d.primaryPayload(), d.replicaPayload(promoted, d.primary)
	other := d.replicaPayload(d.otherReplica(promoted), d.primary)
	epoch := leader.status(d.group)["config-epoch"]

	objectivelyDown := leader.events.await("+odown " + primary + " #quorum").text
	if !strings.HasSuffix(objectivelyDown, " 2/2") && !strings.HasSuffix(objectivelyDown, " 3/2") {
		d.t.Errorf("%q does not count 2 or 3 reports of 2 needed", objectivelyDown)
	}
	promotion := []string{
		"+sdown " + primary,
		objectivelyDown,
		"+new-epoch " + epoch,
		"+try-failover " + primary,
		"+vote-for-leader " + leader.id() + " " + epoch,
		"+elected-leader " + primary,
		"+failover-state-select-slave " + primary,
		"+selected-slave " + chosen,
		"+failover-state-send-slaveof-noone " + chosen,
		"+failover-state-wait-promotion " + chosen,
		"+promoted-slave " + chosen,
		"+failover-state-reconf-slaves " + primary,
	}
	announcement := []string{d.switchEvent(promoted)}
	repointing := []string{
		"+slave-reconf-sent " + other,
		"+slave-reconf-inprog " + other,
		"+slave-reconf-done " + other,
		"+failover-end " + primary,
	}
	if leader.Kind == testbed.PicketSupervisor {
		leader.events.wantInOrder(slices.Concat(promotion, announcement, repointing)...)
	} else {
		leader.events.wantInOrder(slices.Concat(promotion, repointing, announcement)...)
	}
}

func TestCrashDownAfterOverridesDownAfter(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{
		downAfter:        10 * time.Minute,
		supervisorConfig: []string{groupSetting("crash-down-after-milliseconds", "200")},
	})
	d.primary.Kill()
	d.awaitSwitch(d.group).write("after")
}

func TestGroupsFailOverTogetherOnOneLinkPerPeer(t *testing.T) {
	t.Parallel()
	d := deploy(t, layout{groups: 3, priorities: []int{100}, proxied: true})
	oneLinkPerPeer := func() error {
		for _, s := range d.supervisors {
			if links := d.network.connectionsTo(s.member); links != 2 {
				return fmt.Errorf("two peers hold %d connections to %s", links, s)
			}
		}
		return nil
	}
	testbed.Retry(t, oneLinkPerPeer)
	for _, g := range d.groups {
		g.primary.Kill()
	}
	for _, g := range d.groups {
		d.awaitSwitch(g).write("after")
	}
	testbed.Retry(t, oneLinkPerPeer)
}
