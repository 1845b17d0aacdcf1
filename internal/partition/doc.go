// Package partition cuts loopback into sides, without root. Each server
// announces the port of a TCP proxy, which asks Linux which process is calling.
//
// Invariants:
//   - A cut holds bytes and closes back, as a dead cable does.
//   - A cut holds from the moment that the call returns.
//   - A caller that is no Endpoint's process, nor dialed beside one, is never cut.
//
// The caller runs the servers as its own user, and calls Close. Only Dial and
// Connections may be called from several goroutines.
package partition
