// Package store holds a node's keys: numbered databases of strings and objects,
// their expiry times, and snapshots of them.
//
// Each database is a table. Its entries, its hash index and its expiry queue
// live in slabs mapped outside the Go heap, so the collector's work does not
// grow with the number of strings. Objects, and keys and strings too long for a
// slab, live on the Go heap in a side table. With IndexSlots, nine more bytes in
// each entry chain it to the others of its hash slot.
//
// The store counts its memory as it changes, and names the key that an eviction
// policy would drop next. The caller decides when to evict, and when to Compact and Relocate.
//
// # Invariants
//
//   - A key's tag, 28 bits of a seeded hash, is its place in a fixed order. The
//     cursors of scans and snapshots are tags, so the index may split and merge
//     under them.
//   - An entry is owed to a snapshot if its tag is at or past the snapshot's
//     cursor and it lacks the snapshot's mark. Every write first hands over what
//     is owed, then marks the entry. The walk clears each mark that it passes.
//   - A Record never points into a slab. What it shares with the side table is
//     not written again while the snapshot may hold it.
//   - A snapshot follows tables, not database numbers. A flushed table is
//     unmapped when the last snapshot has left it.
//
// # The caller's duties
//
//   - Hold one lock around every call. Only Records may be read outside it.
//   - Drop an Entry and its slices when the store next changes or is compacted: the
//     memory may be reused or unmapped. They may be arguments of that change. The key of a
//     deleted entry stays readable until the change after the Delete.
//   - Write only to what EditString and EditObject return, or SetObject was given,
//     and only until the lock is released, a snapshot starts or Usage is called.
//     Usage sees writes to the last eight objects of a database only. Never pass
//     Entry.Object to SetObject: use Move or Clone.
//   - Call Reschedule after editing the expiry times within a Timed object.
//   - Close every Snapshot and Release every Keyspace. The collector does not free
//     slabs.
//
// The store panics when the system refuses it memory, as the Go runtime does,
// when a key that must exist does not, and when slots are indexed late or
// asked about without an index.
package store
