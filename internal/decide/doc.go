// Package decide joins monitor, quorum, leader and promote into one supervisor.
// It is decision code: inputs and the time go in; effects and the next deadline
// come out. The real driver and the simulator run this same code.
//
// Invariants, beyond those of the four packages:
//   - An answer that holds a vote is released only once the vote is on disk.
//   - A new primary is saved before clients hear of it, unless the disk fails
//     or hangs: naming a dead primary would then be the greater harm.
//   - A group's config epoch never falls.
//   - At most one save is under way, and it covers every change before it.
//   - The work for an input does not depend on the number of groups, other
//     than the shards of a cluster that it is about.
//   - The cluster alone says who a shard's primary is, until the shard has been
//     founded with majority durability.
//
// The caller uses one goroutine, passes a time that never falls, calls Flush
// after any inputs and at Output.Deadline, publishes Output.Statuses before it
// performs the other effects, and reports the end of each save to Saved.
package decide
