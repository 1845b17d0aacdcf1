package store

// DB is one numbered database. It knows nothing of the present time: an expired
// key is found like any other.
type DB struct {
	space *Keyspace
	index int
	table *table // nil until the first write, and after a flush
}

// Index returns the database's number.
func (d *DB) Index() int { return d.index }

// Len returns the number of keys.
func (d *DB) Len() int {
	if d.table == nil {
		return 0
	}
	return d.table.index.count
}

// Expiring returns the number of keys that have an expiry.
func (d *DB) Expiring() int {
	if d.table == nil {
		return 0
	}
	return d.table.expiry.count
}

// Find looks a key up.
func (d *DB) Find(key []byte) (Entry, bool) {
	if d.table != nil {
		if p := d.table.locate(key); p.found() {
			return d.table.entry(p.ref), true
		}
	}
	return Entry{}, false
}

// change readies a key, present or not, to be written.
func (d *DB) change(key []byte) (*table, place) {
	if d.table == nil {
		d.table = d.space.newTable()
	}
	return d.table, d.table.preserve(d.table.locate(key))
}

func (d *DB) changeExisting(key []byte) (*table, place) {
	t, p := d.change(key)
	if !p.found() {
		panic("store: a key that must exist does not")
	}
	return t, p
}

// SetString stores a copy of a string, in place of a value of any type.
func (d *DB) SetString(key, value []byte, expiresAt int64) (created bool) {
	t, p := d.change(key)
	t.putString(p, key, value, expiresAt)
	return !p.found()
}

// EditString returns an existing string for writing in place, grown with zeros
// to at least length. Repeated growth is amortised.
func (d *DB) EditString(key []byte, length int) []byte {
	t, p := d.changeExisting(key)
	e := t.entry(p.ref)
	old, expiresAt := e.Bytes(), e.ExpiresAt()
	length = max(length, len(old))
	if fitsBlock(len(key), length) {
		return t.putShort(p, key, old, length, expiresAt).Bytes()
	}
	if l := t.writableLong(p); l != nil && length <= cap(l.value) {
		l.value = l.value[:length]
		clear(l.value[len(old):])
		return t.putExpiry(p, expiresAt).Bytes()
	}
	value := make([]byte, length, max(length, len(old)+len(old)/4))
	copy(value, old)
	return t.putSide(p, key, side{long: &long{value: value}}, expiresAt).Bytes()
}

// SetObject stores an object, which the store then owns, in place of a value of any type.
func (d *DB) SetObject(key []byte, object Object, expiresAt int64) (created bool) {
	t, p := d.change(key)
	t.putSide(p, key, side{object: object}, expiresAt)
	return !p.found()
}

// EditObject returns an existing object for writing. If a snapshot may still
// read it, a clone takes its place.
func (d *DB) EditObject(key []byte) Object {
	t, p := d.changeExisting(key)
	e := t.entry(p.ref)
	s := e.side()
	if d.space.isShared(s) {
		s.object, s.lent = s.object.Clone(), neverLent
	}
	t.sides.edit(e.block.sideNumber())
	e.block.setMarks(p.marks)
	e.record(d.space.written(e.block))
	return s.object
}

// SetExpiry changes the expiry time of an existing key. It is not an access.
func (d *DB) SetExpiry(key []byte, expiresAt int64) {
	t, p := d.changeExisting(key)
	used := t.entry(p.ref).block.stamp()
	t.putExpiry(p, expiresAt).block.setStamp(used)
}

// Delete removes a key and reports whether it was there.
func (d *DB) Delete(key []byte) bool {
	t := d.table
	if t == nil {
		return false
	}
	p := t.locate(key)
	if p.found() {
		t.unlink(t.preserve(p))
		t.free(p.ref)
	}
	return p.found()
}

// Move gives an existing key's value, expiry and idle time to a key of any
// database of the same Keyspace, replacing it. It copies no object or long string.
func (d *DB) Move(key []byte, to *DB, newKey []byte) {
	source, from := d.changeExisting(key)
	e := source.entry(from.ref)
	value, expiresAt, used := e.Bytes(), e.ExpiresAt(), e.block.stamp()
	var moved side
	if s := e.side(); s != nil {
		moved = side{object: s.object, lent: s.lent}
		if s.object == nil && !fitsBlock(len(newKey), len(value)) {
			moved.long = &long{value: s.long.value}
		}
	}
	source.unlink(from)
	t, p := to.change(newKey)
	if moved.object != nil || moved.long != nil {
		e = t.putSide(p, newKey, moved, expiresAt)
	} else {
		e = t.putString(p, newKey, value, expiresAt)
	}
	e.block.setStamp(used)
	source.free(from.ref)
}

// Flush removes every key without visiting any.
func (d *DB) Flush() {
	if t := d.table; t != nil {
		d.table, t.flushed = nil, true
		t.changing()
		d.space.Usage() // Or the list of changed tables would keep its values alive.
		d.space.retire(t)
	}
}

// Expired returns copies of up to limit keys that expire before now. It returns
// fewer only if there are no more, and its cost is bounded by limit.
func (d *DB) Expired(now int64, limit int) [][]byte {
	if d.table == nil {
		return nil
	}
	var keys [][]byte
	for _, r := range d.table.expiry.due(nil, 0, now, limit) {
		keys = append(keys, append([]byte{}, d.table.entry(r).Key()...))
	}
	return keys
}

// MeanTTL estimates the milliseconds that the keys with an expiry have left, from a bounded sample. It is 0 if there are none.
func (d *DB) MeanTTL(now int64) int64 {
	const maxSample = 256
	count := d.Expiring()
	sample, mean := min(count, maxSample), int64(0)
	var rest int64 // The sum itself could overflow.
	for i := range sample {
		left := max(d.table.expiry.at((2*i+1)*count/(2*sample)).at-now, 0)
		mean, rest = mean+left/int64(sample), rest+left%int64(sample)
	}
	return mean + rest/int64(max(sample, 1))
}
