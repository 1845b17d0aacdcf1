// Package supervisor drives the decision code with a real clock, disk and network.
//
// One goroutine, the loop, owns the decision state. Everything else talks to it
// through a bounded inbox, and reads the snapshots that it publishes. The loop
// never waits for a socket, the disk or the log: saves run on a goroutine of
// their own, and the decision code holds back whatever depends on them.
// Scripts and lookups of host names run beside it too.
//
// Run-time changes take turns. Each is checked, saved, applied and only then
// answered, so one that the disk refuses leaves no trace.
package supervisor
