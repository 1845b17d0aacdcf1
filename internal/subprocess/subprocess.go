// Package subprocess starts programs that must not outlive this one, for picket drill and the test bed.
//
// On Linux the kernel kills such a child when its parent ends, even if the child is
// frozen and the parent has run no cleanup. Other systems have no such tie.
package subprocess

import (
	"os/exec"
	"runtime"
)

// Start starts cmd and waits for it in the background. Once exited is closed, cmd.ProcessState has the outcome.
func Start(cmd *exec.Cmd) (exited <-chan struct{}, err error) {
	dieWithParent(cmd)
	started, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		// The parent-death signal fires when the forking thread ends, so keep it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // ProcessState has the outcome.
	}()
	return ended, <-started
}
