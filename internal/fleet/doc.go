// Package fleet is the replicated set of group definitions behind picket group.
// It is decision code, and its values are never modified.
//
// A group has one register for its address, one for each option, and one for
// its removal. The later stamp wins a register, and a removal erases what is older.
//
// Invariants:
//   - Sets that have exchanged messages until their digests agree are equal,
//     whatever was lost, repeated or reordered on the way.
//   - A change that has been seen is never taken again, so a removed group stays
//     removed after its tombstone has been dropped.
//   - A change is dropped only for a later change or a later removal.
//   - Plan stops a group that has failed over only for a removal.
//
// The caller draws a new Author for each run, and saves a Set together with the
// effects of Plan before it sends anything that comes from that Set.
package fleet
