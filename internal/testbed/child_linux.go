package testbed

import "syscall"

// childAttributes makes a child die with a test binary that ran no cleanup, as
// after a timeout or a panic.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
