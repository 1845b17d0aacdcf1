package set

import (
	"encoding/binary"
	"sort"

	"github.com/picket-ha/picket/internal/node/dict"
)

// widthOf returns the number of bytes that an integer is stored in.
func widthOf(n int64) uint8 {
	switch n {
	case int64(int16(n)):
		return 2
	case int64(int32(n)):
		return 4
	default:
		return 8
	}
}

func (s *Set) integerAt(place int) int64 {
	switch s.width {
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(s.data[2*place:])))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(s.data[4*place:])))
	default:
		return int64(binary.LittleEndian.Uint64(s.data[8*place:]))
	}
}

func (s *Set) putInteger(place int, n int64) {
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], uint64(n))
	copy(s.data[place*int(s.width):], encoded[:s.width])
}

// findInteger returns the place that an integer has, or would have.
func (s *Set) findInteger(n int64) (place int, found bool) {
	place = sort.Search(int(s.count), func(i int) bool { return s.integerAt(i) >= n })
	return place, place < int(s.count) && s.integerAt(place) == n
}

func (s *Set) insertInteger(place int, n int64) {
	if width := widthOf(n); width > s.width {
		narrow := *s
		s.width, s.data = width, make([]byte, int(s.count)*int(width))
		for i := range int(s.count) {
			s.putInteger(i, narrow.integerAt(i))
		}
	}
	offset := place * int(s.width)
	s.data = dict.Resize(s.data, offset, offset, int(s.width))
	s.putInteger(place, n)
	s.count++
}

func (s *Set) removeInteger(place int) {
	offset := place * int(s.width)
	s.data = dict.Resize(s.data, offset, offset+int(s.width), 0)
	s.count--
}
