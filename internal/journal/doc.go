// Package journal keeps a supervisor's recent events, and the failovers that they tell of.
//
// Invariants:
//   - Append never waits for the disk or for a reader.
//   - A reader that resumes from an ID gets every later event, or a Gap in their place.
//   - No ID is used twice, even after a crash has lost the end of the file.
//   - Nothing that a supervisor decides depends on the journal, so it goes on in memory if its file fails.
//
// The caller holds the state file's lock, runs Keep beside the journal, and changes nothing that it returns.
package journal
