//go:build !linux

package server

import "golang.org/x/sys/unix"

// leaseClock counts suspension on macOS.
const leaseClock = unix.CLOCK_MONOTONIC
