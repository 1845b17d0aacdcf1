// Package tracking remembers which clients cache which keys, for CLIENT TRACKING.
//
// A key is a name alone, whatever its database. Clients are known by their IDs,
// and may have gone: the caller checks each that it is given. Nothing here takes a lock.
package tracking
