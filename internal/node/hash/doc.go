// Package hash holds the value of a hash key.
//
// Invariants:
//   - A hash is one packed slice, in the order of insertion, until it has more
//     than 512 fields or a field or value of more than 64 bytes. From then on it is a table.
//   - It copies what it is given, and its reading methods never write.
//   - It knows nothing of the present time: an expired field is found like any other.
//
// The caller's duties:
//   - Do not write to a returned slice, keep it past the next change, or pass it to Set.
//   - Do not change a hash while iterating over it.
package hash
