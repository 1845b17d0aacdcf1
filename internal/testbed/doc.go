// Package testbed runs real Redis, Valkey, Sentinel and Picket processes on
// loopback for tests.
//
// Invariants:
//   - A process ends with the test that started it, before that test's cleanup
//     functions run. On Linux it also ends when the test binary is killed.
//   - No two tests hold the same port at once, even in different test binaries.
//   - A failed test prints the end of the log of each of its processes.
//   - A test that needs an absent server is skipped, or fails under CI=true.
//
// The caller passes the running test and calls from that test's goroutine,
// because a failure here stops the test.
package testbed
