package socket

import (
	"syscall"
	"unsafe"
)

// The sockets never block, so these calls skip the scheduler's bookkeeping.

func read(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_READ, fd, p) }

func write(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, p) }

func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}
