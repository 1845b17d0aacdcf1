package e2e

import (
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestMinorityNeverPromotes(t *testing.T) {
	t.Parallel()
	d := deploy(t, layout{quorum: 1})
	survivor := d.supervisors[0]
	d.supervisors[1].Kill()
	d.supervisors[2].Kill()
	d.primary.Kill()
	survivor.events.await("+odown " + d.primaryPayload() + " #quorum 1/1")
	d.replicas[0].awaitHellos(2)
	survivor.events.wantNone("+elected-leader")
	d.wantNoPromotion()

	// The failover may be over before the returning supervisor has a subscriber.
	d.supervisors[1].Start()
	promoted := d.awaitSwitch(d.group, survivor)
	testbed.Eventually(t, "the returning supervisor to agree", func() bool {
		return d.supervisors[1].primaryPort(d.group) == promoted.publicPort
	})
}

func TestShortFreezeIsLeftAlone(t *testing.T) {
	t.Parallel()
	const downAfter = 5 * time.Second
	d := deploy(t, layout{downAfter: downAfter})
	d.primary.Freeze()
	time.Sleep(downAfter * 70 / 100)
	d.primary.Thaw()

	d.primary.write("after", d.replicas...)
	// More than one round of hellos, which outlasts the rest of down-after.
	d.primary.awaitHellos(3 * len(d.supervisors))
	for _, s := range d.supervisors {
		s.events.wantNone("+sdown", "+odown", "+new-epoch")
	}
	d.wantNoPromotion()
}

func TestRestartedSupervisorDoesNotVoteTwice(t *testing.T) {
	t.Parallel()
	d := deploy(t, layout{})
	voter, first, second := d.supervisors[0], d.supervisors[1].id(), d.supervisors[2].id()
	const epoch = 7
	votedFor, _ := voter.requestVote(d.group, epoch, first)
	wantEqual(t, "the first vote", votedFor, first)

	voter.Restart()
	votedFor, votedIn := voter.requestVote(d.group, epoch, second)
	wantEqual(t, "the epoch of the standing vote", votedIn, epoch)
	if votedFor != first && votedFor != "*" {
		t.Fatalf("voted for %s and then for %s in one epoch", first, votedFor)
	}
	votedFor, _ = voter.requestVote(d.group, epoch+1, second)
	wantEqual(t, "the vote in the next epoch", votedFor, second)
}

func TestRestartedSupervisorRemembersTheFailover(t *testing.T) {
	t.Parallel()
	d := deploy(t, layout{})
	d.primary.Kill()
	promoted := d.awaitSwitch(d.group)
	epoch := d.awaitLeader().status(d.group)["config-epoch"]
	ids := map[*supervisor]string{}
	for _, s := range d.supervisors {
		ids[s] = s.id()
		s.Kill()
	}
	// One at a time, so that no peer can remind it.
	for _, s := range d.supervisors {
		s.Start()
		wantEqual(t, "the ID", s.id(), ids[s])
		wantEqual(t, "the primary", s.primaryPort(d.group), promoted.publicPort)
		wantEqual(t, "the config epoch", s.status(d.group)["config-epoch"], epoch)
		wantEqual(t, "the count of peers", len(s.list("SENTINELS", d.group)), 2)
		s.Kill()
	}
}

func TestStaleSupervisorNeverDemotesTheNewPrimary(t *testing.T) {
	t.Parallel()
	l := layout{proxied: true}
	if supervisorKind() == testbed.PicketSupervisor {
		l.supervisorConfig = []string{"gossip-port 0"} // Gossip would go round the proxies.
	}
	d := deploy(t, l)
	stale, majority := d.supervisors[0], d.supervisors[1:]
	d.network.cut(
		[]*member{d.primary.member, stale.member},
		[]*member{d.replicas[0].member, d.replicas[1].member, majority[0].member, majority[1].member})
	promoted := d.awaitSwitch(d.group, majority...)
	other := d.otherReplica(promoted)
	d.awaitLeader()
	promoted.write("after", other)
	changes := promoted.roleChanges() + other.roleChanges()

	// The worst order of healing: the stale supervisor sees a second primary while
	// nobody is awake to tell it of the failover.
	for _, s := range majority {
		s.Freeze()
	}
	d.network.heal()
	testbed.Eventually(t, "the stale supervisor to see two primaries", func() bool {
		return stale.list("REPLICAS", d.group)[promoted.publicPort]["role-reported"] == "master"
	})
	promoted.awaitHellos(2)
	wantEqual(t, "the stale supervisor's primary", stale.primaryPort(d.group), d.primary.publicPort)
	for _, s := range majority {
		s.Thaw()
	}

	wantEqual(t, "the primary after healing", d.awaitSwitch(d.group), promoted)
	d.primary.awaitFollowing(promoted)
	promoted.write("healed", d.primary, other)
	wantEqual(t, "the old primary holding the majority's write", d.primary.holds("after"), true)
	wantEqual(t, "the count of role changes on the majority's nodes", promoted.roleChanges()+other.roleChanges(), changes)
}
