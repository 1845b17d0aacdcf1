// Package session holds the rules of AUTH, HELLO, CLIENT and SHUTDOWN, which the
// supervisor's port and the data node share. It keeps no state.
//
// Its errors are Refusals, which the caller sends as they are.
package session
