// Package member is a node's side of majority durability. It is decision code:
// the server and the simulator both drive it.
//
// Supervisors choose a primary; safety rests on these rules alone.
//   - An offset is committed once a majority of the members hold it, and it is
//     at or past the primary's own marker.
//   - A node promises each epoch once, on disk, and from then on neither follows
//     nor leads in an earlier one. It answers a fence only a lease after its
//     last acknowledgement.
//   - Only a promotion that names this run, under the current promise, makes a
//     primary. A node that restarts is none.
//   - A node calls itself intact only while it has all that it ever acknowledged.
//   - Members change one at a time, each change after the last is committed.
//   - A group serves nothing until it has once had its full size.
//
// The caller's duties, all under one lock:
//   - After any call, write what Unsaved returns and report it to Saved.
//   - When State changes, drop the links and the held replies of the old state.
//   - As a primary, append what Due returns. Report everything that is appended
//     or applied to Appended, and under appendfsync always to Synced as well.
//   - Hold each reply that could reveal data until Committed reaches the offset
//     that the stream has after Reveal and Due.
//   - Pass a clock that counts suspension, read after the request arrived.
package member
