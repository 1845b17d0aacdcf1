// Package gossip runs memberlist beside the hello channel: it finds
// supervisors when no data node is up, repairs their idea of each group's
// primary, hints at who is alive, and carries letters from one to another. No
// failover depends on it for speed or for a majority, and any of its
// messages may be lost.
//
// Invariants:
//   - The Sink is called only from this package's own goroutines, never under
//     one of memberlist's locks, and never after Close has returned.
//   - Every hello given to the Sink is well formed, and is another supervisor's.
//   - Start, Spread, Send and Close never wait for the network.
//
// The caller must unblock the Sink before calling Close, which waits for it.
package gossip
