package rdb

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
)

const (
	packedEnd    = 0xFF
	longSize     = 0xFE
	unknownCount = math.MaxUint16
)

// unpacker walks one packed structure, and passes each entry to the decoder as text.
// Its failure is the decoder's, after which reads return zeros.
type unpacker struct {
	*decoder
	name string
	rest []byte
}

func (u *unpacker) malformed(why string) {
	u.in.fail(fmt.Errorf("malformed %s: %s", u.name, why))
	u.rest = nil
}

func (u *unpacker) take(n uint64) (data []byte) {
	if n > uint64(len(u.rest)) {
		u.malformed("it ends too early")
		return nil
	}
	data, u.rest = u.rest[:n], u.rest[n:]
	return data
}

func (u *unpacker) unsigned(size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], u.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (u *unpacker) text(n int64) []byte { return strconv.AppendInt(u.digits[:0], n, 10) }

func (u *unpacker) integer(size uint64) []byte { return u.text(signedOf(u.take(size))) }

// size reads the size of a zipmap's string, or of a ziplist's previous entry.
func (u *unpacker) size() uint64 {
	if size := u.unsigned(1); size != longSize {
		return size
	}
	return u.unsigned(4)
}

// more reports whether an entry follows, and otherwise checks the end marker.
func (u *unpacker) more() bool {
	switch {
	case len(u.rest) == 0:
		u.malformed("it has no end marker")
	case u.rest[0] != packedEnd:
		return u.in.err == nil
	case len(u.rest) > 1:
		u.malformed("bytes follow its end marker")
	}
	return false
}

func (u *unpacker) checkTotal() {
	if total := uint64(len(u.rest)); u.unsigned(4) != total {
		u.malformed("wrong total size")
	}
}

func (u *unpacker) checkCount(stated, found uint64) {
	if stated != found && stated != unknownCount {
		u.malformed("wrong count of entries")
	}
}

func (d *decoder) intset() {
	u := unpacker{d, "intset", d.in.string()}
	width, count := u.unsigned(4), u.unsigned(4)
	if width != 2 && width != 4 && width != 8 || width*count != uint64(len(u.rest)) {
		u.malformed("wrong width or count")
	}
	var previous int64
	for i := uint64(0); i < count && d.in.err == nil; i++ {
		n := signedOf(u.take(width))
		if i > 0 && n <= previous {
			u.malformed("its members do not ascend")
		}
		d.entry(u.text(n))
		previous = n
	}
}

func (d *decoder) zipmap() {
	u := unpacker{d, "zipmap", d.in.string()}
	stated, found := u.unsigned(1), uint64(0)
	for ; u.more(); found++ {
		d.entry(u.take(u.size()))
		size, spare := u.size(), u.unsigned(1)
		d.entry(u.take(size))
		u.take(spare)
	}
	if stated < longSize {
		u.checkCount(stated, found)
	}
}

func (d *decoder) ziplist() {
	u := unpacker{d, "ziplist", d.in.string()}
	total := len(u.rest)
	u.checkTotal()
	tail, stated := u.unsigned(4), u.unsigned(2)
	var found, previousSize uint64
	for ; u.more(); found++ {
		before := len(u.rest)
		if u.size() != previousSize {
			u.malformed("wrong size of the previous entry")
		}
		d.entry(u.ziplistEntry())
		previousSize = uint64(before - len(u.rest))
	}
	if tail+previousSize+1 != uint64(total) {
		u.malformed("wrong offset of the last entry")
	}
	u.checkCount(stated, found)
}

func (u *unpacker) ziplistEntry() []byte {
	switch code := u.unsigned(1); {
	case code < 0x40:
		return u.take(code)
	case code < 0x80:
		return u.take(code&0x3F<<8 | u.unsigned(1))
	case code == 0x80:
		return u.take(bigEndianOf(u.take(4)))
	case code == 0xFE:
		return u.integer(1)
	case code == 0xC0:
		return u.integer(2)
	case code == 0xF0:
		return u.integer(3)
	case code == 0xD0:
		return u.integer(4)
	case code == 0xE0:
		return u.integer(8)
	case 0xF1 <= code && code <= 0xFD:
		return u.text(int64(code - 0xF1))
	}
	u.malformed("unknown entry encoding")
	return nil
}

func (d *decoder) listpack() {
	u := unpacker{d, "listpack", d.in.string()}
	u.checkTotal()
	stated, found := u.unsigned(2), uint64(0)
	for ; u.more(); found++ {
		before := len(u.rest)
		entry := u.listpackEntry()
		u.checkBackLength(uint64(before - len(u.rest)))
		d.entry(entry)
	}
	u.checkCount(stated, found)
}

func (u *unpacker) listpackEntry() []byte {
	switch code := u.unsigned(1); {
	case code < 0x80:
		return u.text(int64(code))
	case code < 0xC0:
		return u.take(code & 0x3F)
	case code < 0xE0:
		return u.text(int64(code<<8|u.unsigned(1)) << 51 >> 51) // 13 bits with a sign
	case code < 0xF0:
		return u.take(code&0x0F<<8 | u.unsigned(1))
	case code == 0xF0:
		return u.take(u.unsigned(4))
	case code <= 0xF3:
		return u.integer(code - 0xF1 + 2)
	case code == 0xF4:
		return u.integer(8)
	}
	u.malformed("unknown entry encoding")
	return nil
}

func (u *unpacker) checkBackLength(size uint64) {
	groups := (bits.Len64(size) + 6) / 7
	// Redis 7.0 leads with an empty group when the size fills all of its groups.
	if groups > 1 && size == 1<<(7*groups)-1 && len(u.rest) > 0 && u.rest[0] == 0 {
		groups++
	}
	var stated uint64
	for i, b := range u.take(uint64(groups)) {
		if (b >= 0x80) != (i > 0) {
			u.malformed("wrong back-length")
		}
		stated = stated<<7 | uint64(b&0x7F)
	}
	if stated != size {
		u.malformed("wrong back-length")
	}
}
