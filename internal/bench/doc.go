// Package bench measures Picket beside real Redis and Valkey. It holds only benchmarks, which "make bench" runs.
//
// Each iteration of a benchmark is a round, in which every contender starts afresh and takes one
// turn. The order rotates, so that they share whatever else the machine does. Only ratios within
// one run mean anything. They need Linux, for /proc.
package bench
