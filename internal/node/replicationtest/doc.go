// Package replicationtest holds tests only. They run Picket nodes as real
// processes, as primaries and replicas of each other, of Redis and of Valkey.
//
// Invariants:
//   - Nodes count as equal only when their offsets and DEBUG DIGEST both are.
//   - A test that expects a resumption also checks that no full copy was made.
//
// The caller puts redis-server, redis-cli and valkey-server on PATH.
package replicationtest
