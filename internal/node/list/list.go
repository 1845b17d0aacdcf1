package list

import (
	"bytes"
	"iter"

	"github.com/picket-ha/picket/internal/node/heapsize"
	"github.com/picket-ha/picket/internal/node/store"
)

// List is a sequence of byte strings, indexed from 0.
type List struct {
	// The chunks are slots[first:], with free slots on both sides.
	slots  []chunk
	first  int
	length int
	// spare is the buffer of a chunk that was emptied. A queue needs one again soon.
	spare *[maxChunkBytes]byte
	// bufferBytes is the room of all chunks.
	bufferBytes int64
}

// New returns an empty list.
func New() *List { return &List{} }

// Type returns store.List.
func (l *List) Type() store.Type { return store.List }

// Len returns the number of elements.
func (l *List) Len() int { return l.length }

// Encoding returns Redis's name for the nearest of its own layouts.
func (l *List) Encoding() string {
	if len(l.chunks()) <= 1 {
		return "listpack"
	}
	return "quicklist"
}

// Footprint returns the bytes of heap that the list takes.
func (l *List) Footprint() int64 {
	sum := heapsize.Of[List](1) + heapsize.Of[chunk](cap(l.slots)) + l.bufferBytes
	if l.spare != nil {
		sum += maxChunkBytes
	}
	return sum
}

// Clone returns a copy that shares nothing.
func (l *List) Clone() store.Object {
	clone := &List{slots: make([]chunk, len(l.chunks())), length: l.length}
	for i, c := range l.chunks() {
		clone.slots[i] = chunk{buf: bytes.Clone(c.buf[c.start:]), count: c.count}
		clone.bufferBytes += clone.slots[i].room()
	}
	return clone
}

// Relocated implements store.Mobile.
func (l *List) Relocated() store.Object { return l.Clone() }

func (l *List) chunks() []chunk { return l.slots[l.first:] }

// locate returns the chunk of an element, and its index there.
func (l *List) locate(index int) (place, within int) {
	chunks := l.chunks()
	if index < l.length/2 {
		for ; index >= chunks[place].count; place++ {
			index -= chunks[place].count
		}
		return place, index
	}
	index -= l.length
	for place = len(chunks); index < 0; index += chunks[place].count {
		place--
	}
	return place, index
}

// At returns one element.
func (l *List) At(index int) []byte {
	place, within := l.locate(index)
	c := &l.chunks()[place]
	value, _ := c.after(c.offset(within))
	return value
}

// All yields the elements from first to last.
func (l *List) All() iter.Seq[[]byte] { return l.From(0) }

// From yields the elements from an index, which may be Len, to the last.
func (l *List) From(index int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { l.walk(index, yield) }
}

func (l *List) walk(index int, yield func([]byte) bool) {
	place, within := l.locate(index)
	for chunks := l.chunks(); place < len(chunks); place, within = place+1, 0 {
		c := &chunks[place]
		for offset := c.offset(within); offset < len(c.buf); {
			var value []byte
			if value, offset = c.after(offset); !yield(value) {
				return
			}
		}
	}
}

// Backward yields the elements from last to first.
func (l *List) Backward() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for place := len(l.slots) - 1; place >= l.first; place-- {
			c := &l.slots[place]
			for offset := len(c.buf); offset > c.start; {
				var value []byte
				if value, offset = c.before(offset); !yield(value) {
					return
				}
			}
		}
	}
}
