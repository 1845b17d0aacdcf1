// Package probe carries the supervisor's requests to data nodes and to other
// supervisors, and reads the nodes' hello channels. It makes no decisions.
//
// Invariants:
//   - No method but Close blocks, and none calls the Sink itself.
//   - Every request gets exactly one reply, unless its node or peer is
//     unwatched first. Requests that share a connection keep their order.
//   - A Promote, a Follow or an Order is never repeated. When a request times
//     out, its connection is reset, so the kernel does not deliver it later.
//   - A peer's Identity comes from the very connection that carried the reply.
//   - No name is looked up here. Once a name's address, a login or a renamed
//     command has changed, no request starts on a connection made before.
//   - No password and no renamed command's name is in a Detail or in the log.
//   - A reply beyond the limits in guard.go fails its connection before
//     anything is allocated for it.
//
// The caller must:
//   - Call the methods of Links from one goroutine.
//   - Bound the requests that are outstanding; nothing else bounds the queues.
//   - Ignore a Sink call about a node or a peer that it has just unwatched:
//     one that had already begun is not taken back.
//   - Unblock the Sink before calling Close, which waits for it.
package probe
