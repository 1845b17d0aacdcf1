package store

import "math/rand/v2"

// Random returns any entry, each about as likely as another.
func (d *DB) Random() (Entry, bool) {
	if d.Len() == 0 {
		return Entry{}, false
	}
	return d.table.entry(d.table.index.pick(rand.Uint64()).ref()), true
}

// Scan visits about count entries and returns the cursor to go on from. A scan
// starts and ends at zero. It visits each key at most once, and surely if the key
// is there throughout. visit must not change the store.
func (d *DB) Scan(cursor uint64, count int, visit func(Entry)) (next uint64) {
	if d.table == nil || cursor >= endTag {
		return 0
	}
	var buffer [2 * maxSpan]slot
	at := tag(cursor)
	for count = max(count, 1); count > 0 && at < endTag; {
		var slots []slot
		slots, at = d.table.index.span(buffer[:0], at, count)
		d.table.warm(slots)
		for _, s := range slots {
			visit(d.table.entry(s.ref()))
		}
		count -= max(len(slots), 1)
	}
	return uint64(at % endTag)
}
