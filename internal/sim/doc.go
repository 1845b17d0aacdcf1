// Package sim runs the production decision code against a simulated clock,
// network, disk and data nodes. A seed picks the layout, the fault rates and
// every random choice, so a seed and a commit reproduce a run exactly.
//
// Checked after every step:
//   - A supervisor votes once per group and epoch, and only with the vote on disk.
//   - An epoch has one leader, and a config epoch one primary.
//   - A config epoch never falls, on disk or in what clients are told.
//   - Nothing is promoted without the saved votes of a majority, nor a replica with priority 0.
//   - No voter is forgotten without the consent of a majority.
//   - A paused supervisor does not vote, and changes no node unless it had already won.
//
// Checked after healing: each group has one primary, which every supervisor
// names and every other node follows.
//
// With majority durability, the nodes run their production rules too, driven by
// a stand-in for the server, and rogue leaders compete with the supervisors.
// Checked under any faults:
//   - What was acknowledged, read or called committed is in the data of every later primary.
//   - A read misses no write that was acknowledged before it began.
//   - An epoch has one primary, and a replica's stream continues its data.
//   - No second group serves. Fewer nodes than the group's size are ever outside the first.
//
// Checked after healing, if an intact majority is left where the supervisors
// can find it: the group serves, and every running node is an intact member.
// An operator helps only with nodes that joined a rival group, and with those
// that are no member and that no supervisor has seen.
//
// In a cluster, the nodes are a model of stock Redis's bus and elections. Checked:
//   - No node is sent REPLICAOF. The freshest replica is forced, and it wins.
//   - A shard whose primary dies is replaced within the node timeout.
//   - After healing, every supervisor lists each shard as it is, under its first name.
package sim
