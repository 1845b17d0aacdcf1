//go:build !linux

package testbed

import "syscall"

// childAttributes asks for nothing: only Linux can tie a child to its parent.
func childAttributes() *syscall.SysProcAttr { return nil }
