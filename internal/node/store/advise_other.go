//go:build !linux

package store

import "golang.org/x/sys/unix"

// discardAdvice lets the system take a page back when it is short of memory.
const discardAdvice = unix.MADV_FREE

func avoidHugePages([]byte) {}
