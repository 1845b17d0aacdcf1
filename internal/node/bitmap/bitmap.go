package bitmap

import (
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
)

const wordBytes = 8

// Range is the bits from First to Last, both included. It is never empty.
type Range struct{ First, Last int64 }

// cut returns the bytes that hold a range, and masks of its bits in the first and the last of them.
func (r Range) cut(data []byte) (part []byte, head, tail byte) {
	return data[r.First/8 : r.Last/8+1], 0xff >> (r.First % 8), 0xff << (7 - r.Last%8)
}

// Count returns the number of ones in a range.
func Count(data []byte, r Range) (ones int64) {
	part, head, tail := r.cut(data)
	ones -= int64(bits.OnesCount8(part[0]&^head) + bits.OnesCount8(part[len(part)-1]&^tail))
	for ; len(part) >= wordBytes; part = part[wordBytes:] {
		ones += int64(bits.OnesCount64(binary.LittleEndian.Uint64(part)))
	}
	for _, b := range part {
		ones += int64(bits.OnesCount8(b))
	}
	return ones
}

// Find returns the place of the first one, or the first zero, in a range.
func Find(data []byte, r Range, one bool) (place int64, found bool) {
	part, mask, tail := r.cut(data)
	var unwanted uint64
	if !one {
		unwanted = ^unwanted
	}
	for i := 0; i < len(part); i++ {
		if i == len(part)-1 {
			mask &= tail
		}
		if hits := (part[i] ^ byte(unwanted)) & mask; hits != 0 {
			return (r.First/8+int64(i))*8 + int64(bits.LeadingZeros8(hits)), true
		}
		for mask = 0xff; i+wordBytes < len(part) && binary.LittleEndian.Uint64(part[i+1:]) == unwanted; {
			i += wordBytes
		}
	}
	return 0, false
}

// Operation is a way to combine strings.
type Operation uint8

// The operations, by the bits that their result has.
const (
	// And: those of every source.
	And Operation = iota
	// Or: those of any source.
	Or
	// Xor: those of an odd number of sources.
	Xor
	// Not: those that its one source lacks.
	Not
	// OnlyFirst: those of the first source and no other.
	OnlyFirst
	// OnlyOthers: those of any source but the first, which lacks them.
	OnlyOthers
	// FirstAndOther: those of the first source and any other.
	FirstAndOther
	// ExactlyOne: those of just one source.
	ExactlyOne
)

// Combine returns a new string, as long as the longest of the sources. There must be one at least.
func (op Operation) Combine(sources [][]byte) []byte {
	length := 0
	for _, source := range sources {
		length = max(length, len(source))
	}
	result, first, others := make([]byte, length), sources[0], sources[1:]
	switch op {
	case And:
		common := result[:copy(result, first)]
		for _, source := range others {
			clear(common[min(len(source), len(common)):])
			common = common[:min(len(source), len(common))]
			intersect(common, source[:len(common)], 0)
		}
	case Or:
		unite(result, sources...)
	case Xor:
		for _, source := range sources {
			subtle.XORBytes(result, result, source)
		}
	case Not:
		for i, b := range first {
			result[i] = ^b
		}
	case OnlyFirst:
		copy(result, first)
		for _, source := range others {
			subtract(result, source)
		}
	case OnlyOthers:
		unite(result, others...)
		subtract(result, first)
	case FirstAndOther:
		unite(result, others...)
		intersect(result, first, 0)
		clear(result[len(first):])
	case ExactlyOne:
		repeated := make([]byte, length)
		for _, source := range sources {
			for i, b := range source {
				repeated[i] |= result[i] & b
				result[i] |= b
			}
		}
		subtract(result, repeated)
	}
	return result
}

func unite(result []byte, sources ...[]byte) {
	for _, source := range sources {
		i := 0
		for ; i+wordBytes <= len(source); i += wordBytes {
			binary.LittleEndian.PutUint64(result[i:], binary.LittleEndian.Uint64(result[i:])|binary.LittleEndian.Uint64(source[i:]))
		}
		for ; i < len(source); i++ {
			result[i] |= source[i]
		}
	}
}

func subtract(result, source []byte) { intersect(result, source, ^uint64(0)) }

// intersect works on as many bytes as the source has, whose bits it first toggles with flip.
func intersect(result, source []byte, flip uint64) {
	i := 0
	for ; i+wordBytes <= len(source); i += wordBytes {
		binary.LittleEndian.PutUint64(result[i:], binary.LittleEndian.Uint64(result[i:])&(binary.LittleEndian.Uint64(source[i:])^flip))
	}
	for ; i < len(source); i++ {
		result[i] &= source[i] ^ byte(flip)
	}
}
