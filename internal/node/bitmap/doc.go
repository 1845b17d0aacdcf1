// Package bitmap reads and writes strings as rows of bits, and integers within them.
//
// Invariants:
//   - Bit 0 is the highest bit of the first byte.
//   - A read past the end of a string finds zeros.
//
// The caller's duties:
//   - Grow a string before writing past its end.
//   - Keep the ranges of Count and Find within the string.
package bitmap
