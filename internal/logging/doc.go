// Package logging builds the process's zap logger.
//
// Invariants: one call makes one line, whatever the message holds, and logging
// never waits for the destination. Lines that do not fit in the queue are
// dropped, counted and reported in the log itself.
//
// The caller runs the close function that New returns before it exits, and
// ignores SIGPIPE if a closed standard output must not end the process.
package logging
