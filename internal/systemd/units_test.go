package systemd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestSystemdFindsNothingWrongWithTheUnits(t *testing.T) {
	verify, dir := exec.Command(testbed.Binary(t, "systemd-analyze"), "verify"), t.TempDir()
	for _, name := range []string{"picket-supervisor.service", "picket-node@.service"} {
		text, err := os.ReadFile(filepath.Join("../../deploy/systemd", name))
		must(t, err)
		// It checks that the program exists.
		unit := strings.ReplaceAll(string(text), "/usr/bin/picket", testbed.Picket(t))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(unit), 0o644))
		verify.Args = append(verify.Args, filepath.Join(dir, name))
	}
	if output, err := verify.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("%v: %s", err, output)
	}
}
