// Package heapsize tells how much memory Go's allocator sets aside for a value.
//
// Its figures are those of the allocator's size classes on 64-bit systems. A
// test compares them with the running Go's.
package heapsize
