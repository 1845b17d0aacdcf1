package e2e

import (
	"fmt"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// crashWithOneReplicaBehind loses a write on its way to one replica, then kills the primary.
func crashWithOneReplicaBehind(d *deployment, behind *node) {
	d.t.Helper()
	d.network.cut([]*member{d.primary.member}, []*member{behind.member})
	write := d.primary.Client().Pipeline()
	write.Set(d.t.Context(), "late", "value", 0)
	copies := write.Do(d.t.Context(), "WAIT", 1, 0)
	_, err := write.Exec(d.t.Context())
	must(d.t, err)
	wantEqual(d.t, "the count of replicas that confirm the write", copies.Val(), any(int64(1)))
	d.primary.Kill()
	wantEqual(d.t, "the cut replica holding the late write", behind.holds("late"), false)
}

func TestFreshnessOutranksPriorityUntilItCatchesUp(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind, priorities: []int{1, 100}, proxied: true})
		preferred, freshest := d.replicas[0], d.replicas[1]
		crashWithOneReplicaBehind(d, preferred)
		second := fmt.Sprintf("+switch-master %s %s %s", d.name, freshest.hostAndPort(), preferred.hostAndPort())
		for _, s := range d.supervisors {
			s.events.await(second)
		}
		d.awaitLeader().events.wantInOrder(d.switchEvent(freshest), second)
		wantEqual(t, "the last primary", d.awaitOnePrimary(), preferred)
		wantEqual(t, "the preferred replica holding the late write", preferred.holds("late"), true)
		preferred.write("after", freshest)
	})
}

func TestPriorityZeroIsNeverPromoted(t *testing.T) {
	t.Parallel()
	t.Run("although freshest", func(t *testing.T) {
		t.Parallel()
		d := deploy(t, layout{priorities: []int{0, 100}, proxied: true})
		crashWithOneReplicaBehind(d, d.replicas[1])
		wantEqual(t, "the promoted node", d.awaitSwitch(d.group), d.replicas[1])
	})
	t.Run("although alone", func(t *testing.T) {
		t.Parallel()
		d := deploy(t, layout{priorities: []int{0}})
		d.primary.Kill()
		d.awaitEvent("-failover-abort-no-good-slave " + d.primaryPayload())
		d.wantNoPromotion()
	})
}

func TestGroupWithoutAPrimaryElectsItsBestCopy(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		for name, upstream := range map[string]func(*deployment) int{
			"all are replicas": func(d *deployment) int { return testbed.Port(d.t) },
			"they form a ring": func(d *deployment) int { return d.replicas[0].publicPort },
		} {
			t.Run(name, func(t *testing.T) {
				d := deploy(t, layout{nodeKind: kind, proxied: true})
				behind := d.replicas[0]
				d.network.cut([]*member{d.primary.member}, []*member{behind.member})
				d.primary.write("late", d.replicas[1])
				d.primary.Do("REPLICAOF", testbed.Host, upstream(d))
				d.awaitEvent("+promoted-slave")
				d.network.heal()
				primary := d.awaitOnePrimary()
				wantEqual(t, "the laggard's election", primary == behind, false)
				primary.write("after", d.nodes()...)
				for _, n := range d.nodes() {
					wantEqual(t, n.String()+" holding the late write", n.holds("late"), true)
				}
			})
		}
	})
}
