package list

import (
	"bytes"
	"slices"
)

// Insert adds an element, which will have this index. It may be Len.
func (l *List) Insert(index int, value []byte) {
	switch index {
	case 0:
		l.PushFront(value)
	case l.length:
		l.PushBack(value)
	default:
		place, within := l.locate(index)
		l.insertIn(place, within, value)
		l.length++
	}
}

// Set replaces an element.
func (l *List) Set(index int, value []byte) {
	place, within := l.locate(index)
	c := &l.chunks()[place]
	offset := c.offset(within)
	old, end := c.after(offset)
	if len(old) == len(value) {
		copy(old, value)
		return
	}
	c.buf = append(c.buf[:offset], c.buf[end:]...)
	if c.count--; c.count == 0 {
		l.bufferBytes -= c.room()
		*c = chunk{} // The buffer may be huge.
	}
	l.insertIn(place, within, value)
}

func (l *List) insertIn(place, within int, value []byte) {
	c := &l.chunks()[place]
	offset := c.offset(within)
	l.bufferBytes -= c.room()
	if c.count == 0 || c.size()+packedSize(value) <= maxChunkBytes {
		c.insert(offset, value)
		l.bufferBytes += c.room()
		return
	}
	var middle, right chunk
	middle.pushBack(value)
	if within == 0 {
		right, *c = *c, chunk{}
	} else {
		right = chunk{buf: bytes.Clone(c.buf[offset:]), count: c.count - within}
		c.buf, c.count = c.buf[:offset], within
	}
	l.bufferBytes += c.room() + middle.room() + right.room()
	l.slots = slices.Insert(l.slots, l.first+place+1, middle, right)
	l.compact(place, place+3)
}

// RemoveFirst removes the first occurrences of a value, up to limit, and returns how many.
func (l *List) RemoveFirst(value []byte, limit int) (removed int) {
	chunks, place := l.chunks(), 0
	for ; place < len(chunks) && removed < limit; place++ {
		n := min(chunks[place].occurrences(value), limit-removed)
		chunks[place].remove(value, 0, n)
		removed += n
	}
	l.length -= removed
	l.compact(0, place)
	return removed
}

// RemoveLast removes the last occurrences of a value, up to limit, and returns how many.
func (l *List) RemoveLast(value []byte, limit int) (removed int) {
	chunks := l.chunks()
	place := len(chunks)
	for place > 0 && removed < limit {
		place--
		found := chunks[place].occurrences(value)
		n := min(found, limit-removed)
		chunks[place].remove(value, found-n, n)
		removed += n
	}
	l.length -= removed
	l.compact(place, len(chunks))
	return removed
}

// compact drops the empty chunks in [from, to), and joins those there and on
// either side that fit together, so that edits leave no trail of tiny chunks.
func (l *List) compact(from, to int) {
	chunks := l.chunks()
	from, to = max(from-1, 0), min(to+1, len(chunks))
	kept := from
	l.bufferBytes -= roomOf(chunks[from:to])
	for i := from; i < to; i++ {
		if c := &chunks[i]; c.count > 0 && (kept == from || !chunks[kept-1].absorb(c)) {
			chunks[kept] = *c
			kept++
		}
	}
	l.bufferBytes += roomOf(chunks[from:kept])
	if kept < len(chunks)-to { // Close the gap from its shorter side.
		gap := to - kept
		copy(chunks[gap:], chunks[:kept])
		clear(chunks[:gap])
		l.first += gap
	} else {
		l.slots = slices.Delete(l.slots, l.first+kept, l.first+to)
	}
	l.shrink()
}
