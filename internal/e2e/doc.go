// Package e2e holds only tests, which run the picket binary against real Redis
// and Valkey processes on loopback.
//
// The tests see what a user sees: the wire, files and exit codes. They assert on
// the order of events and on conditions, never on elapsed time.
//
// To check a test against Redis Sentinel itself, pass -supervisor redis-sentinel.
// Tests of what only Picket does are then skipped.
package e2e
