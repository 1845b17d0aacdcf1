package hash

import (
	"iter"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/node/dict"
	"github.com/picket-ha/picket/internal/node/heapsize"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/zset"
)

const (
	maxPackedFields = 512
	stringsPerField = 2
)

// Hash maps fields to values.
type Hash struct {
	packed dict.Packed
	table  *dict.Map[string] // nil while the hash is packed
	// tally counts the packed fields, or else the bytes of the table's values. Two numbers would need a larger size class.
	tally int64
	// times has the fields that expire, scored by their times. It is nil if none does.
	times *zset.Set
}

// New returns an empty Hash.
func New() *Hash { return &Hash{} }

// Prefetch implements store.Prefetcher.
func (h *Hash) Prefetch(fields [][]byte) byte {
	if h.table == nil {
		return 0
	}
	return h.table.Prefetch(fields)
}

// Type returns store.Hash.
func (h *Hash) Type() store.Type { return store.Hash }

// Len returns the number of fields.
func (h *Hash) Len() int {
	if h.table != nil {
		return h.table.Len()
	}
	return int(h.tally)
}

// Encoding returns the name that OBJECT ENCODING replies with.
func (h *Hash) Encoding() string {
	if h.table != nil {
		return "hashtable"
	}
	if h.times != nil {
		return "listpackex"
	}
	return "listpack"
}

// Footprint returns the bytes of heap that the hash takes.
func (h *Hash) Footprint() int64 {
	sum := heapsize.Of[Hash](1)
	if h.times != nil {
		sum += h.times.Footprint()
	}
	if h.table != nil {
		return sum + h.table.Footprint() + h.tally
	}
	return sum + heapsize.Bytes(cap(h.packed))
}

// Clone returns an independent copy.
func (h *Hash) Clone() store.Object {
	clone := &Hash{packed: slices.Clone(h.packed), tally: h.tally}
	if h.table != nil {
		clone.table = h.table.Clone()
	}
	if h.times != nil {
		clone.times, _ = h.times.Clone().(*zset.Set)
	}
	return clone
}

// Relocated implements store.Mobile.
func (h *Hash) Relocated() store.Object {
	moved := &Hash{packed: slices.Clone(h.packed), tally: h.tally}
	if h.table != nil {
		moved.table = h.table.Relocated(strings.Clone)
	}
	if h.times != nil {
		moved.times, _ = h.times.Relocated().(*zset.Set)
	}
	return moved
}

// Get returns the value of a field.
func (h *Hash) Get(field []byte) (value []byte, found bool) {
	if h.table != nil {
		text, found := h.table.Get(field)
		return dict.View(text), found
	}
	offset := h.packed.Find(field, stringsPerField)
	if offset < 0 {
		return nil, false
	}
	value, _ = h.packed.At(h.packed.Skip(offset))
	return value, true
}

// Set sets the value of a field, and reports whether the field is new. An expiry time stays.
func (h *Hash) Set(field, value []byte) (added bool) {
	if h.table == nil && max(len(field), len(value)) <= dict.MaxPacked {
		if offset := h.packed.Find(field, stringsPerField); offset >= 0 {
			offset = h.packed.Skip(offset)
			h.packed = h.packed.Splice(offset, h.packed.Skip(offset), value)
			return false
		}
		if h.tally < maxPackedFields {
			h.packed = h.packed.Splice(len(h.packed), len(h.packed), field, value)
			h.tally++
			return true
		}
	}
	if h.table == nil {
		h.unpack()
	}
	old, added := h.table.Swap(field, string(value))
	h.tally += heapsize.Bytes(len(value)) - heapsize.Bytes(len(old))
	return added
}

func (h *Hash) unpack() {
	table, valueBytes := dict.New[string](), int64(0)
	for field, value := range h.All() {
		table.Put(field, string(value))
		valueBytes += heapsize.Bytes(len(value))
	}
	h.table, h.packed, h.tally = table, nil, valueBytes
}

// Delete removes a field, and reports whether it was there.
func (h *Hash) Delete(field []byte) bool {
	h.Persist(field)
	if h.table != nil {
		old, found := h.table.Delete(field)
		h.tally -= heapsize.Bytes(len(old))
		return found
	}
	offset := h.packed.Find(field, stringsPerField)
	if offset < 0 {
		return false
	}
	h.packed = h.packed.Splice(offset, h.packed.Skip(h.packed.Skip(offset)))
	h.tally--
	return true
}

// All yields every field and its value.
func (h *Hash) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) {
		for place, offset := 0, 0; place < h.Len(); place++ {
			var field, value []byte
			if h.table != nil {
				field, value = h.tableAt(place)
			} else {
				field, value, offset = h.packedAt(offset)
			}
			if !yield(field, value) {
				return
			}
		}
	}
}

// Index returns a function that finds, in constant time, the field at a place
// in the order of All. It is valid until the next change.
func (h *Hash) Index() func(place int) (field, value []byte) {
	if h.table != nil {
		return h.tableAt
	}
	offsets := h.packed.Offsets(h.Len(), stringsPerField)
	return func(place int) (field, value []byte) {
		field, value, _ = h.packedAt(int(offsets[place]))
		return field, value
	}
}

// Scan is dict.Map's Scan. A packed hash is visited whole, whatever the cursor.
func (h *Hash) Scan(cursor uint64, count int, visit func(field, value []byte)) (next uint64) {
	if h.table != nil {
		return h.table.Scan(cursor, count, func(field, value string) { visit(dict.View(field), dict.View(value)) })
	}
	for field, value := range h.All() {
		visit(field, value)
	}
	return 0
}

func (h *Hash) tableAt(place int) (field, value []byte) {
	key, text := h.table.At(place)
	return dict.View(key), dict.View(text)
}

func (h *Hash) packedAt(offset int) (field, value []byte, next int) {
	field, next = h.packed.At(offset)
	value, next = h.packed.At(next)
	return field, value, next
}
