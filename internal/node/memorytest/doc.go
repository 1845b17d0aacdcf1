// Package memorytest holds only tests. They run nodes as processes under
// maxmemory, and look at what is evicted and at what the system says they hold.
//
// The figures in docs/performance.md come from the same tests at full size:
//
//	go test ./internal/node/memorytest -v -run 'Resident|HitRate|Deleted' -mb 256 -timeout 1h
package memorytest
