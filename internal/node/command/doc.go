// Package command holds the command table and the commands that work on keys.
// It knows nothing of sockets, files or replication: a Host does that.
//
// A handler runs under the server's lock, after dispatch has checked arity,
// login and role. Its duties:
//   - Reach keys through the Call, which hides expired ones.
//   - Fail before it changes or writes anything: return an Error, and dispatch
//     sends it. Otherwise write exactly one reply.
//   - Report every change with Changed, which drives WATCH, blocked clients,
//     keyspace notifications and replication.
//   - Call Replicate if running the same words on a replica, later, could give
//     another result.
//   - Copy any argument that it keeps. Arguments point into the input buffer.
//   - Never leave an empty collection in the keyspace, unless it is a stream.
package command
