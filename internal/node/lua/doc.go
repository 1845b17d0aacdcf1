// Package lua runs scripts and function libraries, on gopher-lua.
//
// Invariants:
//   - A script reaches nothing but its Host: no file, process or network.
//   - Globals and libraries are read-only, and what a run configures ends with it.
//   - Every loop, in Lua or in a builtin, spends from the meter, so any run can be stopped.
//   - Recursion, nesting and memory are bounded, and passing a bound is an error of the script.
//
// gopher-lua gives the parser and the machine. Its compiler and libraries depart from Lua 5.1
// where scripts would notice: in multiple assignment, "and" and "or", loops that capture variables,
// and how numbers turn into text and back. So the code generator and most builtins are this package's own.
//
// An Engine is for one goroutine at a time, and a Host must not run a script from within a script.
package lua
