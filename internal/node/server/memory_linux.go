package server

import "golang.org/x/sys/unix"

// systemMemory returns the size of the machine's memory, or 0 if it is not known.
func systemMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad address.
	return int64(info.Totalram) * int64(info.Unit)
}
