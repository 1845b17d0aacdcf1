package store

import (
	"hash/maphash"
	"sync"
)

// Keyspace is a numbered set of databases.
type Keyspace struct {
	// Libraries has the sources of the function libraries. Snapshots share it, so it is replaced and never changed.
	Libraries []string

	dbs          []DB
	tables       map[*table]struct{} // also the flushed ones that snapshots still walk
	seed         maphash.Seed
	segmentWords int
	indexesSlots bool

	usage   Usage
	changed []*table // those whose part of usage is out of date

	clock       int32 // seconds since clockOrigin
	clockOrigin int64
	clockSet    bool

	policy  Policy
	pool    []candidate
	counted uintptr // the block whose access was last recorded
	noTouch bool

	snapshots [maxSnapshots]*Snapshot
	ticket    ticket

	unmapping sync.WaitGroup
	released  bool
	warmed    byte // keeps the compiler from dropping the loads of warm
}

// New returns an empty keyspace. It maps no memory before the first write.
func New(databases int) *Keyspace {
	k := &Keyspace{
		dbs:          make([]DB, databases),
		tables:       map[*table]struct{}{},
		seed:         maphash.MakeSeed(),
		segmentWords: segmentWords,
	}
	for i := range k.dbs {
		k.dbs[i] = DB{space: k, index: i}
	}
	return k
}

// Databases returns the number of databases.
func (k *Keyspace) Databases() int { return len(k.dbs) }

// DB returns a database. The pointer stays valid across Flush and Swap.
func (k *Keyspace) DB(index int) *DB { return &k.dbs[index] }

// Snapshots returns how many are running.
func (k *Keyspace) Snapshots() (count int) {
	for _, s := range k.snapshots {
		if s != nil {
			count++
		}
	}
	return count
}

// Swap exchanges the contents of two databases.
func (k *Keyspace) Swap(a, b int) { k.dbs[a].table, k.dbs[b].table = k.dbs[b].table, k.dbs[a].table }

// Release gives all memory back, or what running snapshots need when they are
// closed. The Keyspace must not be used afterwards.
func (k *Keyspace) Release() {
	k.released = true
	for i := range k.dbs {
		k.dbs[i].Flush()
	}
	k.unmapping.Wait()
}

// SetClock sets the time that idle times are measured by. Keys loaded before
// the first call count as accessed at that call.
func (k *Keyspace) SetClock(unixMilli int64) {
	if !k.clockSet {
		k.clockOrigin, k.clockSet = unixMilli/1000, true
	}
	k.clock = int32(unixMilli/1000 - k.clockOrigin)
}

func (k *Keyspace) newTable() *table {
	s := newSlabs()
	t := &table{space: k, slabs: s, index: newIndex(s, k.segmentWords), expiry: expiryQueue{slabs: s}}
	if k.indexesSlots {
		t.chains = new(chains)
	}
	k.tables[t] = struct{}{}
	return t
}

// retire unmaps a table if it is flushed and no snapshot walks it. The system
// takes milliseconds over a large one, which clients need not wait for.
func (k *Keyspace) retire(t *table) {
	if !t.flushed || len(t.walks) > 0 {
		return
	}
	delete(k.tables, t)
	if len(t.slabs.chunks) > 1 && !k.released {
		k.unmapping.Go(t.slabs.unmap)
	} else {
		t.slabs.unmap()
	}
}
