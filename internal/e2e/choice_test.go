package e2e

import "testing"

// crashWithOneReplicaBehind loses a write on its way to one replica, then kills the primary.
func crashWithOneReplicaBehind(d *deployment, behind *node) {
	d.t.Helper()
	d.network.cut([]*member{d.primary.member}, []*member{behind.member})
	d.primary.write("late", d.otherReplica(behind))
	d.primary.Kill()
	wantEqual(d.t, "the cut replica holding the late write", behind.holds("late"), false)
}

func TestFreshnessOutranksPriority(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{priorities: []int{1, 100}, proxied: true})
	preferred, freshest := d.replicas[0], d.replicas[1]
	crashWithOneReplicaBehind(d, preferred)
	wantEqual(t, "the promoted node", d.awaitSwitch(d.group), freshest)
	preferred.awaitFollowing(freshest)
	freshest.write("after", preferred)
	wantEqual(t, "the preferred replica holding the late write", preferred.holds("late"), true)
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
