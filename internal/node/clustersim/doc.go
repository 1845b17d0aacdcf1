// Package clustersim runs the production rules of a cluster's nodes against a
// simulated clock, network, disk and replication. A seed picks the layout, the
// fault rates and every random choice, so a seed and a commit reproduce a run.
//
// Checked after every step, from the packets, the disks and the tables:
//   - A node votes once per epoch, with the vote on disk, and only while it has slots.
//   - It votes in the epoch that was asked for, for no claim that it knows a newer
//     one than, and only if the primary has failed or the request is forced.
//   - A winner has had votes in its epoch from a majority of the voters in its table.
//   - An epoch has one winner.
//   - A primary announces no config epoch that it has not saved.
//   - A slot that no operator has moved passes to a claim with a lower epoch only if its owner has given it up.
//   - A node starts from any table that it has saved, and loses nothing of it.
//   - Of a group with majority durability only the leader stands. It claims a new slot
//     only once the group has committed that, and some group's log owns each slot.
//
// Checked after healing, and again after some primaries are killed for good:
// each slot has one live owner, all nodes agree on it and on every node's role,
// no two primaries share an epoch, and no node is down. A group's leader is its
// primary, with the slots of its log.
//
// The operator finishes an interrupted move and repeats MEET and FORGET. An async
// shard's failover can forget the end of a move; if then no primary claims the
// slot, the operator assigns it, and the run counts that as a repair.
package clustersim
