//go:build !linux

package server

func systemMemory() int64 { return 0 }
