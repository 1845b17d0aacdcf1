package rdb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// input reads the format's primitives. Its first failure sticks, and later reads return zeros.
//
// It works on a window into the source's own buffer, so that most strings are
// never copied and the checksum runs over long stretches.
type input struct {
	source *bufio.Reader // nil if the window is all there is
	window []byte
	used   int
	before int64  // bytes that precede the window
	sum    uint64 // their checksum
	err    error

	joined   []byte // a read that spans windows
	expanded []byte // a string made from an integer or from compressed data
}

func (in *input) offset() int64 { return in.before + int64(in.used) }

func (in *input) fail(err error) {
	if in.err == nil {
		in.err, in.window = err, in.window[:in.used]
	}
}

// settle takes what has been read from the source, and adds it to the checksum.
func (in *input) settle() {
	in.sum = checksum(in.sum, in.window[:in.used])
	in.before += int64(in.used)
	_, _ = in.source.Discard(in.used) // These bytes are buffered, so it cannot fail.
	in.window, in.used = nil, 0
}

func (in *input) refill() {
	err := io.EOF
	if in.source != nil {
		in.settle()
		if _, err = in.source.Peek(1); err == nil {
			in.window, err = in.source.Peek(in.source.Buffered())
		}
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("truncated: %w", io.ErrUnexpectedEOF)
	}
	if err != nil {
		in.fail(err)
	}
}

// take returns the next n bytes, valid until the next read, or nil after a failure.
func (in *input) take(n int) []byte {
	if start := in.used; n <= len(in.window)-start {
		in.used += n
		return in.window[start:in.used]
	}
	return in.join(n)
}

func (in *input) join(n int) []byte {
	in.joined = in.joined[:0]
	for in.err == nil {
		part := in.window[in.used:]
		part = part[:min(len(part), n-len(in.joined))]
		if len(part) > cap(in.joined)-len(in.joined) {
			// Doubling copies a large string less often than append would.
			in.joined = slices.Grow(in.joined, min(n-len(in.joined), len(in.joined)+len(part)))
		}
		in.joined = append(in.joined, part...)
		in.used += len(part)
		if len(in.joined) == n {
			return in.joined
		}
		in.refill()
	}
	return nil
}

func (in *input) byte() byte {
	if in.used < len(in.window) {
		in.used++
		return in.window[in.used-1]
	}
	return byte(in.signed(1))
}

// signed reads a little-endian integer of 1 to 8 bytes.
func (in *input) signed(size int) int64 { return signedOf(in.take(size)) }

func signedOf(data []byte) int64 {
	if len(data) == 8 {
		return int64(binary.LittleEndian.Uint64(data))
	}
	var n uint64
	for _, b := range data {
		n = n>>8 | uint64(b)<<56
	}
	return int64(n) >> (64 - 8*len(data))
}

func bigEndianOf(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

func (in *input) length() uint64 { return in.lengthAfter(in.byte()) }

func (in *input) lengthAfter(first byte) uint64 {
	switch {
	case first < 0x40:
		return uint64(first)
	case first < 0x80:
		return uint64(first&0x3F)<<8 | uint64(in.byte())
	case first == length32:
		return bigEndianOf(in.take(4))
	case first == length64:
		return bigEndianOf(in.take(8))
	}
	in.fail(fmt.Errorf("unknown length encoding %#02x", first))
	return 0
}

func (in *input) stringSize(size uint64) int {
	if size > maxString {
		in.fail(fmt.Errorf("a string of %d bytes is past the limit of %d", size, maxString))
		return 0
	}
	return int(size)
}

// string returns the next string, valid until the next read.
func (in *input) string() []byte {
	switch first := in.byte(); first {
	case stringInt8, stringInt16, stringInt32:
		in.expanded = strconv.AppendInt(in.expanded[:0], in.signed(1<<(first-stringInt8)), 10)
		return in.expanded
	case stringLZF:
		compressed, plain := in.stringSize(in.length()), in.stringSize(in.length())
		var err error
		if in.expanded, err = expandLZF(in.expanded, in.take(compressed), plain); err != nil {
			in.fail(err)
		}
		return in.expanded
	default:
		return in.take(in.stringSize(in.lengthAfter(first)))
	}
}
