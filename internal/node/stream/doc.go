// Package stream is the value of a stream key: entries in the order of their
// IDs, and the consumer groups that read them.
//
// Entries are packed in blocks, which are found by binary search. Those with
// the same field names as the first of their block store only their values.
//
// Invariants:
//   - No block is empty, and no entry's ID is above the stream's last ID.
//   - A block's bytes never change once written, so clones share them.
//   - Every pending entry belongs to one consumer of its group. The entry
//     itself may have been deleted.
//   - A group has read no more entries than were ever added.
//   - Reading changes nothing, so a snapshot may read while Clone runs.
//
// The caller's duties:
//   - Append only IDs above the last, each with at least one field.
//   - Write to no slice that it is given.
//   - Change nothing while it ranges over a sequence.
package stream
