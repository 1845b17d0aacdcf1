// Package courier sends pipelines of commands to other servers, over
// connections that it keeps for a while. It starts no goroutine.
//
// Invariants:
//   - No command is sent before the server has accepted the login and the
//     database, so none can run as another user or in the wrong place.
//   - A connection is kept only when every reply on it has been read.
//   - Memory grows with the bytes received, never with a claimed length.
//
// The caller's duties:
//   - Send only commands that have one reply each, leave the connection's state
//     as it was, and may safely arrive twice: if a kept connection turns out to
//     be closed before any reply, the pipeline is sent once more.
//   - Treat a command without a reply as one that may or may not have run.
//   - Call Sweep now and then, and Close at the end.
package courier
