package store

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/picket-ha/picket/internal/node/heapsize"
)

const (
	// sidesPerGroup just fits one of the allocator's sizes.
	sidesPerGroup = 102
	// chargeUnit lets 32 bits hold the size of a value of up to 64 GiB.
	chargeUnit = 16
	// maxEdited is how many of a table's objects a caller may be writing at once.
	maxEdited = 8
)

// side is the part of an entry that lives on the Go heap.
type side struct {
	object Object
	long   *long  // nil for an object with a short key
	lent   ticket // when a snapshot was last given the value
	owner  tag    // leads back to the entry
	charge uint32 // its part of the table's total, in chargeUnit
}

// long holds what does not fit a block.
type long struct {
	key   []byte // nil if it is in the block; never written
	value []byte
}

func (s *side) footprint() (sum int64) {
	if s.object != nil {
		sum = s.object.Footprint()
	}
	if s.long != nil {
		sum += heapsize.Of[long](1) + heapsize.Bytes(cap(s.long.key)) + heapsize.Bytes(cap(s.long.value))
	}
	return sum
}

// sideTable numbers sides from 0 with no gap, so that it shrinks with them. It is
// held in groups, so that growing it copies little.
type sideTable struct {
	groups  []*[sidesPerGroup]side
	count   uint32
	charges int64
	// edited are the sides whose objects were last handed out for writing, oldest
	// first. The store does not see those writes, so it measures the objects later.
	edited []uint32
}

func (t *sideTable) at(number uint32) *side {
	return &t.groups[number/sidesPerGroup][number%sidesPerGroup]
}

func (t *sideTable) add() (number uint32) {
	if int(t.count) == len(t.groups)*sidesPerGroup {
		t.groups = append(t.groups, new([sidesPerGroup]side))
	}
	t.count++
	return t.count - 1
}

func (t *sideTable) set(number uint32, s side) {
	s.charge = t.at(number).charge
	*t.at(number) = s
	if s.object != nil {
		t.edit(number)
	} else {
		t.measure(number)
	}
}

// remove fills the hole with the last side, whose number was the new count.
func (t *sideTable) remove(number uint32) {
	t.charges -= int64(t.at(number).charge)
	t.count--
	*t.at(number) = *t.at(t.count)
	*t.at(t.count) = side{}
	t.edited = slices.DeleteFunc(t.edited, func(other uint32) bool { return other == number })
	if i := slices.Index(t.edited, t.count); i >= 0 {
		t.edited[i] = number
	}
	if last := len(t.groups) - 1; int(t.count) < last*sidesPerGroup-sidesPerGroup/2 {
		t.groups[last], t.groups = nil, t.groups[:last]
		if last < cap(t.groups)/4 {
			t.groups = slices.Clone(t.groups)
		}
	}
}

func (t *sideTable) edit(number uint32) {
	if n := len(t.edited); n > 0 && t.edited[n-1] == number {
		return
	}
	leaving := slices.Index(t.edited, number)
	if leaving < 0 && len(t.edited) == maxEdited {
		leaving = 0
		t.measure(t.edited[0])
	}
	if leaving >= 0 {
		t.edited = slices.Delete(t.edited, leaving, leaving+1)
	}
	t.edited = append(t.edited, number)
}

func (t *sideTable) measure(number uint32) {
	s := t.at(number)
	charge := uint32(min((s.footprint()+chargeUnit/2)/chargeUnit, math.MaxUint32))
	t.charges += int64(charge) - int64(s.charge)
	s.charge = charge
}

func (t *sideTable) measureEdited() {
	for _, number := range t.edited {
		t.measure(number)
	}
	t.edited = t.edited[:0]
}

// groupBytes is the memory of the table itself.
func (t *sideTable) groupBytes() int64 {
	if len(t.groups) == 0 {
		return 0
	}
	return int64(len(t.groups))*heapsize.Of[side](sidesPerGroup) + int64(cap(t.groups))*wordSize
}

// dropSide removes the side of the entry at a place, if it has one.
func (t *table) dropSide(p place) {
	if t.sideAt(p) == nil {
		return
	}
	hole := t.entry(p.ref).block.sideNumber()
	if last := t.sides.count - 1; hole != last {
		binary.LittleEndian.PutUint32(t.ownerOf(last).payload(), hole)
	}
	t.sides.remove(hole)
}

func (t *table) ownerOf(number uint32) block {
	wanted := t.sides.at(number).owner
	g := t.index.segment(t.index.route(wanted))
	for i := g.home(wanted); g[i] != 0; i = g.after(i) {
		if b := t.entry(g[i].ref()).block; g[i].tag() == wanted && b.shape()&hasSide != 0 && b.sideNumber() == number {
			return b
		}
	}
	panic("store: a side has no entry")
}
