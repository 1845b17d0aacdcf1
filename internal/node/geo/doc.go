// Package geo turns places on the Earth into the scores that Redis gives them in
// a sorted set, measures distances, and finds the scores that an area covers.
//
// A score interleaves 26 bits of longitude with 26 of latitude. So each cell of a
// grid, at any of 26 depths, is one range of scores.
//
// Invariants:
//   - Scores and decoded points are the same as Redis's, bit for bit. Distances
//     may differ in their last bits, as sines do between math libraries.
//   - The ranges of an area do not overlap, and hold every point that it contains.
//
// The caller's duties:
//   - Encode only valid points.
//   - Check each point of an area's ranges with Locate.
package geo
