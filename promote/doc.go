// Package promote changes what nodes do: it chooses and promotes a replica for
// an elected leader, and makes every other node follow the primary.
//
// Invariants:
//   - A replica is chosen only from INFO that was requested after the election.
//     Offsets are compared only within one history.
//   - One win promotes at most one node, and never one with priority 0.
//   - A node that is known to hold an older copy, or none, is promoted only when
//     every node has answered and none holds a better one.
//   - A node is told to follow only if the primary is sound, the node belongs to
//     the group, and a majority of voters has confirmed, since the fault was
//     seen, that there is no later config and no failover under way. That holds
//     for the leader too: it may have been cut off since it won.
//   - A primary that restarted with less than a replica holds is made to stand
//     down only once a majority sees it down.
//   - In a switchover, the successor is promoted only once the primary has been
//     demoted and the successor holds its last byte.
//   - While the group is paused, only a leader that had already won changes a node.
//
// A group with majority durability enforces its own safety. There the leader
// looks, fences only if a promotion could succeed, and promotes one node that
// the answers vouch for; and members are told to follow without confirmation.
//
// In any other shard of a cluster, no node is promoted or repointed. A replica is
// told to stand in the cluster's election, once the nodes' tables show that it will win.
//
// The caller passes replies to the monitor first and then to Observe, and calls
// Failover or Repair after each input and at the step's deadline.
package promote
