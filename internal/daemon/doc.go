// Package daemon gives "daemonize yes" its meaning. A Go process cannot fork,
// so the program runs itself again, with the same arguments, in a new session.
//
// Invariant: the first process succeeds only once the detached one is ready,
// and otherwise fails with what that one wrote to its standard error.
//
// The caller opens no log, port or data file before Run, and exits after it.
package daemon
