package store

const (
	prefetchGroup = 32
	cacheLine     = 64
)

// Prefetch reads the slots, then the entries, of a batch of keys, so that their
// cache misses overlap.
func (d *DB) Prefetch(keys [][]byte) {
	for d.table != nil && len(keys) > 1 {
		n := min(len(keys), prefetchGroup)
		d.table.prefetch(keys[:n])
		keys = keys[n:]
	}
}

// Prefetcher is an Object that can do for its members what DB.Prefetch does for keys.
type Prefetcher interface {
	Prefetch(members [][]byte) byte
}

// PrefetchMembers is Prefetch for a batch of commands on one collection.
func (d *DB) PrefetchMembers(key []byte, members [][]byte) {
	if e, found := d.Find(key); found {
		if object, ok := e.Object().(Prefetcher); ok {
			d.space.warmed = object.Prefetch(members)
		}
	}
}

func (t *table) prefetch(keys [][]byte) {
	var (
		tags     [prefetchGroup]tag
		segments [prefetchGroup]segment
		slots    [prefetchGroup]slot
	)
	for i, key := range keys {
		tags[i] = t.tagOf(key)
		segments[i] = t.index.segment(t.index.route(tags[i]))
	}
	counts := 0 // An insertion needs them.
	for i, g := range segments[:len(keys)] {
		slots[i], counts = g[g.home(tags[i])], counts+g.count()
	}
	t.space.warmed = byte(counts)
	for i, g := range segments[:len(keys)] {
		for at := g.home(tags[i]); slots[i] != 0 && slots[i].tag() != tags[i]; slots[i] = g[at] {
			at = g.after(at)
		}
	}
	t.warm(slots[:len(keys)]) // The empty slot of a missing key leads to the first segment.
}

// warm reads the start of each slot's block.
func (t *table) warm(slots []slot) {
	var sum byte
	for _, s := range slots {
		memory := t.slabs.at(s.ref())
		sum += memory[0] + memory[min(cacheLine, len(memory)-1)]
	}
	t.space.warmed = sum
}
