// Package operator does the work of picket status, events, history, doctor, switchover,
// handover, member remove and group. It also gives the program's errors their exit status.
//
// Invariants:
//   - It talks only over the wire, and every wait is bounded.
//   - A command that changes something is sent once, to one server.
//   - Success is reported only once it has been seen. When a request may have
//     been taken and its end was not seen, ExitCode says so.
//   - Text from a server is escaped in what is printed and in errors.
//
// The caller routes go-redis's own log, and passes errors to ExitCode.
package operator
