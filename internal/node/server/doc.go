// Package server is the data node: connections, dispatch, transactions,
// blocking, pub/sub, replication and the cluster's bus, around the keyspace and its commands.
//
// Each connection has a goroutine that parses a batch of commands, takes the
// server's one lock, runs them and writes the replies. Unless a comment says
// otherwise, every method here is called with that lock held, and none waits
// for a socket while it is, except MIGRATE inside a transaction.
//
// A command goes through connection.go, dispatch.go, effects.go and output.go, in
// that order. Replication is in psync.go, copy.go and stream.go for a primary, and
// in role.go, upstream.go and apply.go for a replica. durable.go, orders.go and
// greet.go drive package member, and the cluster files drive package cluster.
//
// Invariants:
//   - A command, with all its effects, is one unit of the replication stream and
//     of the AOF. Offsets advance only by whole units.
//   - A reply or pushed message that could have seen a write leaves only once
//     that write is safe: in the AOF, if there is one.
//   - No client's command touches a key by name while MIGRATE has it in flight.
//   - A full copy replaces the dataset only once all of it has loaded.
//   - A replica that cannot apply its stream stops and says so.
package server
