// Package statefile keeps a supervisor's durable state in one file.
//
// Invariants: once Save returns nil, the state survives a crash or a power
// cut; at any moment the file holds one whole state; Save writes nothing that
// Load would refuse; and only the holder of the lock writes. A file that
// cannot be understood is an error, never an empty state. Only its owner can
// read it, as an amendment may hold a password.
//
// The caller uses a File from one goroutine at a time, loads before it saves,
// and acts on a vote or a promotion only after Save has returned nil.
package statefile
