package testbed

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/subprocess"
)

const logTailLines = 120

// Process is a child program that can be stopped and launched again.
type Process struct {
	// Dir is the working directory, which is removed when the test ends.
	Dir string

	t      testing.TB
	name   string
	argv   []string
	cmd    *exec.Cmd
	exited <-chan struct{}
}

// Run launches any command line in a new temporary directory.
func Run(t testing.TB, argv ...string) *Process {
	t.Helper()
	p := newProcess(t, filepath.Base(argv[0]), t.TempDir(), argv)
	p.Launch()
	return p
}

func newProcess(t testing.TB, name, dir string, argv []string) *Process {
	p := &Process{Dir: dir, t: t, name: name, argv: argv}
	t.Cleanup(p.finish)
	return p
}

func (p *Process) finish() {
	if p.cmd == nil {
		return
	}
	<-p.exited // The test's context has ended, which kills the process.
	log := p.Log()
	if _, report, found := strings.Cut(log, "WARNING: DATA RACE"); found {
		p.t.Errorf("%s has a data race:%s", p.name, report)
	} else if p.t.Failed() {
		lines := strings.Split(log, "\n")
		p.t.Logf("log of %s:\n%s", p.name, strings.Join(lines[max(0, len(lines)-logTailLines):], "\n"))
	}
}

// Launch starts the program and does not wait for it to be ready.
func (p *Process) Launch() {
	p.t.Helper()
	if p.Running() {
		p.t.Fatalf("%s is already running", p.name)
	}
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(p.t, err)
	defer func() { _ = log.Close() }()

	cmd := exec.CommandContext(p.t.Context(), p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.Dir, log, log
	exited, err := subprocess.Start(cmd)
	must(p.t, err)
	p.cmd, p.exited = cmd, exited
}

// Running reports whether the program was launched and has not exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// PID returns the process ID of the latest launch.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Wait waits for the program to exit and returns its code, or -1 after a fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.name+" to exit", func() bool { return !p.Running() })
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal to the program, which must be running.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if !p.Running() {
		p.t.Fatalf("cannot signal %s: it is not running", p.name)
	}
	must(p.t, p.cmd.Process.Signal(signal))
}

// Kill ends the program as kill -9 does and waits until it is gone.
func (p *Process) Kill() {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Terminate sends SIGTERM and returns the exit code.
func (p *Process) Terminate() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Freeze stops the program with SIGSTOP. Its sockets stay open and silent.
func (p *Process) Freeze() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
}

// Thaw lets a frozen program continue.
func (p *Process) Thaw() {
	p.t.Helper()
	p.Signal(syscall.SIGCONT)
}

// Log returns the standard output and error of every launch so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logPath())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		p.t.Errorf("read the log of %s: %v", p.name, err)
	}
	return string(text)
}

func (p *Process) logPath() string { return filepath.Join(p.Dir, "output.log") }

// String names the process in test output.
func (p *Process) String() string { return p.name }
