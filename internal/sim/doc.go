// Package sim runs the production decision code against a simulated clock,
// network, disk and data nodes. A seed picks the layout, the fault rates and
// every random choice, so a seed and a commit reproduce a run exactly.
//
// Checked after every step:
//   - A supervisor votes once per group and epoch, and only with the vote on disk.
//   - An epoch has one leader, and a config epoch one primary.
//   - A config epoch never falls, on disk or in what clients are told.
//   - Nothing is promoted without the saved votes of a majority, nor with priority 0.
//
// Checked after healing: each group has one primary, which every supervisor
// names and every other node follows.
package sim
