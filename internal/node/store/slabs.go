package store

import (
	"fmt"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	wordSize  = 8
	maxBlock  = 16 << 10
	pageSize  = 128 << 10 // holds blocks of one size class
	chunkSize = 4 << 20   // mapped at a time
	refBits   = 36
	maxChunks = (wordSize << refBits) / chunkSize

	// Size classes are a word apart up to fineLimit, then eight to each doubling.
	fineLimit  = 256
	classCount = fineLimit/wordSize + 6*8

	// warmPages is how many empty pages are kept from the system, so that a key
	// that comes and goes costs no system call.
	warmPages = 8

	none = -1
)

// ref is the address of a block among its slabs, in words.
type ref uint64

// slabs allocates blocks outside the Go heap. Only Compact moves them, and nothing
// is unmapped before unmap.
type slabs struct {
	chunks     [][]byte
	pages      []page
	roomy      [classCount]int32 // for each class, the first of the pages with room
	gaps       [classCount]gaps
	hand       int32   // where the search for a sparse page goes on
	warm       []int32 // empty pages, oldest first
	cold       int32   // the first of the pages given back to the system
	liveSum    int64   // bytes in allocated blocks
	touchedSum int64   // bytes that may be resident
}

type page struct {
	prev, next int32
	blockSize  int32
	freed      int32 // offset of the last freed block, whose first word links to the one before
	carved     int32 // bytes from the start that have been handed out at some time
	live       int32 // bytes in allocated blocks
	touched    int32 // the most that has been carved since the system provided the page
}

func newSlabs() *slabs {
	s := &slabs{cold: none, warm: make([]int32, 0, warmPages)}
	for class := range s.roomy {
		s.roomy[class] = none
	}
	return s
}

// classOf returns the class of a size from 1 to maxBlock, and the size of its blocks.
func classOf(size int) (class, blockSize int) {
	if size <= fineLimit {
		words := (size + wordSize - 1) / wordSize
		return words - 1, words * wordSize
	}
	shift := bits.Len(uint(size-1)) - 4
	steps := (size-1)>>shift + 1 // 9 to 16
	return fineLimit/wordSize + (shift-5)*8 + steps - 9, steps << shift
}

// at returns the memory from a block's start to the end of its chunk.
func (s *slabs) at(r ref) []byte {
	address := uint64(r) * wordSize
	return s.chunks[address/chunkSize][address%chunkSize:]
}

// view returns a block as count values of a type that holds no pointer.
func view[T any](s *slabs, r ref, count int) []T {
	var value T
	memory := s.at(r)[:count*int(unsafe.Sizeof(value))]
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), count)
}

func refAt(number, offset int32) ref {
	return ref((uint64(number)*pageSize + uint64(offset)) / wordSize)
}

// allocate returns a block of arbitrary content.
func (s *slabs) allocate(size int) ref {
	class, blockSize := classOf(size)
	if s.roomy[class] == none {
		s.link(class, s.emptyPage(blockSize))
		s.gaps[class].perPage = int64(pageSize / blockSize)
		s.gaps[class].blocks += s.gaps[class].perPage
	}
	number := s.roomy[class]
	p := &s.pages[number]
	offset := p.freed
	if offset == none {
		offset = p.carved
		p.carved += int32(blockSize)
		if p.carved > p.touched {
			s.touchedSum, p.touched = s.touchedSum+int64(p.carved-p.touched), p.carved
		}
	} else {
		p.freed = view[int32](s, refAt(number, offset), 1)[0]
	}
	p.live += int32(blockSize)
	s.liveSum += int64(blockSize)
	s.gaps[class].blocks--
	if p.isFull(blockSize) {
		s.unlink(class, number)
	}
	return refAt(number, offset)
}

// free takes back a block of the size it was allocated with. It overwrites only
// the block's first word.
func (s *slabs) free(r ref, size int) {
	class, blockSize := classOf(size)
	number := int32(r * wordSize / pageSize)
	p := &s.pages[number]
	if p.isFull(blockSize) {
		s.link(class, number)
	}
	view[int32](s, r, 1)[0] = p.freed
	p.freed = int32(r * wordSize % pageSize)
	p.live -= int32(blockSize)
	s.liveSum -= int64(blockSize)
	s.gaps[class].blocks++
	if p.live == 0 {
		s.unlink(class, number)
		s.shelve(class, number)
	}
}

func (p *page) isFull(blockSize int) bool { return int(p.live)+blockSize > pageSize }

func (s *slabs) link(class int, number int32) {
	first := s.roomy[class]
	s.pages[number].prev, s.pages[number].next = none, first
	if first != none {
		s.pages[first].prev = number
	}
	s.roomy[class] = number
}

func (s *slabs) unlink(class int, number int32) {
	p := s.pages[number]
	if p.prev == none {
		s.roomy[class] = p.next
	} else {
		s.pages[p.prev].next = p.next
	}
	if p.next != none {
		s.pages[p.next].prev = p.prev
	}
}

// shelve keeps an emptied page for any class, and gives back the oldest such page.
func (s *slabs) shelve(class int, number int32) {
	s.gaps[class].blocks -= s.gaps[class].perPage
	if len(s.warm) == warmPages {
		oldest := s.warm[0]
		s.warm = append(s.warm[:0], s.warm[1:]...)
		// Refused for locked memory, which then merely stays resident.
		_ = unix.Madvise(s.at(refAt(oldest, 0))[:pageSize], discardAdvice)
		s.touchedSum -= int64(s.pages[oldest].touched)
		s.pages[oldest] = page{next: s.cold}
		s.cold = oldest
	}
	s.warm = append(s.warm, number)
}

func (s *slabs) emptyPage(blockSize int) (number int32) {
	switch {
	case len(s.warm) > 0:
		number, s.warm = s.warm[len(s.warm)-1], s.warm[:len(s.warm)-1]
	case s.cold != none:
		number, s.cold = s.cold, s.pages[s.cold].next
	default:
		if len(s.pages) == len(s.chunks)*(chunkSize/pageSize) {
			s.mapChunk()
		}
		number = int32(len(s.pages))
		s.pages = append(s.pages, page{})
	}
	s.pages[number] = page{blockSize: int32(blockSize), freed: none, touched: s.pages[number].touched}
	return number
}

func (s *slabs) mapChunk() {
	if len(s.chunks) == maxChunks {
		panic("store: a database has outgrown 512 GiB of slabs")
	}
	memory, err := unix.Mmap(-1, 0, chunkSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(fmt.Errorf("store: out of memory: %w", err))
	}
	avoidHugePages(memory)
	s.chunks = append(s.chunks, memory)
}

// unmap gives all memory back.
func (s *slabs) unmap() {
	for _, chunk := range s.chunks {
		if unix.Munmap(chunk) != nil { // The process is at its limit of mappings.
			_ = unix.Madvise(chunk, discardAdvice)
		}
	}
	*s = slabs{}
}
