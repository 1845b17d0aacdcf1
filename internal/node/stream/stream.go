package stream

import (
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/picket-ha/picket/internal/node/heapsize"
	"github.com/picket-ha/picket/internal/node/store"
)

// maxBlockBytes holds whatever the Limits are, so that a block always fits a string of an RDB file.
const maxBlockBytes = 16 << 20

// Limits say when a block is full. Zero is no limit.
type Limits struct{ Entries, Bytes int }

// Counters are what a stream remembers of entries that may be gone.
type Counters struct {
	// Last is the latest ID given out, and MaxDeleted the highest that Delete has removed.
	Last, MaxDeleted ID
	// Added counts every entry that the stream ever had.
	Added int64
}

// Stream is a log of entries. Unlike other collections, it may be empty.
type Stream struct {
	counters Counters
	blocks   []*block
	length   int
	groups   map[string]*Group
	// bytes is the footprint of the blocks and the groups.
	bytes int64
}

// New returns an empty stream.
func New() *Stream { return &Stream{} }

// Type returns store.Stream.
func (s *Stream) Type() store.Type { return store.Stream }

// Len returns the number of entries.
func (s *Stream) Len() int { return s.length }

// Encoding returns the name that OBJECT ENCODING gives.
func (s *Stream) Encoding() string { return "stream" }

// Footprint estimates the bytes of heap that the stream takes, in constant time.
func (s *Stream) Footprint() int64 { return heapsize.Of[Stream](1) + s.bytes }

// Clone takes time by the number of blocks and consumers, and not of entries or pending entries.
func (s *Stream) Clone() store.Object {
	clone := &Stream{counters: s.counters, blocks: make([]*block, len(s.blocks)), length: s.length, bytes: s.bytes}
	for i, b := range s.blocks {
		twin := *b
		twin.borrowed = true
		clone.blocks[i] = &twin
	}
	if len(s.groups) > 0 {
		clone.groups = make(map[string]*Group, len(s.groups))
		for name, g := range s.groups {
			clone.groups[name] = g.cloneFor(clone)
		}
	}
	return clone
}

// Counters returns the stream's counters.
func (s *Stream) Counters() Counters { return s.counters }

// SetCounters takes a last ID that no entry is above, and a count that is at least Len.
// It returns the groups that had read more than that count, and now have it as theirs.
func (s *Stream) SetCounters(counters Counters) (lowered []*Group) {
	s.counters = counters
	for _, g := range s.Groups() {
		if g.read > counters.Added {
			g.read, lowered = counters.Added, append(lowered, g)
		}
	}
	return lowered
}

// Append adds an entry, given as names and values in turn.
func (s *Stream) Append(id ID, pairs [][]byte, limits Limits) {
	all := strided{pairs, 1}
	if size := all.size(); !s.hasRoom(size, limits) {
		s.open(id, strided{pairs, 2}, size)
	}
	if s.tail().hasNames(pairs) {
		s.add(id, len(pairs)/2, true, strided{pairs[1:], 2})
	} else {
		s.add(id, len(pairs)/2, false, all)
	}
}

// OpenBlock starts a block as a file had it. Load must follow, with the same ID.
// Append would not do: it could store long names again and again that the file has once.
func (s *Stream) OpenBlock(first ID, names [][]byte) { s.open(first, strided{names, 1}, 0) }

// Load adds an entry to the open block: values for the block's names, or else names and values in turn.
func (s *Stream) Load(id ID, words [][]byte, sharesNames bool) {
	fields := len(words)
	if !sharesNames {
		fields /= 2
	}
	s.add(id, fields, sharesNames, strided{words, 1})
}

func (s *Stream) tail() *block { return s.blocks[len(s.blocks)-1] }

func (s *Stream) hasRoom(size int, limits Limits) bool {
	if len(s.blocks) == 0 {
		return false
	}
	b := s.tail()
	size += len(b.data)
	return (limits.Entries == 0 || b.added < limits.Entries) && (limits.Bytes == 0 || size < limits.Bytes) && size < maxBlockBytes
}

// open expects the new block to grow as large as the one before it, and gives back what that one did not use.
func (s *Stream) open(first ID, names strided, size int) {
	const header, maxGuess = 8, 8 << 10
	room := size + header
	if len(s.blocks) > 0 {
		full := s.tail()
		if used := len(full.data); used <= maxGuess {
			room = max(room, used+used/32)
		}
		if spare := cap(full.data) - len(full.data); spare > len(full.data)/4 {
			s.bytes -= full.footprint()
			full.data = slices.Clone(full.data)
			s.bytes += full.footprint()
		}
	}
	s.blocks = append(s.blocks, newBlock(first, names, room))
	s.bytes += s.tail().footprint()
}

func (s *Stream) add(id ID, fields int, shares bool, strings strided) {
	b := s.tail()
	before := b.footprint()
	b.add(id, fields, shares, strings)
	s.bytes += b.footprint() - before
	s.length++
	s.counters.Last, s.counters.Added = id, increment(s.counters.Added)
}

// increment stops at the highest number, which a command or a file can set a counter to.
func increment(n int64) int64 { return min(n, math.MaxInt64-1) + 1 }

// locate returns the only block that could hold an ID, or -1 if all of them are past it.
func (s *Stream) locate(id ID) int {
	if last := len(s.blocks) - 1; last < 0 || !id.Less(s.blocks[last].base) {
		return last
	}
	return sort.Search(len(s.blocks), func(i int) bool { return id.Less(s.blocks[i].base) }) - 1
}

// Range yields the entries from low to high, both included.
func (s *Stream) Range(low, high ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, b := range s.blocks[max(s.locate(low), 0):] {
			for at := b.seek(low); at < len(b.data); {
				var e Entry
				if e, at = b.entryAt(at); high.Less(e.ID) || !yield(e) {
					return
				}
			}
		}
	}
}

// Backward is Range from the other end.
func (s *Stream) Backward(low, high ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var room [128]int
		for _, b := range slices.Backward(s.blocks[:s.locate(high)+1]) {
			offsets := room[:0]
			for at := b.start; at < len(b.data); {
				id, next := b.idAt(at)
				if high.Less(id) {
					break
				}
				offsets, at = append(offsets, at), next
			}
			for _, at := range slices.Backward(offsets) {
				if e, _ := b.entryAt(at); e.ID.Less(low) || !yield(e) {
					return
				}
			}
		}
	}
}

// Find returns the entry with an ID.
func (s *Stream) Find(id ID) (_ Entry, found bool) {
	for e := range s.Range(id, id) {
		return e, true
	}
	return Entry{}, false
}

// HasAfter reports whether any entry is past an ID.
func (s *Stream) HasAfter(id ID) bool {
	next, exists := id.Next()
	return exists && s.length > 0 && s.tail().seek(next) < len(s.tail().data)
}

// FirstID returns the ID of the oldest entry, or the zero ID if there is none.
func (s *Stream) FirstID() (id ID) {
	if s.length > 0 {
		id, _ = s.blocks[0].idAt(s.blocks[0].start)
	}
	return id
}

// BlockCount returns the number of blocks.
func (s *Stream) BlockCount() int { return len(s.blocks) }

// Block returns a block by its place.
func (s *Stream) Block(i int) Block { return Block{s.blocks[i]} }
