package rdb

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// decoder reads values, in a file or in a payload.
type decoder struct {
	in     input
	valkey bool
	layout layout

	add     func(Element) bool
	element Element // the one being put together
	filled  int     // how many of its entries have been read

	member, value []byte
	digits        [20]byte
}

// layout says how one type byte stores its value.
type layout struct {
	kind Kind
	// read passes on every element of a collection.
	read func(*decoder)
	// timed says that in a packed structure an expiry follows each value.
	timed bool
	// streamVersion is from 1 to 5 for a stream.
	streamVersion int
}

func (d *decoder) layoutOf(code byte) layout {
	switch code {
	case typeString:
		return layout{kind: String}
	case typeList:
		return layout{kind: List, read: (*decoder).members}
	case typeListZiplist:
		return layout{kind: List, read: (*decoder).ziplist}
	case typeListZiplists:
		return layout{kind: List, read: (*decoder).ziplists}
	case typeListQuicklist:
		return layout{kind: List, read: (*decoder).quicklist}
	case typeSet:
		return layout{kind: Set, read: (*decoder).members}
	case typeSetIntset:
		return layout{kind: Set, read: (*decoder).intset}
	case typeSetListpack:
		return layout{kind: Set, read: (*decoder).listpack}
	case typeSortedSetText:
		return layout{kind: SortedSet, read: (*decoder).textScores}
	case typeSortedSet:
		return layout{kind: SortedSet, read: (*decoder).binaryScores}
	case typeSortedSetZiplist:
		return layout{kind: SortedSet, read: (*decoder).ziplist}
	case typeSortedSetListpack:
		return layout{kind: SortedSet, read: (*decoder).listpack}
	case typeHash:
		return layout{kind: Hash, read: (*decoder).fields}
	case typeHashZipmap:
		return layout{kind: Hash, read: (*decoder).zipmap}
	case typeHashZiplist:
		return layout{kind: Hash, read: (*decoder).ziplist}
	case typeHashListpack:
		return layout{kind: Hash, read: (*decoder).listpack}
	case typeOldModule, typeModule:
		d.in.fail(unsupported("a value of module type %s", moduleName(d.in.length())))
	case typeStream1:
		return streamLayout(1)
	case typeStream2:
		return streamLayout(2)
	case typeStream3:
		return streamLayout(3)
	default:
		return d.forkLayoutOf(code)
	}
	return layout{}
}

// forkLayoutOf covers the types on which Redis and Valkey disagree.
func (d *decoder) forkLayoutOf(code byte) layout {
	switch {
	case d.valkey && code == typeOldTimedHash:
		return layout{kind: Hash, read: (*decoder).valkeyTimedFields}
	case d.valkey:
	case code == typeOldTimedHash:
		return layout{kind: Hash, read: func(d *decoder) { d.timedFields(1) }}
	case code == typeOldTimedHashInListpack:
		return layout{kind: Hash, read: (*decoder).listpack, timed: true}
	case code == typeTimedHash:
		return layout{kind: Hash, read: func(d *decoder) { d.timedFields(d.in.signed(8)) }}
	case code == typeTimedHashInListpack:
		return layout{kind: Hash, read: func(d *decoder) { d.in.take(8); d.listpack() }, timed: true}
	case code == typeStream4:
		return streamLayout(4)
	case code == typeStream5:
		return streamLayout(5)
	case code == typeArray:
		d.in.fail(unsupported("an array"))
	case code == opKeyMetadata:
		d.in.fail(unsupported("a module's metadata"))
	}
	d.in.fail(fmt.Errorf("unknown type of value %d", code))
	return layout{}
}

// elements reads the collection that is due, if there is one.
func (d *decoder) elements(add func(Element) bool) {
	read := d.layout.read
	if read == nil || d.in.err != nil {
		return
	}
	d.add, d.element, d.layout.read = add, Element{}, nil
	read(d)
	if d.filled != 0 {
		d.in.fail(errors.New("the last element is incomplete"))
	}
}

// entry takes the next string of a collection: a member, or what goes with the last member.
func (d *decoder) entry(text []byte) {
	switch kind := d.layout.kind; {
	case kind == List || kind == Set:
		d.element.Member = text
		d.emit()
	case d.filled == 0:
		d.member = append(d.member[:0], text...)
		d.element.Member, d.filled = d.member, 1
	case kind == SortedSet:
		score, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			score = math.NaN()
		}
		d.score(score)
	case !d.layout.timed:
		d.element.Value = text
		d.emit()
	case d.filled == 1:
		d.holdValue(text)
	default:
		d.packedFieldExpiry(text)
	}
}

func (d *decoder) holdValue(text []byte) {
	d.value = append(d.value[:0], text...)
	d.element.Value, d.filled = d.value, 2
}

func (d *decoder) score(score float64) {
	if math.IsNaN(score) {
		d.in.fail(errors.New("a score is not a number"))
	}
	d.element.Score = score
	d.emit()
}

func (d *decoder) emit() {
	d.filled = 0
	if d.in.err == nil && !d.add(d.element) {
		d.in.fail(errors.New("duplicate member or field"))
	}
}

// counted reads a count, and yields that often unless reading fails.
func (d *decoder) counted(yield func() bool) {
	for n := d.in.length(); n > 0 && d.in.err == nil && yield(); {
		n--
	}
}

func (d *decoder) members() {
	for range d.counted {
		d.entry(d.in.string())
	}
}

func (d *decoder) fields() {
	for range d.counted {
		d.entry(d.in.string())
		d.entry(d.in.string())
	}
}

func (d *decoder) binaryScores() {
	for range d.counted {
		d.entry(d.in.string())
		d.score(math.Float64frombits(uint64(d.in.signed(8))))
	}
}

func (d *decoder) textScores() {
	for range d.counted {
		d.entry(d.in.string())
		switch size := d.in.byte(); size {
		case 253:
			d.score(math.NaN())
		case 254:
			d.score(math.Inf(1))
		case 255:
			d.score(math.Inf(-1))
		default:
			d.entry(d.in.take(int(size)))
		}
	}
}

func (d *decoder) ziplists() {
	for range d.counted {
		d.ziplist()
	}
}

func (d *decoder) quicklist() {
	const plainNode, packedNode = 1, 2
	for range d.counted {
		switch node := d.in.length(); node {
		case plainNode:
			d.entry(d.in.string())
		case packedNode:
			d.listpack()
		default:
			d.in.fail(fmt.Errorf("unknown kind of quicklist node %d", node))
		}
	}
}
