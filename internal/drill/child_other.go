//go:build !linux

package drill

import "syscall"

// childAttributes only lets the package compile: Run refuses other systems.
func childAttributes() *syscall.SysProcAttr { return nil }
