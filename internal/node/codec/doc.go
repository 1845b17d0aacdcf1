// Package codec turns the keyspace into RDB files, DUMP payloads and digests,
// and turns files and payloads back into values.
//
// Invariants:
//   - Expired keys are written and read like any others.
//   - No empty collection but a stream comes out of a file or a payload.
//
// The caller's duties:
//   - Call WriteRDB without the store's lock, and the digests and Dump with it.
//   - Give ReadRDB a keyspace that nobody else uses, and release it after an
//     error: it then holds a part of the file.
//   - Interrupt a reader or writer that blocks. A context is only checked between its calls.
package codec
