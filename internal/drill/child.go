package drill

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/partition"
	"github.com/picket-ha/picket/internal/subprocess"
)

const (
	loopback = "127.0.0.1"
	logName  = "output.log"
)

// child is a node or a supervisor, behind its proxy.
type child struct {
	name, dir string
	endpoint  *partition.Endpoint
	cmd       *exec.Cmd
	exited    <-chan struct{}
	// killed is set once its end is the drill's own doing.
	killed bool
}

// addr is the proxy's, by which the others know it.
func (c *child) addr() model.Addr { return model.Addr{Host: loopback, Port: uint16(c.endpoint.Port)} }

func (c *child) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return c.cmd != nil
	}
}

func (c *child) pid() int {
	if !c.running() {
		return 0
	}
	return c.cmd.Process.Pid
}

// launch runs a command on a config file with these lines.
func (c *child) launch(command, lines []string) error {
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(c.dir, c.name+".conf")
	if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(c.dir, logName))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(command[0], append(slices.Clone(command[1:]), file)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not reach it.
	// These would point a child at the user's own files, webhooks or service manager.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PICKET_") || strings.HasPrefix(variable, "NOTIFY_SOCKET=")
	})
	exited, err := subprocess.Start(cmd)
	if err != nil {
		return fmt.Errorf("starting %s: %w", c.name, err)
	}
	c.cmd, c.exited = cmd, exited
	return nil
}

// signal goes to its process group, as Redis forks to save.
func (c *child) signal(signal syscall.Signal) {
	if pid := c.pid(); pid != 0 {
		_ = syscall.Kill(-pid, signal) // It fails only if the child has just exited.
	}
}

func (c *child) kill() {
	if c.killed = true; c.cmd != nil {
		c.signal(syscall.SIGKILL)
		<-c.exited
	}
}

// accident is nil unless the child has ended by itself.
func (c *child) accident() error {
	if c.cmd == nil || c.killed || c.running() {
		return nil
	}
	log, _ := os.ReadFile(filepath.Join(c.dir, logName))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("%s ended, %v: %.600s", c.name, c.cmd.ProcessState, strings.Join(lines[max(0, len(lines)-3):], " / "))
}
