// Package list is the value of a list key: a deque of packed chunks.
//
// Invariants:
//   - No chunk is empty, and only one with a single element exceeds maxChunkBytes.
//   - Work at either end takes amortised constant time, and allocates per
//     chunk, never per element.
//   - Reading methods, Clone included, change nothing, so they may run at once.
//
// The caller's duties:
//   - Pass only indexes and counts that are in range.
//   - Treat a returned element as read-only, and as valid until the next
//     change. Copy it before giving it back to the same list.
package list
