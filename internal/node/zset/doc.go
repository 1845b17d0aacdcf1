// Package zset is the value of a sorted set key: members ordered by score,
// then by their bytes. A member's rank is its place in that order, from 0.
//
// Invariants:
//   - A small set is one packed buffer. A larger one is a counted B+ tree for
//     order and rank, and a hash table for scores; the two share each member's bytes.
//   - Reading methods, Clone included, change nothing, so they may run at once.
//
// The caller's duties:
//   - Never pass NaN as a score, or a rank that is out of range.
//   - Treat a returned member as read-only, and as valid until the next change.
//     Copy it before giving it back to the same set.
package zset
