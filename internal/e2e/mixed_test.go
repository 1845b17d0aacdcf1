package e2e

import (
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// failOverUnder has this supervisor lead a failover, and returns the new primary.
func (d *deployment) failOverUnder(leader *supervisor) *node {
	d.t.Helper()
	d.leaveElectionsTo(leader)
	promoted := d.failOver()
	wantEqual(d.t, "the leader", d.awaitLeader(), leader)
	for _, s := range d.running() {
		wantEqual(d.t, "the config epoch at "+s.String(), s.configEpoch(d.group), leader.configEpoch(d.group))
	}
	return promoted
}

func (s *supervisor) configEpoch(g *group) int64 {
	s.t.Helper()
	epoch, err := strconv.ParseInt(s.status(g)["config-epoch"], 10, 64)
	must(s.t, err)
	return epoch
}

// With the third supervisor dead, the leader cannot do without the other kind's report and vote.
func TestMixedQuorumFailsOverWhicheverKindLeads(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	for _, kinds := range [][]testbed.Kind{
		{testbed.PicketSupervisor, testbed.RedisSentinel, testbed.ValkeySentinel},
		{testbed.PicketSupervisor, testbed.ValkeySentinel, testbed.RedisSentinel},
		{testbed.RedisSentinel, testbed.PicketSupervisor, testbed.ValkeySentinel},
		{testbed.ValkeySentinel, testbed.PicketSupervisor, testbed.RedisSentinel},
	} {
		t.Run(string(kinds[0]+" elected by "+kinds[1]), func(t *testing.T) {
			t.Parallel()
			d := deploy(t, layout{mixed: kinds, downAfter: 2 * time.Second, supervisorConfig: []string{"requirepass supervisor-secret"}})
			leader, absent := d.supervisors[0], d.supervisors[2]
			absent.Kill()
			promoted := d.failOverUnder(leader)
			wantLeaderEvents(d, leader, promoted)
			d.supervisors[1].events.await("+vote-for-leader " + leader.id())
			absent.start()
			wantEqual(t, "the primary once all are back", d.awaitOnePrimary(), promoted)
		})
	}
}

func TestRollingSwapToPicketAndBack(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	sentinels := []testbed.Kind{testbed.RedisSentinel, testbed.ValkeySentinel, testbed.RedisSentinel}
	d := deploy(t, layout{mixed: sentinels, supervisorConfig: []string{"requirepass supervisor-secret"}})
	d.regroup(d.failOverUnder(d.supervisors[0]))
	for _, s := range d.supervisors {
		swap(d, s, testbed.PicketSupervisor, func() string { return readFile(t, s.ConfigPath) })
	}
	for i, s := range d.supervisors {
		swap(d, s, sentinels[i], func() string {
			exported, err := exec.CommandContext(t.Context(), testbed.Picket(t), "config", "export", s.ConfigPath).Output()
			must(t, err)
			return string(exported)
		})
	}
	wantEqual(t, "the last primary holding the first write", d.primary.holds("seed"), true)
}

// swap replaces a supervisor, checks what carries over, and has the newcomer lead a failover.
func swap(d *deployment, s *supervisor, kind testbed.Kind, config func() string) {
	d.t.Helper()
	id, epoch := s.id(), s.configEpoch(d.group)
	_, lastVote := s.requestVote(d.group, 0, id)
	s.Do("SENTINEL", "SET", d.name, "parallel-syncs", epoch+1)
	s.replace(kind, config)

	wantEqual(d.t, "the ID", s.id(), id)
	wantEqual(d.t, "the config epoch", s.configEpoch(d.group), epoch)
	wantEqual(d.t, "the primary", s.primaryPort(d.group), d.primary.publicPort)
	wantEqual(d.t, "a setting changed at run time", s.status(d.group)["parallel-syncs"], strconv.FormatInt(epoch+1, 10))
	_, spent := s.requestVote(d.group, 0, id)
	wantEqual(d.t, "the epoch of the last vote", spent, lastVote)
	d.wantVoters(3)
	d.awaitHealthy()

	d.regroup(d.failOverUnder(s))
	wantEqual(d.t, "the config epoch's advance", s.configEpoch(d.group) > epoch, true)
	d.wantVoters(3)
}
