// Package persist keeps a node's data on disk, as an RDB file and as an
// append-only file (AOF) in Redis 7's multi-part layout.
//
// Invariants:
//   - At any instant the files load, and hold the dataset as it once was. A
//     file is synced before a manifest names it or a rename publishes it, and
//     an increment is synced before the next one is named.
//   - Logged and Synced only grow. Synced passes no unit until a manifest on
//     disk leads to it.
//   - A failed write is repeated from the same offset. A failed sync is never
//     repeated, because the kernel may have dropped the pages: a new base is
//     written from memory, and writes are refused until it is in place.
//   - Nothing is written until Load has read all the data, and a refused load
//     changes no file.
//   - Locks are taken in the order host, journal.flushing, Manager.publishing.
//     No goroutine waits for the host's lock while it holds another, so a
//     method that keeps the host's lock can still wait for the disk.
//
// The caller holds the host's lock for every method but Load and Close, and
// appends each change in the same spell of the lock that made it. It appends
// nothing for a command that it replays, and gives each node its own files.
package persist
