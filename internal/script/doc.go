// Package script runs Sentinel's two hooks, with its retries and limits.
//
// Invariants:
//   - A script gets its arguments as they are. No shell reads them.
//   - Only Run waits for a process or the disk. Every other method returns at once.
//   - Calls start in the order of their arrival, and may end in any order.
//   - No script is running once Run has returned.
package script
