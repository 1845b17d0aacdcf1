// Package rdb reads and writes Redis's snapshot format: whole files, and the
// payloads of DUMP and RESTORE. It reads versions 1 to 14 and Valkey's 80, and
// writes version 10, which Redis 7 and later and every Valkey load, or 12 for
// hashes whose fields expire.
//
// Invariants:
//   - Nothing that holds data is skipped. What cannot be represented is an
//     Error that wraps ErrUnsupported.
//   - Memory grows with the bytes received, never with a claimed length.
//     Compressed data expands at most 88 times, and no string exceeds 2 GiB.
//   - A Reader takes from its source the file's bytes and no others.
//
// The caller's duties:
//   - Trust nothing of a file until Next has returned io.EOF, since the
//     checksum comes last. Stop at the first error.
//   - Copy what it keeps. Slices point into buffers that are reused.
//   - Detect duplicate keys and members, since it holds the data.
//
// A new type of value needs a Kind, its cases in layoutOf, and a method of
// Writer for its elements.
package rdb
