package zset

import (
	"encoding/binary"
	"math"

	"github.com/picket-ha/picket/internal/node/dict"
)

// The limits of the packed form, which is searched from its start.
const (
	maxPackedMembers = 128
	maxPackedLength  = 64
)

const scoreSize = 8

// packed holds members in order, each as a byte of length, its bytes and its score.
type packed []byte

// next returns the offset of the member after the one at this offset.
func (p packed) next(offset int) int { return offset + 1 + int(p[offset]) + scoreSize }

func (p packed) at(offset int) (member []byte, score float64) {
	end := offset + 1 + int(p[offset])
	return p[offset+1 : end : end], math.Float64frombits(binary.LittleEndian.Uint64(p[end:]))
}

// skip returns the offset that is n members further on.
func (p packed) skip(offset, n int) int {
	for range n {
		offset = p.next(offset)
	}
	return offset
}

func (p packed) find(member []byte) (offset, rank int, found bool) {
	for ; offset < len(p); offset, rank = p.next(offset), rank+1 {
		if string(p[offset+1:offset+1+int(p[offset])]) == string(member) {
			return offset, rank, true
		}
	}
	return 0, 0, false
}

// insert adds a member that is not there.
func (p packed) insert(member []byte, score float64) packed {
	offset := 0
	for ; offset < len(p); offset = p.next(offset) {
		if other, its := p.at(offset); its > score || its == score && string(other) > string(member) {
			break
		}
	}
	var room [1 + maxPackedLength + scoreSize]byte
	entry := binary.LittleEndian.AppendUint64(append(append(room[:0], byte(len(member))), member...), math.Float64bits(score))
	p = dict.Resize(p, offset, offset, len(entry))
	copy(p[offset:], entry)
	return p
}

func (p packed) remove(from, to int) packed { return dict.Resize(p, from, to, 0) }

func (p packed) walk(from, to int, yield func([]byte, float64) bool) {
	for offset := p.skip(0, from); from < to && yield(p.at(offset)); from++ {
		offset = p.next(offset)
	}
}

func (p packed) walkBackward(from, to int, yield func([]byte, float64) bool) {
	var offsets [maxPackedMembers]uint16
	for rank := 1; rank < to; rank++ {
		offsets[rank] = uint16(p.next(int(offsets[rank-1])))
	}
	for to > from && yield(p.at(int(offsets[to-1]))) {
		to--
	}
}
