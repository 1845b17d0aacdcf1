package dict

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"unsafe"

	"github.com/picket-ha/picket/internal/node/heapsize"
)

// Map is a table with linear hashing. Its entries fill the places 0 to Len-1
// with no gap, which makes a fair random choice one lookup.
type Map[V any] struct {
	seed     maphash.Seed
	chunks   [][]slot[V]
	length   uint32
	keyBytes int64
}

// A link is an entry's place plus one, or 0 at the end of a chain.
type link uint32

// There are as many buckets as entries, so slot i holds both entry i and the
// head of bucket i. The two are unrelated.
type slot[V any] struct {
	value V
	key   string
	hash  uint32
	next  link
	head  link
}

const (
	// chunkSlots bounds what one insertion allocates. Only the first chunk can be shorter.
	chunkSlots = 512
	minSlots   = 8
)

// New returns an empty Map.
func New[V any]() *Map[V] { return &Map[V]{seed: maphash.MakeSeed()} }

// View returns the bytes of a string without copying them. They must not be written.
func View(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Len returns the number of entries.
func (m *Map[V]) Len() int { return int(m.length) }

// Footprint returns the bytes of heap that the Map and its keys take, without what its values point to.
func (m *Map[V]) Footprint() int64 {
	sum := heapsize.Of[Map[V]](1) + heapsize.Of[[]slot[V]](cap(m.chunks)) + m.keyBytes
	if len(m.chunks) > 0 {
		sum += int64(len(m.chunks)) * heapsize.Of[slot[V]](len(m.chunks[0]))
	}
	return sum
}

// Get returns the value of a key.
func (m *Map[V]) Get(key []byte) (value V, found bool) {
	if to := m.find(key, m.hash(key)); to != nil {
		return m.follow(*to).value, true
	}
	return value, false
}

// Put sets the value of a key, and returns the Map's own copy of the key.
func (m *Map[V]) Put(key []byte, value V) (stored string, added bool) {
	entry, added := m.claim(key)
	entry.value = value
	return entry.key, added
}

// Swap sets the value of a key, and returns the value that it had.
func (m *Map[V]) Swap(key []byte, value V) (old V, added bool) {
	entry, added := m.claim(key)
	old, entry.value = entry.value, value
	return old, added
}

// claim returns a key's entry, which has the zero value if it is new.
func (m *Map[V]) claim(key []byte) (_ *slot[V], added bool) {
	hash := m.hash(key)
	if to := m.find(key, hash); to != nil {
		return m.follow(*to), false
	}
	m.keyBytes += heapsize.Bytes(len(key))
	m.reserve()
	m.length++
	m.splitIntoLastBucket()
	entry, bucket := m.at(m.length-1), m.at(m.bucket(hash))
	entry.key, entry.hash = string(key), hash
	entry.next, bucket.head = bucket.head, link(m.length)
	return entry, true
}

// Delete removes a key, and returns the value that it had.
func (m *Map[V]) Delete(key []byte) (value V, found bool) {
	to := m.find(key, m.hash(key))
	if to == nil {
		return value, false
	}
	return m.unlink(to), true
}

// DeleteAt removes the entry at a place below Len, and returns its key.
func (m *Map[V]) DeleteAt(place int) string {
	entry := m.at(uint32(place))
	key := entry.key
	m.unlink(m.linkTo(link(place+1), m.bucket(entry.hash)))
	return key
}

func (m *Map[V]) unlink(to *link) (value V) {
	hole := *to
	entry, last := m.follow(hole), m.at(m.length-1)
	m.keyBytes -= heapsize.Bytes(len(entry.key))
	value, *to = entry.value, entry.next
	if entry != last {
		*m.linkTo(link(m.length), m.bucket(last.hash)) = hole
		entry.key, entry.value, entry.hash, entry.next = last.key, last.value, last.hash, last.next
	}
	if last.head != 0 {
		*m.linkTo(0, parent(m.length-1)) = last.head
	}
	*last = slot[V]{}
	m.length--
	m.release()
	return value
}

// Clone returns a Map with the same entries, in which a scan can go on. Values are copied by assignment.
func (m *Map[V]) Clone() *Map[V] {
	clone := *m
	clone.chunks = make([][]slot[V], len(m.chunks))
	for i, chunk := range m.chunks {
		clone.chunks[i] = slices.Clone(chunk)
	}
	return &clone
}

// Relocated is a Clone with its own copies of the keys, and with what copyOf makes of each value.
func (m *Map[V]) Relocated(copyOf func(V) V) *Map[V] {
	clone := m.Clone()
	for place := range clone.length {
		entry := clone.at(place)
		entry.key, entry.value = strings.Clone(entry.key), copyOf(entry.value)
	}
	return clone
}

// All yields the entries in the order of their places.
func (m *Map[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for place := range m.Len() {
			if !yield(m.At(place)) {
				return
			}
		}
	}
}

// At returns the entry at a place below Len. A deletion changes the places.
func (m *Map[V]) At(place int) (string, V) {
	entry := m.at(uint32(place))
	return entry.key, entry.value
}

// Random returns any entry with the same chance. The Map must not be empty.
func (m *Map[V]) Random() (string, V) { return m.At(rand.IntN(m.Len())) }

// Scan visits about count entries, and returns the cursor to go on from. A scan starts and ends at 0.
//
// It goes through the hashes in the order of their reversed bits. In that order
// every bucket is one range, whatever the size of the table.
func (m *Map[V]) Scan(cursor uint64, count int, visit func(string, V)) uint64 {
	if m.length == 0 {
		return 0
	}
	for position := bits.Reverse32(uint32(cursor)); ; {
		bucket := m.bucket(bits.Reverse32(position))
		for at := m.at(bucket).head; at != 0; {
			entry := m.follow(at)
			if bits.Reverse32(entry.hash) >= position { // The others came before two buckets merged.
				visit(entry.key, entry.value)
				count--
			}
			at = entry.next
		}
		position = (position | ^uint32(0)>>m.depth(bucket)) + 1
		if position == 0 || count <= 0 {
			return uint64(bits.Reverse32(position))
		}
	}
}

func (m *Map[V]) hash(key []byte) uint32 { return uint32(maphash.Bytes(m.seed, key)) }

func (m *Map[V]) at(place uint32) *slot[V] { return &m.chunks[place/chunkSlots][place%chunkSlots] }

func (m *Map[V]) follow(to link) *slot[V] { return m.at(uint32(to) - 1) }

func (m *Map[V]) bucket(hash uint32) uint32 {
	mask := uint32(1)<<bits.Len32(m.length-1) - 1
	if hash&mask < m.length {
		return hash & mask
	}
	return hash & (mask >> 1)
}

// depth returns how many low bits the hashes in a bucket have in common.
func (m *Map[V]) depth(bucket uint32) int {
	depth := bits.Len32(m.length - 1)
	if depth > 0 && bucket|1<<(depth-1) >= m.length {
		return depth - 1
	}
	return depth
}

// parent returns the bucket that another, not the first, was split from.
func parent(bucket uint32) uint32 { return bucket &^ (1 << (bits.Len32(bucket) - 1)) }

// find returns the link that leads to a key's entry, or nil.
func (m *Map[V]) find(key []byte, hash uint32) *link {
	if m.length == 0 {
		return nil
	}
	for to := &m.at(m.bucket(hash)).head; *to != 0; {
		entry := m.follow(*to)
		if entry.hash == hash && entry.key == string(key) {
			return to
		}
		to = &entry.next
	}
	return nil
}

func (m *Map[V]) linkTo(target link, bucket uint32) *link {
	to := &m.at(bucket).head
	for *to != target {
		to = &m.follow(*to).next
	}
	return to
}

func (m *Map[V]) splitIntoLastBucket() {
	last := m.length - 1
	if last == 0 {
		return
	}
	head := &m.at(last).head
	for to := &m.at(parent(last)).head; *to != 0; {
		entry := m.follow(*to)
		if m.bucket(entry.hash) == last {
			*head, *to, entry.next = *to, entry.next, *head
		} else {
			to = &entry.next
		}
	}
}

// reserve makes room for one more slot.
func (m *Map[V]) reserve() {
	switch length := m.Len(); {
	case len(m.chunks) == 0:
		m.chunks = append(m.chunks, make([]slot[V], minSlots))
	case length == len(m.chunks)*chunkSlots:
		m.chunks = append(m.chunks, make([]slot[V], chunkSlots))
	case length == len(m.chunks[0]) && length < chunkSlots:
		m.resizeOnlyChunk(2 * length)
	}
}

// release lags behind, so that a size that goes to and fro does not allocate each time.
func (m *Map[V]) release() {
	last := len(m.chunks) - 1
	switch size := len(m.chunks[0]); {
	case m.Len() < last*chunkSlots-chunkSlots/2:
		m.chunks[last] = nil
		m.chunks = m.chunks[:last]
	case size > minSlots && m.Len() < size/4:
		m.resizeOnlyChunk(size / 2)
	}
}

func (m *Map[V]) resizeOnlyChunk(size int) {
	chunk := make([]slot[V], size)
	copy(chunk, m.chunks[0])
	m.chunks = [][]slot[V]{chunk}
}
