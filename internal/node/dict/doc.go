// Package dict holds the two containers that collections are made of: Map, a
// hash table for large ones, and Packed, one byte slice for small ones.
//
// Invariants:
//   - Reading methods never write, so any number of them may run at once.
//   - A Map grows and shrinks by one bucket with each entry. No operation
//     rehashes the table, and memory is given back as entries are deleted.
//   - Each Map has a random seed, so a client cannot choose keys that collide.
//   - A scan visits exactly once every entry that is there from its start to its end.
//
// The caller's duties:
//   - Do not read during a write, or write from an iteration or a scan's visit.
//   - Do not write to the bytes that View or a Packed returns.
//   - Keep a Map below 2^32 entries.
package dict
