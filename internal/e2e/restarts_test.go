package e2e

import (
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestPrimaryThatRestartsEmptyIsReplaced(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind, downAfter: time.Hour})
		if kind != testbed.PicketNode {
			d.primary.configure(t, "repl-diskless-sync-delay 5") // The default. With none, the replicas may win the race.
		}
		d.primary.Restart()
		promoted := d.awaitSwitch(d.group)
		wantEqual(t, "the last primary", d.awaitOnePrimary(), promoted)
		for _, n := range d.nodes() {
			wantEqual(t, n.String()+" holding the data", n.holds("seed"), true)
		}
	})
}

func TestEmptyReplicaIsNeverPromoted(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind})
		empty := d.replicas[0]
		d.primary.Do("SAVE")
		for _, n := range []*node{empty, d.replicas[1], d.primary} {
			n.Kill()
		}
		must(t, os.RemoveAll(empty.snapshotPath()))
		empty.Start()
		wantEqual(t, "the returning replica holding the data", empty.holds("seed"), false)
		d.awaitStatus("lacks the group's history")
		d.awaitRounds(empty)

		d.primary.Start()
		d.replicas[1].Start()
		wantEqual(t, "the primary", d.awaitOnePrimary(), d.primary)
		for _, n := range d.nodes() {
			wantEqual(t, n.String()+" holding the data", n.holds("seed"), true)
		}
		d.wantNoPromotion()
	})
}

func TestEmptyPrimaryWithNoCandidateWaitsForTheOperator(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	for name, keepData := range map[string]bool{"who raises the priority": true, "who accepts the loss": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deploy(t, layout{priorities: []int{0}, downAfter: time.Hour})
			d.primary.configure(t, "repl-diskless-sync-delay 5")
			d.primary.Restart()
			d.awaitStatus("may never be promoted")
			want := d.primary
			if keepData {
				want = d.replicas[0]
				want.Do("CONFIG", "SET", "replica-priority", 100)
			} else {
				// The supervisors each try once, and refuse an operator while one of them does.
				testbed.Eventually(t, "a moment without an election", func() bool {
					output, code := d.operate("switchover", "--accept-data-loss")
					if code != 0 && !strings.Contains(output, "INPROG") {
						t.Fatalf("the switchover exits with %d:\n%s", code, output)
					}
					return code == 0
				})
			}
			wantEqual(t, "the primary", d.awaitOnePrimary(), want)
			wantEqual(t, "the primary holding the data", want.holds("seed"), keepData)
			want.write("after", d.nodes()...)
		})
	}
}

// leaveOnlyAnOlderCopy fails a pair over, lets the new primary take a write and
// die, and brings the old one back. It returns once that has been turned down.
func leaveOnlyAnOlderCopy(t *testing.T, kind testbed.Kind) (d *deployment, older, newer *node) {
	t.Helper()
	d = deploy(t, layout{nodeKind: kind, priorities: []int{100}})
	d.primary.Do("SAVE")
	older, newer = d.primary, d.failOver()
	newer.write("newer")
	newer.Do("SAVE")
	newer.Kill()
	older.Start()
	d.awaitStatus("predates the last failover")
	d.awaitRounds(older)
	for _, s := range d.supervisors {
		wantEqual(t, "the primary named by "+s.String(), s.primaryPort(d.group), newer.publicPort)
	}
	return d, older, newer
}

func TestOlderCopyWaitsForTheNewer(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d, older, newer := leaveOnlyAnOlderCopy(t, kind)
		newer.Start()
		wantEqual(t, "the primary", d.awaitOnePrimary(), newer)
		wantEqual(t, "both nodes holding the newer write", newer.holds("newer") && older.holds("newer"), true)
	})
}

func TestOlderCopyIsPromotedOnlyIfTheLossIsAccepted(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d, older, _ := leaveOnlyAnOlderCopy(t, kind)
		d.wantRefused("predates the last failover", "switchover")
		d.mustOperate("switchover", "--accept-data-loss")
		wantEqual(t, "the primary", d.awaitOnePrimary(), older)
		wantEqual(t, "the older copy holding its data", older.holds("seed"), true)
	})
}

func TestThawedPrimaryIsDemotedAtOnce(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind})
		client, err := net.Dial("tcp", d.primary.Addr())
		must(t, err)
		defer func() { _ = client.Close() }()
		must(t, client.SetDeadline(time.Now().Add(2*testbed.Patience)))
		_, err = io.WriteString(client, "PING\r\n")
		must(t, err)
		_, err = io.ReadFull(client, make([]byte, len("+PONG\r\n")))
		must(t, err)

		d.primary.Freeze()
		promoted := d.awaitSwitch(d.group)
		d.awaitLeader()
		d.primary.Thaw()
		_, err = client.Read(make([]byte, 1))
		wantEqual(t, "the end of the client's connection", err, io.EOF)
		wantEqual(t, "the old primary's role once its client is dropped", d.primary.Info("role"), "slave")
		promoted.write("after", d.primary)
	})
}

func TestPrimaryThatReloadsSlowlyIsReplacedOnlyIfAsked(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{
		groups: 2, priorities: []int{100}, downAfter: time.Hour, nodeConfig: []string{"rdbcompression no"},
		supervisorConfig: []string{groupSetting("master-reboot-down-after-period", "300")},
	})
	patient := d.groups[1]
	for _, g := range []*group{patient, d.group} {
		for i := range 1000 {
			g.primary.Do("SET", strconv.Itoa(i), strings.Repeat("x", 1024))
		}
		g.primary.write("last", g.replicas...)
		g.primary.Do("SAVE")
		g.primary.Kill()
		g.primary.configure(t, "key-load-delay 100000", "loading-process-events-interval-bytes 1024")
		g.primary.Launch()
	}
	wantEqual(t, "the new primary holding the last write", d.awaitSwitch(d.group).holds("last"), true)
	for _, s := range d.supervisors {
		s.events.await("+reboot " + patient.primaryPayload())
	}
	d.awaitRounds(patient.replicas[0])
	wantEqual(t, "the other primary's loading", patient.primary.Info("loading"), "1")
	for _, s := range d.supervisors {
		s.events.wantNone("+sdown " + patient.primaryPayload())
	}
}
