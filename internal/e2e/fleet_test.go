package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func (s *supervisor) monitors(name string) bool {
	return s.Client().Do(s.t.Context(), "SENTINEL", "MASTER", name).Err() == nil
}

func (s *supervisor) awaitMonitoring(name string, wanted bool) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprintf("monitoring of %s by %s to be %v", name, s, wanted), func() bool { return s.monitors(name) == wanted })
}

// wantSpread runs a group command, and requires these states of the supervisors, in order.
func wantSpread(t *testing.T, told []*supervisor, states string, args ...string) {
	t.Helper()
	args = append([]string{"group"}, args...)
	for _, s := range told {
		args = append(args, "--supervisor", s.Addr())
	}
	output, code := picket(t, append(args, "--json")...)
	var spread struct{ Supervisors []struct{ State string } }
	if err := json.Unmarshal([]byte(output), &spread); err != nil || code != 0 || fmt.Sprint(spread.Supervisors) != states {
		t.Fatalf("picket %q exits with %d, and should have the states %s:\n%s", args, code, states, output)
	}
}

func TestGroupCommandsReachASupervisorThatWasAway(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	const password = "correct horse"
	d := deploy(t, layout{priorities: []int{}, supervisorConfig: []string{"gossip-key a-long-shared-passphrase", "loglevel debug"}})
	all, absent := d.supervisors, d.supervisors[2]
	wantSpread(t, all[:1], "[{done} {done} {done}]", "set", d.name, "parallel-syncs=3")
	wantEqual(t, "parallel-syncs", absent.status(d.group)["parallel-syncs"], "3")
	wantSpread(t, all, "[{done} {done} {done}]", "add", "brief", testbed.Addr(testbed.Port(t)))

	absent.Kill()
	d.layout.priorities = []int{100}
	added := d.addGroup("added")
	for _, n := range added.nodes() {
		n.Do("ACL", "SETUSER", "picket", "on", ">"+password, "allchannels", "allkeys", "+@all")
	}
	passwordFile := filepath.Join(t.TempDir(), "password")
	must(t, os.WriteFile(passwordFile, []byte(password+"\r\n"), 0o600))
	wantSpread(t, all, "[{done} {done} {away}]", "add", added.name, added.primary.Addr(),
		"down-after-milliseconds", "500", "auth-user=picket", "--auth-pass-file", passwordFile)
	d.wantRefused("Duplicate", "group", "add", added.name, added.primary.Addr())
	wantSpread(t, all, "[{done} {done} {away}]", "remove", "brief")
	d.awaitHealthy()

	wantSpread(t, all, "[{done} {done} {away}]", "pause", added.name)
	d.awaitStatus("PAUSED")
	d.wantRefused("paused", "switchover", added.name)
	added.primary.Kill()
	for _, s := range d.running() {
		s.events.await("+sdown master " + added.name)
	}
	d.awaitStatus("the group is paused")
	d.awaitRounds(added.replicas[0])
	wantEqual(t, "the count of role changes", added.replicas[0].roleChanges(), 0)
	wantSpread(t, all, "[{done} {done} {away}]", "resume", added.name)
	promoted := d.awaitSwitch(added)

	absent.start()
	absent.awaitMonitoring(added.name, true)
	absent.awaitLog("+monitor master " + added.name + " " + promoted.hostAndPort())
	wantEqual(t, "down-after", absent.status(added)["down-after-milliseconds"], "500")
	absent.awaitMonitoring("brief", false)
	testbed.Eventually(t, "three supervisors to log in with the shared password", func() bool {
		clients, err := promoted.Do("CLIENT", "LIST", "TYPE", "pubsub").Text()
		return err == nil && strings.Count(clients, "user=picket") == 3
	})

	for _, s := range all {
		if s.Kill(); strings.Contains(s.Log(), password) {
			t.Errorf("%s logged the password", s)
		}
	}
	absent.start()
	wantEqual(t, "the primary after a restart alone", absent.primaryPort(added), promoted.publicPort)
	wantEqual(t, "monitoring of the removed group", absent.monitors("brief"), false)
	output, code := d.operate("group", "pause", d.name, "--supervisor", all[0].Addr(), "--supervisor", all[1].Addr())
	wantContains(t, "a pause by a minority", output, "2 of 3 voters have not confirmed")
	wantEqual(t, "its exit code", code, 3)
}

func TestForgettingReachesASupervisorThatWasAway(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deployNodes(t, layout{priorities: []int{}})
	for range 5 {
		d.addSupervisor().start()
	}
	d.awaitHealthy()
	absent, retired := d.supervisors[3], d.supervisors[4]
	absent.Kill()
	retired.Kill()
	d.mustOperate("group", "forget", d.name, retired.Addr())
	absent.start()
	absent.awaitLog("-sentinel sentinel")
	wantEqual(t, "the count of its peers", len(absent.list("SENTINELS", d.group)), 3)
}
