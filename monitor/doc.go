// Package monitor decides what one supervisor sees of a group: when to PING and
// INFO each node, which nodes exist, whose data they hold, and which are
// subjectively down.
//
// Invariants:
//   - A node is down for silence only once a PING has gone unanswered for the
//     whole of down-after (or crash-down-after, while connections are refused).
//     Time for which the supervisor itself stalled does not count.
//   - A node that refuses the login is alive. It is reported, and never down for that.
//   - The topology lists a node once, however many addresses it has.
//   - At most one request of each kind is outstanding per node.
//   - The lineage only takes histories that the group's primary has held, and
//     never that of a restarted primary while a replica holds more.
//
// Cluster finds the shards of a Redis Cluster, each of which is then a Group.
// A shard's head gives way only to a later epoch, or on its own word.
//
// The caller passes every reply to Observe, calls Advance after each input and
// at the step's deadline, and saves the group when the journal changes.
package monitor
