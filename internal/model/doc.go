// Package model holds the values that the supervisor's parts pass to each
// other: addresses, epochs, requests, replies, events, saved state and status.
//
// It is decision code: it reads no clock and does no I/O. Whatever comes from
// outside passes through one of its Parse functions, so the other packages
// can trust the values that they are given.
package model
