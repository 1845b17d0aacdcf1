package heapsize

import (
	"slices"
	"testing"
	"unsafe"
)

// A slice that grows from nothing gets all the room of its class.
func TestSizesAreTheAllocators(t *testing.T) {
	for size := 1; size < 100_000; size += 1 + size/200 {
		if want := cap(slices.Grow([]byte(nil), size)); Bytes(size) != int64(want) {
			t.Fatalf("%d bytes take %d, want %d", size, Bytes(size), want)
		}
		const word = int64(unsafe.Sizeof(&size))
		count := size/int(word) + 1
		room := int64(cap(slices.Grow([]*int(nil), count))) * word
		if got := Of[*int](count); got != room && got != room+header {
			t.Fatalf("%d pointers take %d bytes, but get room for %d", count, got, room)
		}
	}
}
