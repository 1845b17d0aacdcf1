package operator

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestPickingAVoter(t *testing.T) {
	views := []view{
		{id: "aa11", from: "s:1", Group: snapshot.Group{Peers: []snapshot.Peer{{ID: "aa22", Addr: "s:2"}, {ID: "bb33", Addr: "[::1]:3"}}}},
		{id: "aa22", from: "other:2", Group: snapshot.Group{Peers: []snapshot.Peer{{ID: "cc44", Addr: "s:1"}}}},
	}
	for who, want := range map[string]string{
		" AA2 ": "aa22", "b": "bb33", "[0::1]:3": "bb33", "cc44": "cc44", "other:2": "aa22",
		"aa": "several", "s:1": "several", "dd": "not a voter", "s:9": "not a voter", "": "neither", "host": "neither",
	} {
		var voter snapshot.Peer
		matches, err := voterMatcher(who)
		if err == nil {
			voter, err = pickVoter(views, who, matches)
		}
		if string(voter.ID) != want && (err == nil || voter.ID != "" || len(want) == 4 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %v, %v; want %s", who, voter, err, want)
		}
	}
}

func TestForgetAVoter(t *testing.T) {
	t.Parallel()
	node := testbed.Start(t, testbed.Redis)
	c := Client{Timeout: testbed.Patience}
	var supervisors []*testbed.Server
	var ids []string
	for range 3 {
		s := testbed.Start(t, testbed.PicketSupervisor,
			fmt.Sprintf("sentinel monitor g %s %d 2", testbed.Host, node.Port), "sentinel down-after-milliseconds g 1000")
		supervisors, c.Supervisors, ids = append(supervisors, s), append(c.Supervisors, addrOf(s)), append(ids, fmt.Sprint(s.Do("SENTINEL", "MYID").Val()))
	}
	for _, addr := range c.Supervisors {
		awaitStatus(t, Client{Supervisors: []model.Addr{addr}}, ids...)
	}
	_, err := c.Forget(t.Context(), "g", ids[2])
	wantFailure(t, err, exitRefused)

	supervisors[2].Kill()
	for _, addr := range c.Supervisors[:2] {
		awaitStatus(t, Client{Supervisors: []model.Addr{addr}}, supervisors[2].Addr()+" (down)")
	}
	forgotten, err := c.Forget(t.Context(), "g", supervisors[2].Addr())
	if err != nil || string(forgotten.Voter.ID) != ids[2] || len(forgotten.Voters) != 2 {
		t.Fatalf("got %v, %v", forgotten, err)
	}
	wantParts(t, forgotten.String(), ids...)
	testbed.Eventually(t, "both to forget it", func() bool {
		groups, _, err := c.survey(t.Context(), "g")
		return err == nil && len(groups[0]) == 2 && len(groups[0][0].Peers)+len(groups[0][1].Peers) == 2
	})

	supervisors[1].Kill()
	awaitStatus(t, c, supervisors[1].Addr()+" (down)")
	_, err = c.Forget(t.Context(), "g", ids[1][:12])
	wantFailure(t, err, exitRefused, "consent")
}

func TestCommandLineWithMutualTLSAndAUser(t *testing.T) {
	t.Parallel()
	authority, port := testbed.NewAuthority(t), testbed.Port(t)
	node := testbed.Start(t, testbed.Redis, "user picket on >secret allchannels +@all -slaveof")
	testbed.Start(t, testbed.PicketSupervisor, append(authority.Issue("supervisor").Directives(), fmt.Sprint("tls-port ", port),
		"requirepass other", "user viewer on >view +sentinel|masters",
		fmt.Sprintf("sentinel monitor g %s %d 1", testbed.Host, node.Port), "sentinel auth-user g picket", "sentinel auth-pass g secret")...)
	own := authority.Issue("operator")
	run := func(args ...string) (string, int) {
		cmd := exec.CommandContext(t.Context(), testbed.Picket(t), append(args, "--supervisor", testbed.Addr(port))...)
		cmd.Env = append(os.Environ(), "PICKET_PASSWORD=view")
		output, err := cmd.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			t.Fatal(err)
		}
		return string(output), cmd.ProcessState.ExitCode()
	}
	secure := []string{"--tls", "--cacert", own.CAFile, "--cert", own.CertFile, "--key", own.KeyFile, "--user", "viewer"}
	testbed.Retry(t, func() error {
		if output, code := run(append([]string{"status"}, secure...)...); code != 0 || !strings.Contains(output, "SLAVEOF is denied") {
			return fmt.Errorf("exit code %d: %s", code, output)
		}
		return nil
	})
	if output, code := run(append([]string{"switchover"}, secure...)...); code != exitRefused || !strings.Contains(output, "NOPERM") {
		t.Errorf("switchover: exit code %d: %s", code, output)
	}
	for part, flags := range map[string][]string{
		"use --tls": nil, "failed to verify": secure[:1], "--cert": secure[:3], "missing [key]": secure[:5], "--user": secure[:7],
	} {
		if output, code := run(append([]string{"status"}, flags...)...); code != exitError || !strings.Contains(output, part) {
			t.Errorf("%v: exit code %d: %s", flags, code, output)
		}
	}
}
