package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// wantRefusal requires that start-up fails, and prints a line that matches pattern.
func wantRefusal(t *testing.T, s *testbed.Server, pattern string) {
	t.Helper()
	earlier := s.Log()
	s.Launch()
	if code := s.Wait(); code <= 0 {
		t.Errorf("exit code %d, want a failure", code)
	}
	if output := strings.TrimPrefix(s.Log(), earlier); !regexp.MustCompile(pattern).MatchString(output) {
		t.Errorf("output %q does not match %q", output, pattern)
	}
}

func TestWrongConfigLineStopsStartUp(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	// The file starts with two lines, port and bind.
	s := testbed.New(t, testbed.PicketSupervisor, testbed.Port(t), "# a comment", "sentinel monitr orders 127.0.0.1 1 2")
	wantRefusal(t, s, regexp.QuoteMeta(s.ConfigPath)+`\W+(line )?4\b.*monitr`)
}

func TestDamagedStateFileStopsStartUp(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	s := deployNodes(t, layout{priorities: []int{}}).addSupervisor()
	s.Start()
	id, path := s.id(), s.statePath()
	testbed.Retry(t, func() error {
		_, err := os.Stat(path)
		return err
	})
	s.Kill()
	intact := readFile(t, path)

	for _, damaged := range []string{"", intact[:len(intact)/2], strings.Repeat("\x00", len(intact))} {
		must(t, os.WriteFile(path, []byte(damaged), 0o600))
		wantRefusal(t, s.Server, regexp.QuoteMeta(path))
		wantEqual(t, "the damaged file", readFile(t, path), damaged)
	}
	must(t, os.WriteFile(path, []byte(intact), 0o600))
	s.Start()
	wantEqual(t, "the ID once the file is restored", s.id(), id)
}

func TestSIGTERMExitsCleanly(t *testing.T) {
	t.Parallel()
	d := deploy(t, layout{})
	d.replicas[0].Freeze() // A silent node must not hold up the exit.
	for _, s := range d.supervisors {
		wantEqual(t, "the exit code", s.Terminate(), 0)
	}
}

func TestFileRewrittenBySentinel(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{supervisorKind: testbed.RedisSentinel})
	d.primary.Kill()
	promoted := d.awaitSwitch(d.group)
	sentinel := d.supervisors[0]
	id, epoch := sentinel.id(), sentinel.status(d.group)["config-epoch"]
	for _, s := range d.supervisors {
		s.Terminate() // From here on only the file knows.
	}

	rewritten := readFile(t, sentinel.ConfigPath)
	picket := &supervisor{t: t, member: &member{Server: testbed.New(t, testbed.PicketSupervisor, sentinel.Port)}}
	must(t, os.WriteFile(picket.ConfigPath, []byte(rewritten), 0o600))
	picket.Start()
	wantEqual(t, "the ID", picket.id(), id)
	wantEqual(t, "the primary", picket.primaryPort(d.group), promoted.publicPort)
	wantEqual(t, "the config epoch", picket.status(d.group)["config-epoch"], epoch)
	wantEqual(t, "the count of peers", len(picket.list("SENTINELS", d.group)), 2)
	wantEqual(t, "the count of replicas", len(picket.list("REPLICAS", d.group)), 2)
	wantEqual(t, "the config file", readFile(t, picket.ConfigPath), rewritten)
}
