// Package snapshot is the JSON documents that SENTINEL PICKET-STATUS and PICKET-CHECKUP return.
//
// A later release may add fields and values, and never changes the meaning of
// one. A reader must ignore what it does not know, and escape the texts that it shows.
package snapshot
