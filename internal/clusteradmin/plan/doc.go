// Package plan decides for picket cluster: how a new cluster is laid out, which
// slots move, what is wrong with a cluster, and how a move goes on from
// whatever state it is found in. It is pure.
//
// Invariants:
//   - Keys only ever leave the node that owns their slot.
//   - A slot that has started to move is only ever moved on, to the same shard.
//   - A slot is handed over only when its owner is known to hold none of its
//     keys, and when the new owner's claim will outrank the old one's.
//
// An error from a Survey's method means "not now" unless it is a Conflict. The
// caller surveys the cluster again, within a bound.
package plan
