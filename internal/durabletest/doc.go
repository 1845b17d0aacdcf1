// Package durabletest tests majority durability with real processes: what a
// client may see, the procedures of docs/guarantees.md, operators' mistakes, and
// moves of slots between groups. It also has the benchmark of what the mode costs.
// It holds no other code.
package durabletest
