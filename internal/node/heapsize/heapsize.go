package heapsize

import (
	"slices"
	"unsafe"
)

const (
	// Classes are 8 bytes apart up to finest, and 16 up to fine.
	finest, fine = 32, 256
	// Past the largest class, a value gets whole pages.
	largest, page = 32 << 10, 8 << 10
	// A value of more than headless bytes that holds pointers starts with a header.
	headless, header = 512, 8
)

var coarseClasses = []int{
	288, 320, 352, 384, 416, 448, 480, 512, 576, 640, 704, 768, 896, 1024, 1152, 1280, 1408, 1536, 1792, 2048,
	2304, 2688, 3072, 3200, 3456, 4096, 4864, 5376, 6144, 6528, 6784, 6912, 8192, 9472, 9728, 10240, 10880,
	12288, 13568, 14336, 16384, 18432, 19072, 20480, 21760, 24576, 27264, 28672, largest,
}

// Bytes is for a string of this length, or a byte slice of this capacity.
func Bytes(size int) int64 {
	switch {
	case size <= finest:
		return roundUp(size, 8)
	case size <= fine:
		return roundUp(size, 16)
	case size > largest:
		return roundUp(size, page)
	}
	class, _ := slices.BinarySearch(coarseClasses, size)
	return int64(coarseClasses[class])
}

// Of is for an array of values that hold pointers, or with a count of 1, for a struct.
func Of[T any](count int) int64 {
	var value T
	size := count * int(unsafe.Sizeof(value))
	if size > headless && size+header <= largest {
		size += header
	}
	return Bytes(size)
}

func roundUp(size, step int) int64 { return int64((size + step - 1) &^ (step - 1)) }
