package stream

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"unsafe"
)

// blockOverhead is a block's header as the allocator rounds it, and its place in the stream's slice.
const blockOverhead = int64(unsafe.Sizeof(block{})+15)&^15 + 16

// block is a run of entries. Its data starts with the field names that entries
// may share. An entry is four varints and then its strings, each after its length:
//
//	milliseconds past base, sequence, fields<<1 | shares the names, size of the strings
type block struct {
	// base and last are the first and the latest entry that was added. Either may have been deleted.
	base, last ID
	data       []byte
	// namesEnd is where the names end, and start where the oldest entry starts.
	namesEnd, start int
	// added counts deleted entries too.
	live, added int
	// borrowed says that the room after data is another block's to append to.
	borrowed bool
}

// Entry is a view of one entry. It stays valid whatever happens to the stream.
type Entry struct {
	ID     ID
	Fields int
	// names is nil if strings has the names too.
	names, strings []byte
}

// SharesNames reports whether the entry's field names are those of its Block.
func (e Entry) SharesNames() bool { return e.names != nil }

// All yields each field's name and value.
func (e Entry) All(yield func(name, value []byte) bool) {
	for names, rest := e.names, e.strings; len(rest) > 0; {
		var name, value []byte
		if e.names != nil {
			name, names = cutString(names)
		} else {
			name, rest = cutString(rest)
		}
		if value, rest = cutString(rest); !yield(name, value) {
			return
		}
	}
}

func cutString(data []byte) (text, rest []byte) {
	size, start := uvarintAt(data, 0)
	end := start + int(size)
	return data[start:end:end], data[end:]
}

func uvarintAt(data []byte, at int) (n uint64, next int) {
	if data[at] < 0x80 {
		return uint64(data[at]), at + 1
	}
	n, size := binary.Uvarint(data[at:])
	return n, at + size
}

// strided is every step-th of some words.
type strided struct {
	words [][]byte
	step  int
}

func (s strided) size() (size int) {
	for i := 0; i < len(s.words); i += s.step {
		size += (bits.Len(uint(len(s.words[i]))|1)+6)/7 + len(s.words[i])
	}
	return size
}

func (s strided) appendTo(data []byte) []byte {
	for i := 0; i < len(s.words); i += s.step {
		data = append(binary.AppendUvarint(data, uint64(len(s.words[i]))), s.words[i]...)
	}
	return data
}

func newBlock(base ID, names strided, room int) *block {
	data := names.appendTo(slices.Grow([]byte(nil), room))
	return &block{base: base, data: data, namesEnd: len(data), start: len(data)}
}

func (b *block) footprint() int64 { return blockOverhead + int64(cap(b.data)) }

// hasNames reports whether the block's names are those of these names and values.
func (b *block) hasNames(pairs [][]byte) bool {
	names := b.data[:b.namesEnd]
	for ; len(pairs) > 0 && len(names) > 0; pairs = pairs[2:] {
		var name []byte
		if name, names = cutString(names); !bytes.Equal(name, pairs[0]) {
			return false
		}
	}
	return len(pairs) == 0 && len(names) == 0
}

// add takes values alone if the entry shares the names, and otherwise names and values.
func (b *block) add(id ID, fields int, shares bool, strings strided) {
	shape := uint64(fields) << 1
	if shares {
		shape |= 1
	}
	if b.borrowed {
		b.data, b.borrowed = slices.Clip(b.data), false
	}
	data := binary.AppendUvarint(b.data, id.Millis-b.base.Millis)
	data = binary.AppendUvarint(data, id.Sequence)
	data = binary.AppendUvarint(data, shape)
	data = binary.AppendUvarint(data, uint64(strings.size()))
	b.data, b.last = strings.appendTo(data), id
	b.live++
	b.added++
}

// entryAt returns the entry that starts at an offset, and the offset of the next.
func (b *block) entryAt(at int) (e Entry, next int) {
	millis, at := uvarintAt(b.data, at)
	sequence, at := uvarintAt(b.data, at)
	shape, at := uvarintAt(b.data, at)
	size, at := uvarintAt(b.data, at)
	next = at + int(size)
	e = Entry{ID: ID{b.base.Millis + millis, sequence}, Fields: int(shape >> 1), strings: b.data[at:next]}
	if shape&1 != 0 {
		e.names = b.data[:b.namesEnd]
	}
	return e, next
}

// idAt is a quicker entryAt for a search.
func (b *block) idAt(at int) (id ID, next int) {
	millis, at := uvarintAt(b.data, at)
	sequence, at := uvarintAt(b.data, at)
	_, at = uvarintAt(b.data, at)
	size, at := uvarintAt(b.data, at)
	return ID{b.base.Millis + millis, sequence}, at + int(size)
}

// seek returns the offset of the first entry at or past an ID, or else the end.
func (b *block) seek(id ID) int {
	if b.last.Less(id) {
		return len(b.data)
	}
	at := b.start
	for at < len(b.data) {
		found, next := b.idAt(at)
		if !found.Less(id) {
			break
		}
		at = next
	}
	return at
}

// remove takes out the entry between two offsets. A clone may be reading the old bytes.
func (b *block) remove(from, to int) {
	if b.live--; from == b.start {
		b.start = to
		return
	}
	b.data, b.start = slices.Concat(b.data[:b.namesEnd], b.data[b.start:from], b.data[to:]), b.namesEnd
}

// Block is a view of a run of entries, for a file that keeps them together.
type Block struct{ b *block }

// Len returns the number of entries, which is at least 1.
func (v Block) Len() int { return v.b.live }

// Names returns the field names that entries may share.
func (v Block) Names() (names [][]byte) {
	for rest := v.b.data[:v.b.namesEnd]; len(rest) > 0; {
		var name []byte
		name, rest = cutString(rest)
		names = append(names, name)
	}
	return names
}

// All yields the entries in order.
func (v Block) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for at := v.b.start; at < len(v.b.data); {
			var e Entry
			if e, at = v.b.entryAt(at); !yield(e) {
				return
			}
		}
	}
}
