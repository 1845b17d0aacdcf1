// Package hll holds HyperLogLog sketches, in the strings that Redis stores them as.
//
// A sketch has 16,384 registers. Its string starts with a header of 16 bytes:
// "HYLL", the form, three unused bytes, and the last estimate, whose highest bit
// says that it is stale. A dense sketch then has six bits for each register. A
// sparse one has runs of registers with one value.
//
// Invariants:
//   - The same changes leave the same bytes as in Redis, so a replica may be
//     sent commands in place of values.
//   - No string, however damaged, causes a panic.
//   - A dense sketch changes in place, and never fails.
//
// The caller's duties:
//   - Make a Sketch with New or Parse.
//   - Change only a copy of a sparse sketch, and drop it after an error.
package hll
