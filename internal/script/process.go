package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/picket-ha/picket/internal/model"
)

// The exit statuses that mean something.
const (
	exitRetry  = 1
	exitGiveUp = 2
)

var errOverTime = errors.New("it ran past its time limit")

// ending is how a run ended. Both numbers are zero for success.
type ending struct {
	signal, status int
	reason         string
}

// launch starts a run, and returns the function that sees it to its end.
func (r *Runner) launch(life context.Context, c *call) (await func()) {
	ctx, kill := context.WithCancelCause(life)
	path := c.argv[0]
	if !filepath.IsAbs(path) {
		path = "./" + path // It is relative to Dir, and never sought on PATH.
	}
	cmd := exec.CommandContext(ctx, path, c.argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.options.Dir, os.Stdout, os.Stderr
	// A shell script usually hangs in a program that it started, so the whole group is killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		kill(nil)
		return func() { r.conclude(life, c, failedStart(err)) }
	}
	r.mu.Lock()
	c.pid, c.kill = cmd.Process.Pid, kill
	r.mu.Unlock()
	return func() {
		defer kill(nil)
		end := endingOf(cmd)
		if cause := context.Cause(ctx); end.signal != 0 && errors.Is(cause, errOverTime) {
			r.options.Report(model.Event{Name: "-script-timeout", Payload: fmt.Sprint(c.argv[0], " ", cmd.Process.Pid), Reason: cause.Error()})
		}
		r.conclude(life, c, end)
	}
}

func (r *Runner) conclude(life context.Context, c *call, end ending) {
	again := r.finish(c, end.signal != 0 || end.status == exitRetry)
	if !again && life.Err() == nil && end != (ending{}) {
		r.options.Report(model.Event{Name: "-script-error", Payload: fmt.Sprintf("%s %d %d", c.argv[0], end.signal, end.status), Reason: end.reason})
	}
}

func endingOf(cmd *exec.Cmd) ending {
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return ending{status: exitGiveUp, reason: err.Error()}
	}
	if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return ending{signal: int(status.Signal())}
	}
	return ending{status: cmd.ProcessState.ExitCode()}
}

// failedStart retries after a shortage, or while the script is being written, as those pass.
func failedStart(err error) ending {
	for _, passing := range []error{syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ETXTBSY} {
		if errors.Is(err, passing) {
			return ending{status: exitRetry, reason: err.Error()}
		}
	}
	return ending{status: exitGiveUp, reason: err.Error()}
}
