package store

const (
	// Compact leaves the free blocks alone until they could empty minLoosePages, and a
	// looseShare-th of the pages in use. Most are about to be reused anyway.
	minLoosePages, looseShare = 4, 16
	// pagesCompared is how many pages compete to be emptied next.
	pagesCompared = 32
)

// CompactionBytes is how much memory one successful Compact frees.
const CompactionBytes = pageSize

// Compact empties one page by moving its blocks into the gaps of others, and
// reports whether it did. Keys that go at random leave nearly every page in use,
// where only blocks of one size can take their place. A thorough run goes on while any page can be emptied.
func (k *Keyspace) Compact(thorough bool) bool {
	for i := range k.dbs {
		t := k.dbs[i].table
		if t == nil {
			continue
		}
		least := max(minLoosePages, t.slabs.liveSum/pageSize/looseShare)
		if thorough {
			least = 1
		}
		if t.slabs.touchedSum-t.slabs.liveSum < (least-1)*pageSize || t.slabs.loosePages() < least {
			continue
		}
		if number := t.slabs.sparsePage(); number != none {
			t.changing()
			t.evacuate(number)
			return true
		}
	}
	return false
}

// loosePages counts the pages that a perfect packing would empty.
func (s *slabs) loosePages() (pages int64) {
	for i := range s.gaps {
		pages += s.gaps[i].pages()
	}
	return pages
}

// gaps is the room in the pages of one class.
type gaps struct{ blocks, perPage int64 }

func (g gaps) pages() int64 {
	if g.blocks < g.perPage || g.perPage == 0 {
		return 0
	}
	return g.blocks / g.perPage
}

// sparsePage returns a page whose blocks fit into the others of its class, or
// none. Page 0 stays, because ref zero must remain the first segment.
func (s *slabs) sparsePage() int32 {
	best, compared := int32(none), 0
	for range len(s.pages) {
		s.hand = (s.hand + 1) % int32(len(s.pages))
		p := &s.pages[s.hand]
		if s.hand == 0 || p.live == 0 || p.isFull(int(p.blockSize)) {
			continue
		}
		if class, _ := classOf(int(p.blockSize)); s.gaps[class].pages() == 0 {
			continue
		}
		if best == none || p.live < s.pages[best].live {
			best = s.hand
		}
		if compared++; compared == pagesCompared {
			break
		}
	}
	return best
}

// evacuation is a page that is being emptied.
type evacuation struct {
	slabs     *slabs
	start     ref
	blockSize int
	// vacant has a bit for each word, which is set if a block starts there that need not move.
	vacant [pageSize / wordSize / 64]uint64
}

func (v *evacuation) vacate(r ref) { v.vacant[(r-v.start)/64] |= 1 << ((r - v.start) % 64) }

func (v *evacuation) holds(r ref) bool {
	word := r - v.start
	return word < pageSize/wordSize && v.vacant[word/64]&(1<<(word%64)) == 0
}

// move copies a block to another page. The old one stays readable.
func (v *evacuation) move(old ref) ref {
	r := v.slabs.allocate(v.blockSize)
	copy(v.slabs.at(r), v.slabs.at(old)[:v.blockSize])
	v.vacate(old)
	return r
}

func (t *table) evacuate(number int32) {
	s, p := t.slabs, t.slabs.pages[number]
	v := &evacuation{slabs: s, start: refAt(number, 0), blockSize: int(p.blockSize)}
	class, _ := classOf(v.blockSize)
	s.unlink(class, number)
	for offset := p.freed; offset != none; offset = view[int32](s, refAt(number, offset), 1)[0] {
		v.vacate(refAt(number, offset))
	}
	t.moveTables(v)
	for offset := int32(0); offset < p.carved; offset += p.blockSize {
		if old := refAt(number, offset); v.holds(old) {
			t.followEntry(old, v.move(old))
		}
	}
	s.liveSum -= int64(p.live)
	s.gaps[class].blocks += int64(p.live / p.blockSize)
	s.pages[number].live = 0
	s.shelve(class, number)
}

// moveTables moves the blocks that are not entries. Nothing in a block tells them apart, so their owners are searched.
func (t *table) moveTables(v *evacuation) {
	moveAll := func(size int, blocks []ref) {
		if v.blockSize != size {
			return
		}
		for i, r := range blocks {
			if v.holds(r) {
				blocks[i] = v.move(r)
			}
		}
	}
	moveAll(deadlineBlockSize, t.expiry.blocks)
	if t.chains != nil {
		moveAll(chainBlockSize, t.chains[:])
	}
	if x := &t.index; v.blockSize == x.words*wordSize {
		for i, r := range x.directory {
			if v.holds(r.ref()) {
				x.direct(tag(i)<<(tagBits-x.depth), routeOf(v.move(r.ref()), r.depth()))
			}
		}
	}
}

// followEntry points everything at the copy of an entry.
func (t *table) followEntry(old, r ref) {
	t.index.replace(t.slotAt(old), r)
	if position := t.entry(r).block.position(); position != none {
		t.expiry.at(position).entry = r
	}
	if t.chains != nil {
		t.rechain(old, r)
	}
}
