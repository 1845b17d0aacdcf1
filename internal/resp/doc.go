// Package resp reads Redis commands and writes RESP2 and RESP3 replies. It
// knows nothing of sockets, and none of its types is safe for concurrent use.
//
// Invariants:
//   - The result of parsing does not depend on how the input was cut into pieces.
//   - Time and memory grow with the bytes received, never with a claimed length.
//   - The input is never changed, so it can be passed on to a replica as it came.
//   - Once its buffers have grown, nothing allocates but an inline command
//     that holds quotes or control characters.
//
// The caller's duties:
//   - Arguments point into the input. Copy what must outlive it.
//   - After a ProtocolError, send it and close the connection.
//   - Write as many values as an aggregate's header announces.
package resp
