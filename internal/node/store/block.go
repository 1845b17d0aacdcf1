package store

import "encoding/binary"

// block is an entry in a slab:
//
//	shape    4 bytes
//	stamp    4 bytes
//	key      absent if it is in the side table
//	payload  the string, or the number of a side
//	trailer  only with an expiry: the time, and the position in the expiry queue
//	links    only with a slot index, at the very end of the size class
//
// The slice runs on past the entry's end.
type block []byte

const (
	headerSize  = 8
	trailerSize = 12
	sideRefSize = 4
	maxBlockKey = 1<<10 - 1
)

// shape holds, from the lowest bit, the key's length (10 bits), the payload's
// length (14), two flags and the marks (6).
type shape uint32

const (
	hasSide    shape = 1 << 24
	hasExpiry  shape = 1 << 25
	marksShift       = 26
)

// marks has a bit for each snapshot that must skip the entry.
type marks uint8

const maxSnapshots = 32 - marksShift

func shapeOf(keyLen, payloadLen int, m marks) shape {
	return shape(keyLen) | shape(payloadLen)<<10 | shape(m)<<marksShift
}

func (s shape) keyEnd() int     { return headerSize + int(s&maxBlockKey) }
func (s shape) payloadEnd() int { return s.keyEnd() + int(s>>10&(maxBlock-1)) }
func (s shape) marks() marks    { return marks(s >> marksShift) }

func (s shape) size() int {
	if s&hasExpiry != 0 {
		return s.payloadEnd() + trailerSize
	}
	return s.payloadEnd()
}

// fitsBlock leaves room for links and a trailer, so that an expiry never displaces a string.
func fitsBlock(keyLen, valueLen int) bool {
	return keyLen <= maxBlockKey && headerSize+keyLen+valueLen+trailerSize+linksSize <= maxBlock
}

func (b block) shape() shape     { return shape(binary.LittleEndian.Uint32(b)) }
func (b block) setShape(s shape) { binary.LittleEndian.PutUint32(b, uint32(s)) }
func (b block) stamp() stamp     { return stamp(binary.LittleEndian.Uint32(b[4:])) }
func (b block) setStamp(s stamp) { binary.LittleEndian.PutUint32(b[4:], uint32(s)) }

func (b block) setMarks(m marks) {
	b.setShape(b.shape()&(1<<marksShift-1) | shape(m)<<marksShift)
}

// key and payload have no spare capacity: a caller's append cannot reach a neighbour.
func (b block) key() []byte {
	end := b.shape().keyEnd()
	return b[headerSize:end:end]
}

func (b block) payload() []byte {
	s := b.shape()
	return b[s.keyEnd():s.payloadEnd():s.payloadEnd()]
}

func (b block) sideNumber() uint32 { return binary.LittleEndian.Uint32(b.payload()) }

func (b block) trailer() []byte { return b[b.shape().payloadEnd():][:trailerSize] }

func (b block) expiresAt() int64 {
	if b.shape()&hasExpiry == 0 {
		return NoExpiry
	}
	return int64(binary.LittleEndian.Uint64(b.trailer()))
}

// position returns the entry's place in the expiry queue, or none.
func (b block) position() int {
	if b.shape()&hasExpiry == 0 {
		return none
	}
	return int(binary.LittleEndian.Uint32(b.trailer()[8:]))
}

func (b block) setTrailer(expiresAt int64, position int) {
	trailer := b.trailer()
	binary.LittleEndian.PutUint64(trailer, uint64(expiresAt))
	binary.LittleEndian.PutUint32(trailer[8:], uint32(position))
}
