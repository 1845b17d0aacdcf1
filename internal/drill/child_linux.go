package drill

import "syscall"

// childAttributes keep Ctrl-C from a child, and have it die with the drill even if it is frozen.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
