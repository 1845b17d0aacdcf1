package command

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/store"
)

// resultBatch bounds the words of one replicated command. It is even, to keep pairs together.
const resultBatch = 1024

// storeResult replaces a key with a collection, which may be empty, and replies with its size.
func (c *Call) storeResult(key []byte, result store.Object, class Class, event string) {
	if result.Len() > 0 {
		c.Lookup(key) // An expired key gets its own event first.
		c.SetObject(key, result)
		c.Changed(key, class, event)
	} else if c.DB.Delete(key) { // Here Redis reports "del" even for an expired key.
		c.Changed(key, GenericEvent, "del")
	}
	c.Reply.Int(int64(result.Len()))
}

// replicateResult has replicas build a key anew, with a command that adds words to it.
func (c *Call) replicateResult(name string, key []byte, words [][]byte) {
	c.Replicate([]byte("DEL"), key)
	c.replicateInBatches(name, key, words)
}

// replicateInBatches keeps each command far below a replica's limits.
func (c *Call) replicateInBatches(name string, key []byte, words [][]byte) {
	for batch := range slices.Chunk(words, resultBatch) {
		c.Replicate(slices.Concat([][]byte{[]byte(name), key}, batch)...)
	}
}

// storeKeyPlace finds the key after the last STORE or STOREDIST among the options of SORT or
// GEORADIUS, which is the one that they write. A pattern or a key may be spelt like an option.
func storeKeyPlace(args [][]byte, from int) (place int, found bool) {
	for i := from; i+1 < len(args); i++ {
		switch {
		case Is(args[i], "store"), Is(args[i], "storedist"):
			i++
			place = i
		case Is(args[i], "by"), Is(args[i], "get"):
			i++
		}
	}
	return place, place > 0
}
