package store

import (
	"errors"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// resident asks the kernel how much of some chunks is in memory.
func resident(t *testing.T, chunks [][]byte) (sum int) {
	pages := make([]byte, chunkSize/os.Getpagesize())
	for _, chunk := range chunks {
		_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&chunk[0])), chunkSize, uintptr(unsafe.Pointer(&pages[0])))
		if errors.Is(errno, unix.ENOMEM) { // Not mapped.
			continue
		}
		if errno != 0 {
			t.Fatal(errno)
		}
		for _, state := range pages {
			sum += int(state&1) * os.Getpagesize()
		}
	}
	return sum
}

func TestMemoryGoesBackToTheSystem(t *testing.T) {
	const keys, valueLen = 50_000, 400
	for name, empty := range map[string]func(*Keyspace){
		"Release": (*Keyspace).Release,
		"Flush":   func(k *Keyspace) { k.DB(0).Flush() },
		"Delete": func(k *Keyspace) {
			for i := range keys {
				k.DB(0).Delete(numbered(new([16]byte), i))
			}
		},
		"Release during a snapshot": func(k *Keyspace) {
			s, _ := k.Snapshot()
			k.Release()
			s.Close()
		},
		"Flush during a snapshot": func(k *Keyspace) {
			s, _ := k.Snapshot()
			k.DB(0).Flush()
			drain(s)
			s.Close()
		},
	} {
		k := newKeyspace(t, 1, segmentWords)
		fill(k.DB(0), keys, valueLen)
		chunks := slices.Clone(k.DB(0).table.slabs.chunks)
		before := resident(t, chunks)
		empty(k)
		k.unmapping.Wait()
		if after := resident(t, chunks); before < keys*valueLen || after > (warmPages+1)*pageSize || k.Usage().Used() > pageSize {
			t.Errorf("%s: %d bytes resident before, %d after, %d in use", name, before, after, k.Usage().Used())
		}
	}
}
