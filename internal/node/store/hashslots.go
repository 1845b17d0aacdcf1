package store

import (
	"encoding/binary"

	hashslot "github.com/picket-ha/picket/internal/slot"
)

const (
	// linksSize holds two refs.
	linksSize      = 2 * refBits / 8
	chainsPerBlock = 256
	chainBlockSize = chainsPerBlock * 2 * wordSize
)

// chain is a doubly linked list of the entries of one hash slot.
type chain struct {
	first ref
	count int64
}

// chains has a block for each run of slots that has had a key, and zero for the others.
type chains [hashslot.Count / chainsPerBlock]ref

// links are an entry's neighbours in its chain, or zero. They end the entry's
// block, so they stay put while it is rewritten within its size class.
type links []byte

func (l links) previous() ref { return ref(binary.LittleEndian.Uint64(l) & (1<<refBits - 1)) }
func (l links) next() ref     { return ref(binary.LittleEndian.Uint64(l[1:]) >> (64 - refBits)) }

func (l links) set(previous, next ref) {
	binary.LittleEndian.PutUint64(l, uint64(previous)|uint64(next)<<refBits)
	l[8] = byte(next >> (64 - refBits))
}

// IndexSlots makes the keyspace keep its keys by hash slot as well. It must come before the first write.
func (k *Keyspace) IndexSlots() {
	if !k.indexesSlots && len(k.tables) > 0 {
		panic("store: IndexSlots after a write")
	}
	k.indexesSlots = true
}

// CountInSlot returns the number of keys in a hash slot. It needs IndexSlots.
func (d *DB) CountInSlot(s hashslot.Slot) int { return int(d.chain(s).count) }

// KeysInSlot returns copies of up to limit keys of a hash slot, at a cost that
// depends on limit alone. It needs IndexSlots.
func (d *DB) KeysInSlot(s hashslot.Slot, limit int) (keys [][]byte) {
	for r := d.chain(s).first; r != 0 && len(keys) < limit; r = d.table.links(r).next() {
		keys = append(keys, append([]byte{}, d.table.entry(r).Key()...))
	}
	return keys
}

func (d *DB) chain(s hashslot.Slot) chain {
	if !d.space.indexesSlots {
		panic("store: slots are not indexed")
	}
	if d.table == nil || d.table.chains[s/chainsPerBlock] == 0 {
		return chain{}
	}
	return *d.table.chain(s)
}

func (t *table) chain(s hashslot.Slot) *chain {
	r := &t.chains[s/chainsPerBlock]
	if *r == 0 {
		*r = t.slabs.allocate(chainBlockSize)
		clear(view[chain](t.slabs, *r, chainsPerBlock))
	}
	return &view[chain](t.slabs, *r, chainsPerBlock)[s%chainsPerBlock]
}

func (t *table) chainOf(r ref) *chain { return t.chain(hashslot.Of(t.entry(r).Key())) }

func (t *table) links(r ref) links {
	b := t.entry(r).block
	end := t.blockSize(b.shape())
	return links(b[end-linksSize : end])
}

// enchain puts a new entry first in its slot.
func (t *table) enchain(r ref) {
	c := t.chainOf(r)
	t.links(r).set(0, c.first)
	t.setPrevious(c.first, r)
	c.first = r
	c.count++
}

// rechain follows an entry to its new block.
func (t *table) rechain(old, r ref) {
	l := t.links(old)
	copy(t.links(r), l)
	if l.previous() == 0 {
		t.chainOf(r).first = r
	}
	t.setNext(l.previous(), r)
	t.setPrevious(l.next(), r)
}

func (t *table) unchain(r ref) {
	c, l := t.chainOf(r), t.links(r)
	if l.previous() == 0 {
		c.first = l.next()
	}
	t.setNext(l.previous(), l.next())
	t.setPrevious(l.next(), l.previous())
	c.count--
}

func (t *table) setNext(of, next ref) {
	if of != 0 {
		l := t.links(of)
		l.set(l.previous(), next)
	}
}

func (t *table) setPrevious(of, previous ref) {
	if of != 0 {
		l := t.links(of)
		l.set(previous, l.next())
	}
}
