// Package up runs a whole group on one machine: three nodes and three
// supervisors on loopback, as children of this executable, with majority durability.
// Or it runs a cluster, of three such shards under three supervisors.
//
// Invariants: one Run uses a folder at a time; no child outlives Run's process,
// however that ends; supervisors stop before nodes, so that stopping provokes
// no failover; and a port that is taken at the start is never connected to.
//
// The program calls Tether as it starts, whatever its subcommand.
package up
