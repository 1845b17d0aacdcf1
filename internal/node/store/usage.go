package store

import "unsafe"

// Usage is the memory of some keys, in bytes.
type Usage struct {
	// Slabs is in blocks outside the Go heap, and Heap on it.
	Slabs, Heap int64
	// Slack is the rest of the slabs that the system has had to provide: free blocks and pages kept for reuse.
	Slack int64
}

// Used is what the keys need.
func (u Usage) Used() int64 { return u.Slabs + u.Heap }

func (u *Usage) add(other Usage, times int64) {
	u.Slabs += other.Slabs * times
	u.Heap += other.Heap * times
	u.Slack += other.Slack * times
}

// Usage returns the memory of the databases, at a cost that depends only on what
// has changed since the last call. It ends the writing of the objects handed out so far.
func (k *Keyspace) Usage() Usage {
	for i, t := range k.changed {
		k.usage.add(t.counted, -1)
		t.counted, t.listed, k.changed[i] = Usage{}, false, nil
		if !t.flushed {
			t.counted = t.usage()
			k.usage.add(t.counted, 1)
		}
	}
	k.changed = k.changed[:0]
	return k.usage
}

// Flushed returns the memory of flushed keys that snapshots still need.
func (k *Keyspace) Flushed() (sum Usage) {
	for t := range k.tables {
		if t.flushed {
			sum.add(t.usage(), 1)
		}
	}
	return sum
}

// Overhead returns the parts of a database's usage that find its keys, and that order its expiry times.
func (d *DB) Overhead() (index, expiry int64) {
	t := d.table
	if t == nil {
		return 0, 0
	}
	for _, segments := range t.index.atDepth {
		index += int64(segments * t.index.words * wordSize)
	}
	return index + int64(len(t.index.directory))*wordSize + t.sides.groupBytes(), int64(len(t.expiry.blocks)) * deadlineBlockSize
}

// Footprint returns the memory of an entry, with its places in the tables.
func (e Entry) Footprint() int64 {
	sum := int64(e.table.blockSize(e.block.shape())) + wordSize
	if e.block.shape()&hasExpiry != 0 {
		sum += int64(unsafe.Sizeof(deadline{}))
	}
	if s := e.side(); s != nil {
		sum += int64(unsafe.Sizeof(*s)) + s.footprint()
	}
	return sum
}

// changing comes before anything that may change the table's usage.
func (t *table) changing() {
	if !t.listed {
		t.listed, t.space.changed = true, append(t.space.changed, t)
	}
}

func (t *table) usage() Usage {
	t.sides.measureEdited()
	tables := len(t.index.directory)*wordSize + cap(t.slabs.pages)*int(unsafe.Sizeof(page{}))
	return Usage{
		Slabs: t.slabs.liveSum,
		Heap:  t.sides.charges*chargeUnit + t.sides.groupBytes() + t.timers.footprint() + int64(tables),
		Slack: t.slabs.touchedSum - t.slabs.liveSum,
	}
}
