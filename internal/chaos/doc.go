// Package chaos holds only tests. They run three nodes and three supervisors as
// real processes, put them through random faults under concurrent clients, and
// check what the clients saw.
//
// With majority durability:
//   - Every key's history is linearizable. An error reply means that the command
//     did not run; a lost connection or a timeout leaves its outcome unknown.
//   - After each fault is healed the group recovers unaided: one primary, three
//     intact members, and every client writing again.
//   - At the end all three nodes hold the same data.
//
// A second test does the same to a cluster of three such groups, while slots move
// between them. Its faults aim at the two ends of the move, and also cut the bus.
// Recovery there includes a whole move, and no key may be left outside its slot's shard.
//
// Whoever adds a fault sees to it that it takes the data of one node of a group at most.
//
// -faults sets the number of faults and -seed their schedule. The seed does not
// fix the processes' timing. A failed run prints its seed and its schedule, and
// keeps the logs.
package chaos
