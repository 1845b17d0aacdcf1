package store

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// table is the content of a database. It has slabs of its own, so that a flush
// need not visit its keys.
type table struct {
	space   *Keyspace
	slabs   *slabs
	index   index
	expiry  expiryQueue
	sides   sideTable
	timers  timers
	chains  *chains // nil without a slot index
	walks   []*walk
	flushed bool
	counted Usage // its part of the keyspace's usage
	listed  bool  // among the keyspace's changed tables
}

// place is where a key is, or would be.
type place struct {
	tag   tag
	ref   ref   // zero if the key is missing
	marks marks // for the entry once it is written; set by preserve
}

func (p place) found() bool { return p.ref != 0 }

func (t *table) entry(r ref) Entry { return Entry{t, t.slabs.at(r)} }

func (t *table) tagOf(key []byte) tag { return skewedTag(maphash.Bytes(t.space.seed, key)) }

func (t *table) locate(key []byte) place {
	wanted := t.tagOf(key)
	g := t.index.segment(t.index.route(wanted))
	for i := g.home(wanted); g[i] != 0; i = g.after(i) {
		if g[i].tag() == wanted && bytes.Equal(t.entry(g[i].ref()).Key(), key) {
			return place{tag: wanted, ref: g[i].ref()}
		}
	}
	return place{tag: wanted}
}

// preserve comes before every change to a key. It hands the entry to the
// snapshots that it is owed to.
func (t *table) preserve(p place) place {
	t.changing()
	for _, w := range t.walks {
		s := w.snapshot
		if p.tag < w.cursor || s.closing {
			continue
		}
		if p.found() && t.entry(p.ref).block.shape().marks()&s.mark == 0 {
			s.backlogTail().add(w.db, t.entry(p.ref))
		}
		p.marks |= s.mark
		w.marked = true
	}
	return p
}

// putString stores a copy of a string.
func (t *table) putString(p place, key, value []byte, expiresAt int64) Entry {
	if fitsBlock(len(key), len(value)) {
		return t.putShort(p, key, value, len(value), expiresAt)
	}
	// A buffer is reused only if the new value nearly fills it.
	if l := t.writableLong(p); l != nil && len(value) <= cap(l.value) && len(value) >= cap(l.value)/4*3 {
		l.value = append(l.value[:0], value...)
		return t.putExpiry(p, expiresAt)
	}
	return t.putSide(p, key, side{long: &long{value: append([]byte{}, value...)}}, expiresAt)
}

// writableLong returns the long string at a place, unless a snapshot shares it.
func (t *table) writableLong(p place) *long {
	if s := t.sideAt(p); s != nil && s.object == nil && !t.space.isShared(s) {
		return s.long
	}
	return nil
}

func (t *table) sideAt(p place) *side {
	if !p.found() {
		return nil
	}
	return t.entry(p.ref).side()
}

// putShort stores a copy of a string, padded with zeros to a length that fits a block.
func (t *table) putShort(p place, key, value []byte, length int, expiresAt int64) Entry {
	t.retime(p, key, nil)
	t.dropSide(p)
	return t.write(p, shapeOf(len(key), length, p.marks), key, value, expiresAt)
}

// putSide stores a value that the table now owns.
func (t *table) putSide(p place, key []byte, s side, expiresAt int64) Entry {
	t.retime(p, key, s.object)
	if len(key) > maxBlockKey {
		if s.long == nil {
			s.long = &long{}
		}
		s.long.key, key = bytes.Clone(key), nil
	}
	var number uint32
	if t.sideAt(p) != nil {
		number = t.entry(p.ref).block.sideNumber()
	} else {
		number = t.sides.add()
	}
	s.owner = p.tag
	t.sides.set(number, s)
	var payload [sideRefSize]byte
	binary.LittleEndian.PutUint32(payload[:], number)
	return t.write(p, shapeOf(len(key), sideRefSize, p.marks)|hasSide, key, payload[:], expiresAt)
}

// putExpiry keeps the value of a key that exists.
func (t *table) putExpiry(p place, expiresAt int64) Entry {
	b := t.entry(p.ref).block
	s := shapeOf(len(b.key()), len(b.payload()), p.marks) | b.shape()&hasSide
	return t.write(p, s, b.key(), b.payload(), expiresAt)
}

// write fills a place's block, or a new one if the size class differs. The key
// and the payload may be in the old block, which is therefore freed last.
func (t *table) write(p place, s shape, key, payload []byte, expiresAt int64) Entry {
	if expiresAt != NoExpiry {
		s |= hasExpiry
	}
	r, position, oldSize, used := p.ref, none, 0, t.space.newStamp()
	if p.found() {
		old := t.entry(p.ref).block
		position, used = old.position(), t.space.written(old)
		oldSize = t.blockSize(old.shape())
	}
	if size := t.blockSize(s); size != oldSize {
		r = t.slabs.allocate(size)
		copy(t.slabs.at(r)[headerSize:s.keyEnd()], key)
	}
	e := t.entry(r)
	e.block.setShape(s)
	e.record(used)
	room := e.block.payload()
	clear(room[copy(room, payload):])
	t.expiry.update(position, deadline{expiresAt, r})
	if !p.found() {
		t.index.insert(slotOf(p.tag, r))
		if t.chains != nil {
			t.enchain(r)
		}
	} else if r != p.ref {
		t.index.replace(slotOf(p.tag, p.ref), r)
		if t.chains != nil {
			t.rechain(p.ref, r)
		}
		t.slabs.free(p.ref, oldSize)
	}
	return e
}

// unlink removes an entry but leaves its block to be freed.
func (t *table) unlink(p place) {
	if t.chains != nil {
		t.unchain(p.ref)
	}
	if len(t.timers.queue) > 0 {
		t.retime(p, t.entry(p.ref).Key(), nil)
	}
	t.dropSide(p)
	t.expiry.update(t.entry(p.ref).block.position(), deadline{at: NoExpiry})
	t.index.remove(slotOf(p.tag, p.ref))
}

func (t *table) free(r ref) { t.slabs.free(r, t.blockSize(t.entry(r).block.shape())) }

// blockSize returns the size of the block that holds an entry of this shape.
func (t *table) blockSize(s shape) int {
	size := s.size()
	if t.chains != nil {
		size += linksSize
	}
	_, size = classOf(size)
	return size
}
