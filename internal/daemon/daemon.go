package daemon

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// detachedVariable marks the detached process. PICKET_* would be read as a setting.
	detachedVariable = "_PICKET_DETACHED"
	// readyMark ends the detached process's standard error.
	readyMark      = "\x00"
	maxReportBytes = 64 << 10
)

// Run calls serve: in this process, or in a detached one if detach is set.
// serve calls ready once it is listening.
func Run(ctx context.Context, detach bool, serve func(ready func()) error) error {
	switch detached := os.Getenv(detachedVariable) != ""; {
	case detached && detach:
		_ = os.Unsetenv(detachedVariable) // A script would inherit it.
		return serve(sync.OnceFunc(reportReady))
	case detached:
		// Going on would serve with the defaults, and so with no password.
		return errors.New("daemonize needs a config file that can be read twice, not a pipe")
	case detach:
		return startDetached(ctx)
	}
	return serve(func() {})
}

// reportReady ignores errors: the server is of use even if its starter has gone.
func reportReady() {
	_, _ = os.Stderr.WriteString(readyMark)
	// Standard output is the null device.
	_ = unix.Dup2(unix.Stdout, unix.Stderr)
}

func startDetached(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("daemonize: %w", err)
	}
	cmd := exec.Command(self)
	cmd.Args = os.Args
	cmd.Env = append(os.Environ(), detachedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("daemonize: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	report, err := bufio.NewReader(io.LimitReader(stderr, maxReportBytes)).ReadString(readyMark[0])
	if err == nil {
		return nil
	}
	if len(report) == maxReportBytes {
		_ = cmd.Process.Kill() // It may still be running.
	}
	_ = cmd.Wait() // ProcessState has the outcome.
	if report = strings.TrimSpace(strings.TrimPrefix(report, "picket: ")); report != "" {
		return errors.New(report)
	}
	return fmt.Errorf("the server ended before it was ready: %s", cmd.ProcessState)
}
