//go:build !linux

package subprocess

import "os/exec"

func dieWithParent(*exec.Cmd) {}
