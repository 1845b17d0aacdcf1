//go:build !linux

package rawio

import "syscall"

// Read is the system call.
func Read(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

// Write is the system call.
func Write(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }
