// Package store holds a node's keys.
package store
