package e2e

import (
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func (d *deployment) wantVoters(count int) {
	d.t.Helper()
	for _, s := range d.running() {
		wantEqual(d.t, "the count of voters at "+s.String(), len(s.list("SENTINELS", d.group))+1, count)
	}
}

func TestReplacedSupervisorsCanBeForgotten(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind})
		for _, old := range d.running() {
			id := old.id()
			d.addSupervisor().start()
			d.awaitHealthy()
			old.Terminate()
			d.mustOperate("group", "forget", d.name, old.Addr())
			for _, s := range d.running() {
				s.events.await("-sentinel sentinel " + id)
			}
			d.wantVoters(3)
		}

		living := d.running()
		for _, s := range living {
			s.Kill()
		}
		// Two are a majority only if the three that have gone stay forgotten.
		living[0].start()
		living[1].start()
		d.awaitHealthy()
		d.wantVoters(3)
		d.failOver()
	})
}

func TestOnlyAMajorityForgetsAndOnlyTheDead(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{priorities: []int{}})
	survivor, crashed, stopped := d.supervisors[0], d.supervisors[1], d.supervisors[2]
	crashedID, stoppedID := crashed.id(), stopped.id()
	d.wantRefused("stop it first", "group", "forget", d.name, stoppedID)

	stopped.Terminate()
	crashed.Kill()
	survivor.events.await("+sdown sentinel " + stoppedID)
	survivor.events.await("+sdown sentinel " + crashedID)
	d.wantRefused("1 of 3 voters consent", "group", "forget", d.name, stoppedID)
	d.wantVoters(3)

	survivor.Kill()
	survivor.start()
	crashed.start()
	d.awaitHealthy()
	d.wantVoters(3)
	d.mustOperate("group", "forget", d.name, stoppedID)
	survivor.events.await("-sentinel sentinel " + stoppedID)
	crashed.events.await("-sentinel sentinel " + stoppedID)
	d.wantVoters(2)
}
