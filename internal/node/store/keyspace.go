package store

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"
)

// Keyspace is a numbered set of databases.
type Keyspace struct {
	dbs   []DB
	clock int64
	seed  maphash.Seed
}

// DB is one database.
type DB struct {
	space *Keyspace
	index int
	items map[string]*item
}

type item struct {
	key, value         []byte
	object             Object
	expiresAt, touched int64
}

// Entry is a key and its value, valid until the store is next changed.
type Entry struct {
	item  *item
	space *Keyspace
}

// Snapshot is the keyspace as it was at one instant.
type Snapshot struct {
	records []Record
	keys    int
}

// New returns an empty keyspace.
func New(databases int) *Keyspace {
	k := &Keyspace{dbs: make([]DB, databases), seed: maphash.MakeSeed()}
	for i := range k.dbs {
		k.dbs[i] = DB{k, i, map[string]*item{}}
	}
	return k
}

func (k *Keyspace) Databases() int   { return len(k.dbs) }
func (k *Keyspace) DB(index int) *DB { return &k.dbs[index] }
func (k *Keyspace) Swap(a, b int)    { k.dbs[a].items, k.dbs[b].items = k.dbs[b].items, k.dbs[a].items }
func (k *Keyspace) Release() {
	for i := range k.dbs {
		k.dbs[i].Flush()
	}
}
func (k *Keyspace) SetClock(unixMilli int64) { k.clock = unixMilli / 1000 }
func (k *Keyspace) Bytes() (n int64) {
	for _, d := range k.dbs {
		for _, it := range d.items {
			n += int64(len(it.key) + len(it.value))
		}
	}
	return n
}
func (d *DB) Index() int { return d.index }
func (d *DB) Find(key []byte) (Entry, bool) {
	it, ok := d.items[string(key)]
	return Entry{it, d.space}, ok
}
func (d *DB) Prefetch([][]byte) {}
func (d *DB) put(key []byte, it *item) bool {
	_, had := d.items[string(key)]
	it.key, it.touched = bytes.Clone(key), d.space.clock
	d.items[string(key)] = it
	return !had
}
func (d *DB) SetString(key, value []byte, expiresAt int64) (created bool) {
	return d.put(key, &item{value: append([]byte{}, value...), expiresAt: expiresAt})
}
func (d *DB) EditString(key []byte, length int) []byte {
	it := d.items[string(key)]
	it.touched = d.space.clock
	it.value = append(it.value, make([]byte, max(0, length-len(it.value)))...)
	return it.value
}
func (d *DB) SetObject(key []byte, object Object, expiresAt int64) (created bool) {
	return d.put(key, &item{object: object, expiresAt: expiresAt})
}
func (d *DB) EditObject(key []byte) Object {
	it := d.items[string(key)]
	it.touched = d.space.clock
	return it.object
}
func (d *DB) SetExpiry(key []byte, expiresAt int64) { d.items[string(key)].expiresAt = expiresAt }
func (d *DB) Delete(key []byte) bool {
	_, had := d.items[string(key)]
	delete(d.items, string(key))
	return had
}
func (d *DB) Move(key []byte, to *DB, newKey []byte) {
	it := d.items[string(key)]
	d.Delete(key)
	to.put(newKey, it)
}
func (d *DB) Flush()   { d.items = map[string]*item{} }
func (d *DB) Len() int { return len(d.items) }
func (d *DB) Expiring() (n int) {
	for _, it := range d.items {
		if it.expiresAt != NoExpiry {
			n++
		}
	}
	return n
}
func (d *DB) Random() (Entry, bool) {
	for _, it := range d.items {
		return Entry{it, d.space}, true
	}
	return Entry{}, false
}
func (d *DB) Scan(cursor uint64, count int, visit func(Entry)) (next uint64) {
	hash := func(it *item) uint64 { return maphash.Bytes(d.space.seed, it.key) >> 1 }
	var rest []*item
	for _, it := range d.items {
		if hash(it) >= cursor {
			rest = append(rest, it)
		}
	}
	slices.SortFunc(rest, func(a, b *item) int { return cmp.Compare(hash(a), hash(b)) })
	for i, it := range rest {
		if i >= max(count, 1) {
			return hash(it)
		}
		visit(Entry{it, d.space})
	}
	return 0
}
func (d *DB) Expired(now int64, limit int) (keys [][]byte) {
	for _, it := range d.items {
		if it.expiresAt != NoExpiry && it.expiresAt < now && len(keys) < limit {
			keys = append(keys, bytes.Clone(it.key))
		}
	}
	return keys
}
func (e Entry) Key() []byte { return e.item.key }
func (e Entry) Type() Type {
	if e.item.object == nil {
		return String
	}
	return e.item.object.Type()
}
func (e Entry) Bytes() []byte         { return e.item.value }
func (e Entry) Object() Object        { return e.item.object }
func (e Entry) ExpiresAt() int64      { return e.item.expiresAt }
func (e Entry) Touch()                { e.item.touched = e.space.clock }
func (e Entry) Idle() int64           { return e.space.clock - e.item.touched }
func (e Entry) SetIdle(seconds int64) { e.item.touched = e.space.clock - seconds }
func (k *Keyspace) Snapshot() (*Snapshot, bool) {
	s := &Snapshot{}
	for i, d := range k.dbs {
		for _, it := range d.items {
			r := Record{DB: i, Key: it.key, ExpiresAt: it.expiresAt, Bytes: bytes.Clone(it.value)}
			if it.object != nil {
				r.Object = it.object.Clone()
			}
			s.records = append(s.records, r)
		}
	}
	s.keys = len(s.records)
	return s, true
}
func (s *Snapshot) Next() (records []Record, more bool) {
	n := min(len(s.records), 256)
	records, s.records = s.records[:n], s.records[n:]
	return records, len(s.records) > 0
}
func (s *Snapshot) Len() int           { return s.keys }
func (s *Snapshot) Close() (done bool) { s.records = nil; return true }
