package tracking

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/dict"
)

// Readers has, for each key, the clients that have read it since it last changed. Its zero value is empty.
type Readers struct {
	// byKey keeps each key's IDs sorted.
	byKey *dict.Map[[]int64]
	items int
}

// Keys counts the keys.
func (r *Readers) Keys() int {
	if r.byKey == nil {
		return 0
	}
	return r.byKey.Len()
}

// Items counts the pairs of key and client.
func (r *Readers) Items() int { return r.items }

// Add records a read. Before a key's list grows, it drops the clients that are
// gone, or a key that never changes would remember every connection that ever read it.
func (r *Readers) Add(key []byte, client int64, gone func(client int64) bool) {
	if r.byKey == nil {
		r.byKey = dict.New[[]int64]()
	}
	clients, _ := r.byKey.Get(key)
	if _, known := slices.BinarySearch(clients, client); known {
		return
	}
	r.items -= len(clients)
	if len(clients) == cap(clients) {
		clients = slices.DeleteFunc(clients, gone)
		clients = slices.Grow(clients, len(clients)) // So that the next such pass is as far off as this one was long.
	}
	place, _ := slices.BinarySearch(clients, client)
	clients = slices.Insert(clients, place, client)
	r.items += len(clients)
	r.byKey.Put(key, clients)
}

// Take forgets a key, and returns its readers.
func (r *Readers) Take(key []byte) (clients []int64) {
	if r.byKey != nil {
		clients, _ = r.byKey.Delete(key)
		r.items -= len(clients)
	}
	return clients
}

// AnyKey returns a key at random. There must be one.
func (r *Readers) AnyKey() []byte {
	key, _ := r.byKey.Random()
	return []byte(key)
}
