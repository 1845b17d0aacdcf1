// Package latency keeps the records behind LATENCY: how long commands take, and
// when the node has stalled. Its memory does not grow with what it records.
//
// It reads no clock and takes no lock. The caller does both.
package latency
