package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// picket runs a command of the binary, and returns all that it printed and its exit code.
func picket(t testing.TB, args ...string) (output string, code int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testbed.Picket(t), args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0") // The race detector would idle for a second.
	text, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	return string(text), cmd.ProcessState.ExitCode()
}

// operate runs an operator's command against the running supervisors.
func (d *deployment) operate(args ...string) (output string, code int) {
	d.t.Helper()
	for _, s := range d.running() {
		args = append(args, "--supervisor", s.Addr())
	}
	if d.layout.authority != nil {
		own := d.layout.authority.Issue("operator")
		args = append(args, "--cacert", own.CAFile, "--cert", own.CertFile, "--key", own.KeyFile)
	}
	return picket(d.t, args...)
}

func (d *deployment) mustOperate(args ...string) string {
	d.t.Helper()
	output, code := d.operate(args...)
	if code != 0 {
		d.t.Fatalf("picket %q exits with %d:\n%s", args, code, output)
	}
	return output
}

// wantRefused requires the exit code of a refusal, and these words.
func (d *deployment) wantRefused(words string, args ...string) {
	d.t.Helper()
	output, code := d.operate(args...)
	wantContains(d.t, fmt.Sprintf("the output of picket %q", args), output, words)
	wantEqual(d.t, "the exit code", code, 2)
}

// awaitStatus waits until picket status prints this text.
func (d *deployment) awaitStatus(text string) {
	d.t.Helper()
	testbed.Retry(d.t, func() error {
		if output, _ := d.operate("status"); !strings.Contains(output, text) {
			return fmt.Errorf("picket status lacks %q:\n%s", text, output)
		}
		return nil
	})
}

// awaitWarning waits until each supervisor has logged this text, and picket status prints it.
func (d *deployment) awaitWarning(text string) {
	d.t.Helper()
	for _, s := range d.running() {
		s.awaitLog(text)
	}
	d.awaitStatus(text)
}
