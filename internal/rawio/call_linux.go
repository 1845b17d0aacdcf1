package rawio

import (
	"syscall"
	"unsafe"
)

// Read is the system call. It never sleeps, so no signal interrupts it.
func Read(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_READ, fd, p) }

// Write is the system call.
func Write(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, p) }

func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}
