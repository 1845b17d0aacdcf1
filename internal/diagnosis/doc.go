// Package diagnosis judges what picket doctor has gathered: would a failover
// work now, and what could it lose?
//
// Invariants:
//   - It is pure: the same Facts give the same Report.
//   - A group would fail over exactly if none of its findings is Critical.
//   - Every finding has a fix. What could not be checked is a finding too.
//   - A name in a suggested command is quoted for the shell.
//
// The caller escapes the texts that it shows.
package diagnosis
