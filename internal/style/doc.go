// Package style holds only tests, which check the shape of every Go file in the
// repository.
//
// Everywhere:
//   - A function has at most 70 lines and a file at most 600.
//   - There is no init function and no package named util.
//   - No package-level variable is assigned to, or has its address taken, after
//     its declaration. The check reads syntax, so it does not see a change made
//     through a method or an alias.
//
// Decision code, apart from its tests, does no I/O, reads no clock, draws no
// global randomness and has no goroutines or channels. That is what lets the
// simulator replay it from a seed.
//
// Whoever adds a package of decision code adds it to decisionPackages.
package style
