package list

import "slices"

// minShrunkBytes spares a short queue an allocation each time that it drains.
const minShrunkBytes = 512

// PushFront adds a first element.
func (l *List) PushFront(value []byte) {
	if size := packedSize(value); l.length == 0 || l.slots[l.first].size()+size > maxChunkBytes {
		if l.first == 0 {
			l.recentre()
		}
		l.first--
		l.slots[l.first] = l.newChunk(size)
	}
	c := &l.slots[l.first]
	l.bufferBytes -= c.room()
	c.pushFront(value)
	l.bufferBytes += c.room()
	l.length++
}

// PushBack adds a last element.
func (l *List) PushBack(value []byte) {
	if size := packedSize(value); l.length == 0 || l.slots[len(l.slots)-1].size()+size > maxChunkBytes {
		if l.length > 0 && len(l.slots) == cap(l.slots) {
			l.recentre()
		}
		l.slots = append(l.slots, l.newChunk(size))
	}
	c := &l.slots[len(l.slots)-1]
	l.bufferBytes -= c.room()
	c.pushBack(value)
	l.bufferBytes += c.room()
	l.length++
}

// newChunk returns an empty chunk for an element of this size. The chunk of a
// short list grows with it; a list that has filled one gets the next at full size.
func (l *List) newChunk(size int) chunk {
	if l.length == 0 || size > maxChunkBytes/2 {
		return chunk{}
	}
	buf := l.spare
	if l.spare = nil; buf == nil {
		buf = new([maxChunkBytes]byte)
	}
	l.bufferBytes += maxChunkBytes
	return chunk{buf: buf[:0]}
}

// recentre leaves free slots before the chunks and, if there are any chunks, after them.
func (l *List) recentre() {
	chunks := l.chunks()
	before, after := 1, 0
	if len(chunks) > 0 {
		before, after = len(chunks)/2+2, len(chunks)/2+2
	}
	l.slots, l.first = append(make([]chunk, before, before+len(chunks)+after), chunks...), before
}

// DropFront removes the first n elements.
func (l *List) DropFront(n int) {
	l.length -= n
	for n > 0 {
		c := &l.slots[l.first]
		if n < c.count {
			c.start, c.count = c.offset(n), c.count-n
			break
		}
		n -= c.count
		l.retire(c)
		l.first++
	}
	l.shrink()
}

// DropBack removes the last n elements.
func (l *List) DropBack(n int) {
	l.length -= n
	for n > 0 {
		c := &l.slots[len(l.slots)-1]
		if n < c.count {
			c.buf, c.count = c.buf[:c.offset(c.count-n)], c.count-n
			break
		}
		n -= c.count
		l.retire(c)
		l.slots = l.slots[:len(l.slots)-1]
	}
	l.shrink()
}

func (l *List) retire(c *chunk) {
	if cap(c.buf) == maxChunkBytes {
		l.spare = (*[maxChunkBytes]byte)(c.buf[:maxChunkBytes])
	}
	l.bufferBytes -= c.room()
	*c = chunk{}
}

// shrink gives back slots once most are unused, and the buffers of a list that has become short.
func (l *List) shrink() {
	if chunks := l.chunks(); len(chunks) == 1 && chunks[0].size() < cap(chunks[0].buf)/8 && cap(chunks[0].buf) > minShrunkBytes {
		c := &chunks[0]
		c.buf, c.start = append(slices.Grow([]byte(nil), 2*c.size()), c.buf[c.start:]...), 0
		l.spare, l.bufferBytes = nil, c.room()
	}
	if cap(l.slots) > 4*len(l.chunks())+8 {
		l.recentre()
	}
}
