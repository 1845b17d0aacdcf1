package hll

import (
	"encoding/binary"
	"math/bits"
)

// observe returns the register that an element belongs to, and the value that it raises it to.
func observe(element []byte) (index int, value uint8) {
	h := murmur64(element)
	return int(h % registerCount), uint8(bits.TrailingZeros64(h>>indexBits|1<<rankBits)) + 1
}

// murmur64 is MurmurHash64A, with the seed that the format fixes.
func murmur64(data []byte) uint64 {
	const seed, multiplier, shift = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(data))*multiplier
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data) * multiplier
		h = (h ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(data) > 0 {
		var rest [8]byte
		copy(rest[:], data)
		h = (h ^ binary.LittleEndian.Uint64(rest[:])) * multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}
