// Package settings reads a node's redis.conf and flags, and answers CONFIG GET,
// SET and REWRITE. One table, in table.go, drives them all.
//
// Invariants: a Settings value is never changed once it has been returned; no
// error holds a password; and loading a file that Rewrite wrote gives the
// settings that wrote it.
//
// The caller starts from Load or Default, puts into effect what Set changed,
// and runs one Rewrite at a time.
package settings
