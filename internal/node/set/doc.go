// Package set holds the value of a set key.
//
// Invariants:
//   - A set of up to 512 integers is one slice of them, in ascending order.
//   - Any other set is one packed slice, in the order of insertion, until it has
//     more than 128 members or one of more than 64 bytes. From then on it is a table.
//   - A set never returns to an earlier one of those three forms.
//   - It copies what it is given, and its reading methods never write.
//
// The caller's duties:
//   - Do not write to a returned slice, or keep it past the next step or change.
//   - Do not change a set while iterating over it.
package set
