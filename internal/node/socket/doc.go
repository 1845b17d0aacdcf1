// Package socket moves a client's bytes with as few system calls and goroutine
// switches as Go allows: one read and one write for each batch of commands.
// It serves TCP, TLS and Unix sockets alike.
//
// Invariants:
//   - Bytes leave an Outbox in the order in which they were put.
//   - Put, Flush, FlushSoon and Interrupt never block, so any goroutine may
//     call them for any connection.
//
// Closing a connection waits for Pump's callback. So only the goroutine that
// runs Pump closes it, after Pump has returned.
package socket
