// Package snapshot is the JSON document that SENTINEL PICKET-STATUS returns.
//
// A later release may add fields and values, and never changes the meaning of
// one. A reader must ignore what it does not know, and escape the texts that it shows.
package snapshot
