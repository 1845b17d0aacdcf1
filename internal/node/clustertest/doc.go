// Package clustertest holds only tests, which run the node's cluster mode as real
// processes, alone and beside Redis and Valkey, and drive it with their clients and tools.
//
// The flag -node redis runs them on Redis, to show what they expect of it. Those
// that ask for more than Redis gives are then skipped.
package clustertest
