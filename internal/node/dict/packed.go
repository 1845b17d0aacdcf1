package dict

import "slices"

// MaxPacked is the length of the longest string that a Packed takes.
const MaxPacked = 64

// Packed is a sequence of short strings, each after one byte that holds its
// length. A string is addressed by the offset of that byte.
type Packed []byte

// At returns the string at an offset, and the offset of the next.
func (p Packed) At(offset int) (text []byte, next int) {
	next = p.Skip(offset)
	return p[offset+1 : next : next], next
}

// Skip returns the offset of the string after the one at an offset.
func (p Packed) Skip(offset int) int { return offset + 1 + int(p[offset]) }

// Find returns the offset of the record that starts with key, or -1. A record is stride strings.
func (p Packed) Find(key []byte, stride int) int {
	for offset := 0; offset < len(p); {
		text, next := p.At(offset)
		// Keys tend to share a prefix, so the last byte settles most comparisons.
		if last := len(key) - 1; len(text) == len(key) && (last < 0 || text[last] == key[last]) && string(text) == string(key) {
			return offset
		}
		offset = next
		for range stride - 1 {
			offset = p.Skip(offset)
		}
	}
	return -1
}

// Offsets returns the offset of each of the count records of stride strings.
func (p Packed) Offsets(count, stride int) []int32 {
	offsets := make([]int32, count)
	for i, offset := 0, 0; i < count; i++ {
		offsets[i] = int32(offset)
		for range stride {
			offset = p.Skip(offset)
		}
	}
	return offsets
}

// Splice puts the texts, which must not point into p, in place of the strings between two offsets.
func (p Packed) Splice(from, to int, texts ...[]byte) Packed {
	size := len(texts)
	for _, text := range texts {
		size += len(text)
	}
	p = Resize(p, from, to, size)
	for _, text := range texts {
		p[from] = byte(len(text))
		from += 1 + copy(p[from+1:], text)
	}
	return p
}

// Resize replaces data[from:to] with size bytes for the caller to fill. Unlike
// append it leaves little spare room, which adds up over millions of small collections.
func Resize(data []byte, from, to, size int) []byte {
	length := len(data) - (to - from) + size
	resized := data
	if length > cap(data) || length < cap(data)/4 {
		resized = append(slices.Grow([]byte(nil), length+length/8), data[:from]...)
	}
	resized = resized[:length]
	if to != from+size || cap(resized) != cap(data) {
		copy(resized[from+size:], data[to:])
	}
	return resized
}
