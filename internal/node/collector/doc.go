// Package collector steers Go's garbage collector by what a node's keys take.
//
// Left alone, Go lets garbage grow as large as the live heap, and an idle process
// keeps what was deleted for minutes. A Collector lowers GOGC as the data nears
// maxmemory, and hands memory back to the system once much has been deleted.
//
// On a machine with two cores it also decides, through Cores, whether the node runs on both.
//
// It sets no GOMEMLIMIT. Data may rightly pass maxmemory, as on a replica, and
// under a limit that it cannot meet Go collects without end.
//
// Invariants:
//   - Garbage may always grow to an eighth of the live heap.
//   - GOGC is never raised above what the process started with, nor changed if that was off.
//   - Report and Purge never wait. Take and Leave may stop the world for a moment.
//
// The caller's duty: run at most one Collector in a process, as its settings are the whole process's.
package collector
