// Package cluster is one node's side of Redis Cluster: membership, failure
// detection, slots and elections. It is decision code: the server and the
// simulator both drive it.
//
// Invariants:
//   - Only a MEET or a member's gossip makes a member. A stranger's other packets change nothing.
//   - A primary with slots votes once per epoch, and only for a claim that it knows no newer one than.
//   - A replica takes its primary's slots only with a majority of those votes, or on TAKEOVER.
//   - Two replicas that know the same members never stand in the same epoch.
//   - A slot goes to the claim with the higher config epoch.
//   - No packet leaves while a vote, or a change to this node's role, slots or epoch, is unsaved.
//   - The leader of a group with majority durability claims exactly the slots
//     that the group's log has committed, but for a migrating one that another
//     shard claims. No packet takes a slot out of that log. No other member stands.
//
// The caller's duties, all under one lock:
//   - Call Observe before any input, and Step after it and when the deadline that Step returned has come.
//   - After Step, if Unsaved says so, write Stored and report that to Saved. Then do what Take returns.
//   - Put what Holdings returns into the shard's stream, and give a new primary what its stream had.
//   - Follow the node that Myself follows, and take no writes while Paused.
package cluster
