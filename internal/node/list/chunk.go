package list

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// maxChunkBytes trades the bytes that an edit moves against the chunks that an index skips.
const maxChunkBytes = 4096

// chunk holds elements in buf[start:], with free room on both sides. Each is
// its length, its bytes, and its length mirrored, so that it reads from either end.
type chunk struct {
	buf          []byte
	start, count int
}

func lengthSize(length int) int { return (bits.Len(uint(length)|1) + 6) / 7 }

func packedSize(value []byte) int { return len(value) + 2*lengthSize(len(value)) }

// pack fills room, which is packedSize(value) long.
func pack(room, value []byte) {
	n := binary.PutUvarint(room, uint64(len(value)))
	copy(room[n:], value)
	for i := range n {
		room[len(room)-1-i] = room[i]
	}
}

func (c *chunk) size() int { return len(c.buf) - c.start }

// room is the memory of the buffer, whose capacity is always one of the allocator's sizes.
func (c *chunk) room() int64 { return int64(cap(c.buf)) }

func roomOf(chunks []chunk) (sum int64) {
	for i := range chunks {
		sum += chunks[i].room()
	}
	return sum
}

// after returns the element that starts at an offset, and where it ends.
func (c *chunk) after(offset int) (value []byte, end int) {
	length, n := int(c.buf[offset]), 1
	if length >= 0x80 {
		long, size := binary.Uvarint(c.buf[offset:])
		length, n = int(long), size
	}
	end = offset + n + length
	return c.buf[offset+n : end : end], end + n
}

// before returns the element that ends at an offset, and where it starts.
func (c *chunk) before(offset int) (value []byte, start int) {
	length, n := 0, 0
	for more := true; more; n++ {
		b := c.buf[offset-1-n]
		length |= int(b&0x7f) << (7 * n)
		more = b >= 0x80
	}
	start = offset - n - length
	return c.buf[start : offset-n : offset-n], start - n
}

// offset returns where an element starts. For count, it is the end of the last.
func (c *chunk) offset(index int) int {
	if index <= c.count/2 {
		offset := c.start
		for range index {
			_, offset = c.after(offset)
		}
		return offset
	}
	offset := len(c.buf)
	for range c.count - index {
		_, offset = c.before(offset)
	}
	return offset
}

// roomFor returns a buffer for the elements and extra bytes: the chunk's own if that will do.
func (c *chunk) roomFor(extra int) []byte {
	need := c.size() + extra
	if need <= cap(c.buf) {
		return c.buf[:cap(c.buf)]
	}
	room := slices.Grow([]byte(nil), max(need, min(need+c.size()/2, maxChunkBytes)))
	return room[:cap(room)]
}

func (c *chunk) pushFront(value []byte) {
	size := packedSize(value)
	if c.start < size {
		room := c.roomFor(size)
		start := len(room) - c.size()
		copy(room[start:], c.buf[c.start:])
		c.buf, c.start = room, start
	}
	c.start -= size
	pack(c.buf[c.start:c.start+size], value)
	c.count++
}

func (c *chunk) pushBack(value []byte) { c.insert(len(c.buf), value) }

// insert puts an element at an offset.
func (c *chunk) insert(offset int, value []byte) {
	size, tail := packedSize(value), len(c.buf)-offset
	c.reserve(size)
	offset = len(c.buf) - tail
	c.buf = c.buf[:len(c.buf)+size]
	copy(c.buf[offset+size:], c.buf[offset:])
	pack(c.buf[offset:offset+size], value)
	c.count++
}

// reserve makes room after the last element.
func (c *chunk) reserve(extra int) {
	if cap(c.buf)-len(c.buf) < extra {
		room := c.roomFor(extra)
		c.buf, c.start = room[:copy(room, c.buf[c.start:])], 0
	}
}

// absorb appends the elements of next, if they fit.
func (c *chunk) absorb(next *chunk) bool {
	if c.size()+next.size() > maxChunkBytes {
		return false
	}
	c.reserve(next.size())
	c.buf = append(c.buf, next.buf[next.start:]...)
	c.count += next.count
	return true
}

func (c *chunk) occurrences(value []byte) (n int) {
	for offset := c.start; offset < len(c.buf); {
		var element []byte
		if element, offset = c.after(offset); bytes.Equal(element, value) {
			n++
		}
	}
	return n
}

// remove drops n occurrences of a value, after sparing the first few.
func (c *chunk) remove(value []byte, spared, n int) {
	c.count -= n
	kept, offset := c.start, c.start
	for n > 0 {
		element, end := c.after(offset)
		matches := bytes.Equal(element, value)
		if matches && spared <= 0 {
			n--
		} else {
			kept += copy(c.buf[kept:], c.buf[offset:end])
		}
		if matches {
			spared--
		}
		offset = end
	}
	c.buf = append(c.buf[:kept], c.buf[offset:]...)
}
