package store

import "unsafe"

const sidesPerGroup = 128

// side is the part of an entry that lives on the Go heap.
type side struct {
	object Object
	long   *long  // nil for an object with a short key
	lent   ticket // when a snapshot was last given the value
}

// long holds what does not fit a block.
type long struct {
	key   []byte // nil if it is in the block; never written
	value []byte
}

func (s side) bytes() int64 {
	if s.long == nil {
		return 0
	}
	return int64(cap(s.long.key) + cap(s.long.value))
}

// sideTable numbers sides. It is held in groups, so that growing it copies little.
type sideTable struct {
	groups    []*[sidesPerGroup]side
	vacant    []uint32
	longBytes int64
}

func (t *sideTable) at(number uint32) *side {
	return &t.groups[number/sidesPerGroup][number%sidesPerGroup]
}

func (t *sideTable) add(s side) (number uint32) {
	if len(t.vacant) == 0 {
		for i := range sidesPerGroup {
			t.vacant = append(t.vacant, uint32(len(t.groups)*sidesPerGroup+i))
		}
		t.groups = append(t.groups, new([sidesPerGroup]side))
	}
	number, t.vacant = t.vacant[len(t.vacant)-1], t.vacant[:len(t.vacant)-1]
	*t.at(number) = s
	t.longBytes += s.bytes()
	return number
}

func (t *sideTable) remove(number uint32) {
	t.longBytes -= t.at(number).bytes()
	*t.at(number) = side{}
	t.vacant = append(t.vacant, number)
	if len(t.groups) > 1 && len(t.vacant) == len(t.groups)*sidesPerGroup {
		*t = sideTable{}
	}
}

func (t *sideTable) bytes() int64 {
	return t.longBytes + int64(len(t.groups))*sidesPerGroup*int64(unsafe.Sizeof(side{}))
}
