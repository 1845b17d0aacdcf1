package up

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// signalInterval is longer than a primary waits for its replicas, which a second signal cuts short.
	signalInterval = 15 * time.Second
	stopPatience   = 2 * signalInterval
	logTailBytes   = 2048
)

// child is one node or supervisor. Only one goroutine at a time may use it.
type child struct {
	name    string
	port    uint16
	log     string
	tether  *os.File
	inherit []*os.File

	cmd     *exec.Cmd
	started time.Time
	// logStart is where this launch's lines begin.
	logStart int64
	exited   chan struct{}
}

func (c *child) launch(executable string, args []string) error {
	log, err := os.OpenFile(c.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	if c.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	cmd := exec.Command(executable, args...)
	// A PICKET_* variable meant for another supervisor would override the config.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PICKET_") })
	cmd.Env = append(cmd.Env, tetherVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = c.tether, log, log, c.inherit
	// Ctrl-C must not reach the children, which stop in an order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", c.name, err)
	}
	exited := make(chan struct{})
	c.cmd, c.started, c.exited = cmd, time.Now(), exited
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	return nil
}

func (c *child) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// failed tells a child that gave up from one that was told to stop, or killed.
func (c *child) failed() bool { return c.cmd.ProcessState.ExitCode() > 0 }

// obituary describes a child that has exited.
func (c *child) obituary() string {
	text := fmt.Sprintf("%s (pid %d) ended, %s", c.name, c.cmd.Process.Pid, c.cmd.ProcessState)
	if !c.failed() {
		return text
	}
	if cause := c.lastWords(); cause != "" {
		text += ": " + cause
	}
	return text + "; its log is " + c.log
}

// lastWords is the error with which the child exited, if it printed one.
func (c *child) lastWords() string {
	log, err := os.Open(c.log)
	if err != nil {
		return ""
	}
	defer func() { _ = log.Close() }()
	end, _ := log.Seek(0, io.SeekEnd)
	tail, _ := io.ReadAll(io.NewSectionReader(log, max(c.logStart, end-logTailBytes), logTailBytes))
	_, cause, _ := strings.Cut("\n"+string(tail), "\npicket: ")
	return strings.TrimSpace(cause)
}

// stop ends the child if it is running. It returns a remark if that went badly.
func (c *child) stop() (remark string) {
	if c.cmd == nil || c.hasExited() {
		return ""
	}
	c.thaw()
	// A signal fails only if the child has just exited.
	if terminate(func(s syscall.Signal) { _ = c.cmd.Process.Signal(s) }, c.exited) {
		<-c.exited
		return fmt.Sprintf("%s did not stop within %v and was killed; its log is %s", c.name, stopPatience, c.log)
	}
	if c.failed() {
		return c.obituary()
	}
	return ""
}

// thaw undoes kill -STOP, with which a user may have provoked a failover.
func (c *child) thaw() {
	if c.cmd != nil {
		_ = c.cmd.Process.Signal(syscall.SIGCONT)
	}
}
