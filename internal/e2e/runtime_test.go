package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// change is a run-time command, and a query whose reply tells whether it was applied.
type change struct {
	command, query []any
	shows          string
}

func changesTo(d *deployment) []change {
	return []change{
		{[]any{"SENTINEL", "SET", d.name, "parallel-syncs", 7}, []any{"SENTINEL", "MASTER", d.name}, "parallel-syncs 7"},
		{[]any{"SENTINEL", "MONITOR", "added", testbed.Host, testbed.Port(d.t), 2}, []any{"ROLE"}, "added"},
		{[]any{"SENTINEL", "REMOVE", d.groups[1].name}, []any{"SENTINEL", "CKQUORUM", d.groups[1].name}, "No such master"},
		{[]any{"SENTINEL", "CONFIG", "SET", "sentinel-user", "peer"}, []any{"SENTINEL", "CONFIG", "GET", "sentinel-user"}, "peer"},
		{[]any{"ACL", "SETUSER", "viewer", "on", ">secret", "+ping"}, []any{"ACL", "USERS"}, "viewer"},
	}
}

func (c change) want(s *supervisor, applied bool) {
	s.t.Helper()
	reply := fmt.Sprint(s.Client().Do(s.t.Context(), c.query...).Result())
	if strings.Contains(reply, c.shows) != applied {
		s.t.Errorf("%v applied is %t, want %t: %s", c.command, !applied, applied, reply)
	}
}

func TestRunTimeChangesAreSavedOrRefused(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deployNodes(t, layout{groups: 2, priorities: []int{}})
	s := d.addSupervisor()
	s.start()
	changes := changesTo(d)
	repair := s.breakDisk()
	for _, c := range changes {
		s.wantError("ERR Failed to save config file", c.command...)
		c.want(s, false)
	}
	s.wantError("ERR Failed to save config file", "SENTINEL", "FLUSHCONFIG")
	repair()
	s.Do("SENTINEL", "FLUSHCONFIG")
	s.Restart()
	for _, c := range changes {
		c.want(s, false)
		s.Do(c.command...)
		c.want(s, true)
	}
	s.Restart()
	for _, c := range changes {
		c.want(s, true)
	}
	wantEqual(t, "the config file", readFile(t, s.ConfigPath), s.config)
}

func TestBinarySupervisesUnderSentinelsNames(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	for _, name := range []string{"redis-sentinel", "valkey-sentinel"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deployNodes(t, layout{priorities: []int{}})
			s, link := d.addSupervisor(), filepath.Join(t.TempDir(), name)
			must(t, os.Symlink(testbed.Picket(t), link))
			process := testbed.Run(t, link, s.ConfigPath, "--sentinel", "parallel-syncs", d.name, "7")
			testbed.Eventually(t, name+" to answer", func() bool { return s.Info("picket_version") != "" })
			wantEqual(t, "the primary", s.primaryPort(d.group), d.primary.publicPort)
			wantEqual(t, "the setting from the command line", s.status(d.group)["parallel-syncs"], "7")
			wantEqual(t, "the exit code", process.Terminate(), 0)
		})
	}
}

func TestScriptsFollowAFailover(t *testing.T) {
	t.Parallel()
	d := deploy(t, layout{supervisorConfig: []string{
		groupSetting("notification-script", testbed.RecordingScript(t, "notified")),
		groupSetting("client-reconfig-script", testbed.RecordingScript(t, "reconfigured")),
	}})
	promoted := d.failOver()
	leader := d.awaitLeader()
	for _, s := range d.supervisors {
		role := "observer"
		notices := [][]string{strings.SplitN(d.switchEvent(promoted), " ", 2)}
		if s == leader {
			role = "leader"
			notices = append(notices, []string{"+sdown", d.primaryPayload()}, []string{"+failover-end", d.primaryPayload()})
		}
		for _, notice := range notices {
			testbed.Eventually(t, fmt.Sprintf("%s to notify of %q", s, notice), func() bool {
				return slices.ContainsFunc(s.Recorded("notified"), func(args []string) bool { return slices.Equal(args, notice) })
			})
		}
		testbed.Eventually(t, s.String()+" to reconfigure clients", func() bool { return s.Recorded("reconfigured") != nil })
		want := strings.Fields(strings.Join([]string{d.name, role, "start", d.primary.hostAndPort(), promoted.hostAndPort()}, " "))
		wantEqual(t, "the reconfiguration calls", fmt.Sprintf("%q", s.Recorded("reconfigured")), fmt.Sprintf("%q", [][]string{want}))
	}
}
