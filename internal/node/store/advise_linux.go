package store

import "golang.org/x/sys/unix"

// discardAdvice makes the system take a page back.
const discardAdvice = unix.MADV_DONTNEED

// avoidHugePages keeps a small database small, and a first touch quick.
func avoidHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // Refused by a kernel that has none.
}
