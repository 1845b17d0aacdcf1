package store

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	hashslot "github.com/picket-ha/picket/internal/slot"
)

// text is an object that is edited in place.
type text struct{ data []byte }

func (*text) Type() Type         { return List }
func (o *text) Len() int         { return len(o.data) }
func (o *text) Clone() Object    { return &text{bytes.Clone(o.data)} }
func (*text) Encoding() string   { return "text" }
func (o *text) Footprint() int64 { return int64(len(o.data)) }

type name struct {
	db  int
	key string
}

type content struct {
	data      string
	isObject  bool
	expiresAt int64
}

type model map[name]content

func contentOf(data []byte, object Object, expiresAt int64) content {
	if o, ok := object.(*text); ok {
		return content{string(o.data), true, expiresAt}
	}
	return content{string(data), false, expiresAt}
}

func entryContent(e Entry) content { return contentOf(e.Bytes(), e.Object(), e.ExpiresAt()) }

// reader checks a snapshot against the model at its instant. It looks at records
// as late as it may, so that writes have had every chance to spoil them.
type reader struct {
	snapshot *Snapshot
	owed     model
	held     []Record
	finished bool
	closing  bool
}

func (r *reader) checkHeld() error {
	for _, record := range r.held {
		n := name{record.DB, string(record.Key)}
		if want, ok := r.owed[n]; !ok || want != contentOf(record.Bytes, record.Object, record.ExpiresAt) {
			return fmt.Errorf("wrong record for %d %.20q (owed: %v)", n.db, n.key, ok)
		}
		delete(r.owed, n)
	}
	r.held = nil
	if r.finished && len(r.owed) > 0 {
		return fmt.Errorf("the snapshot lacks %d keys", len(r.owed))
	}
	return nil
}

func (r *reader) step(abandon bool) (done bool, err error) {
	if err := r.checkHeld(); err != nil {
		return false, err
	}
	if r.closing = r.closing || r.finished || abandon; r.closing {
		return r.snapshot.Close(), nil
	}
	records, more := r.snapshot.Next()
	r.held, r.finished = records, !more
	return false, nil
}

func newKeyspace(t testing.TB, databases, words int) *Keyspace {
	k := New(databases)
	k.segmentWords = words
	t.Cleanup(k.Release)
	return k
}

// world applies random operations to a keyspace and to a model of it.
type world struct {
	*testing.T
	random  *rand.Rand
	space   *Keyspace
	model   model
	keys    int
	readers []*reader
}

func newWorld(t *testing.T, seed uint64, keys, words int) *world {
	return &world{T: t, random: rand.New(rand.NewPCG(seed, 1)), space: newKeyspace(t, 3, words), model: model{}, keys: keys}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) name() name {
	n := name{db: w.random.IntN(w.space.Databases())}
	switch i := w.random.IntN(w.keys); {
	case i%29 == 1:
		n.key = fmt.Sprintf("%0*d", maxBlockKey-1+i%4, i)
	case i%3 == 2:
		n.key = fmt.Sprintf("{%d}%d", i%2, i)
	case i%31 == 3:
		n.key = fmt.Sprintf("{0}%0*d", maxBlockKey, i)
	case i > 0:
		n.key = fmt.Sprint("key", i)
	}
	return n
}

func (w *world) length() int {
	switch w.random.IntN(40) {
	case 0:
		return maxBlock - 40 + w.random.IntN(50)
	case 1:
		return w.random.IntN(2 * maxBlock)
	case 2, 3:
		return w.random.IntN(1000)
	}
	return w.random.IntN(40)
}

func (w *world) data() string {
	n := w.length()
	return strings.Repeat(fmt.Sprintf("%016x", w.random.Uint64()), n/16+1)[:n]
}

func (w *world) expiry() int64 { return max(NoExpiry, w.random.Int64N(2000)-1000) }

// find checks a key, and often returns it as a slice of the store.
func (w *world) find(n name) (key []byte, e Entry, found bool) {
	key = []byte(n.key)
	w.space.DB(n.db).Prefetch([][]byte{key, nil})
	e, found = w.space.DB(n.db).Find(key)
	want, exists := w.model[n]
	if found != exists || found && (entryContent(e) != want || string(e.Key()) != n.key || (e.Type() == List) != want.isObject) {
		w.Fatalf("key %d %.20q differs from the model: found %v, exists %v", n.db, n.key, found, exists)
	}
	if found && w.oneIn(2) {
		key = e.Key()
	}
	return key, e, found
}

func (w *world) change(deleting bool) {
	n := w.name()
	d := w.space.DB(n.db)
	key, e, found := w.find(n)
	switch op := w.random.IntN(10); {
	case op == 0 || deleting && op < 9:
		if d.Delete(key) != found || string(key) != n.key {
			w.Fatalf("Delete(%.20q) misreported, or spoiled its argument", n.key)
		}
		delete(w.model, n)
	case op < 5 || !found:
		w.set(n, key, e, found)
	case op < 8:
		w.edit(n, key)
	case op == 8:
		c := w.model[n]
		c.expiresAt = w.expiry()
		d.SetExpiry(key, c.expiresAt)
		w.model[n] = c
	default:
		to, c := w.name(), w.model[n]
		newKey, _, _ := w.find(to)
		d.Move(key, w.space.DB(to.db), newKey)
		delete(w.model, n)
		w.model[to] = c
		w.find(to)
	}
	w.find(n)
}

func (w *world) set(n name, key []byte, old Entry, found bool) {
	value, d := []byte(w.data()), w.space.DB(n.db)
	if found && w.oneIn(3) {
		value = old.Bytes()
		if w.oneIn(4) {
			value = old.Key()
		}
		value = value[min(len(value), w.random.IntN(10)):]
	}
	c := content{string(value), w.oneIn(4), w.expiry()}
	var created bool
	if c.isObject {
		created = d.SetObject(key, &text{[]byte(c.data)}, c.expiresAt)
	} else {
		created = d.SetString(key, value, c.expiresAt)
	}
	if created == found {
		w.Fatalf("setting %.20q: created = %v", n.key, created)
	}
	w.model[n] = c
}

func (w *world) edit(n name, key []byte) {
	c, d := w.model[n], w.space.DB(n.db)
	var data []byte
	if c.isObject {
		object, added := d.EditObject(key).(*text), strings.Repeat("+", w.random.IntN(100))
		object.data, c.data = append(object.data, added...), c.data+added
		data = object.data
	} else {
		length := w.length() + w.random.IntN(2)*len(c.data)
		c.data += strings.Repeat("\x00", max(0, length-len(c.data)))
		data = d.EditString(key, length)
	}
	if string(data) != c.data {
		w.Fatalf("editing %.20q: wrong bytes", n.key)
	}
	if len(data) > 0 {
		data[w.random.IntN(len(data))]++
	}
	c.data = string(data)
	w.model[n] = c
}

func (w *world) evict() {
	if w.oneIn(10) {
		order := Order(1 + w.random.IntN(int(AtRandom)))
		w.space.SetPolicy(Policy{Order: order, Volatile: order == SoonestToExpire || w.oneIn(2), Samples: 1 + w.random.IntN(MaxSamples)})
	}
	d, key := w.space.Victim(func(key []byte) bool { return len(key) == 0 })
	if d == nil {
		return
	}
	n := name{d.Index(), string(key)}
	if c, exists := w.model[n]; !exists || n.key == "" || w.space.policy.Volatile && c.expiresAt == NoExpiry {
		w.Fatalf("%d %.20q is no victim for %+v", n.db, n.key, w.space.policy)
	}
	d.Delete(key)
	delete(w.model, n)
}

func (w *world) flushOrSwap() {
	a, b, flush := w.name().db, w.name().db, w.oneIn(3)
	if flush {
		w.space.DB(a).Flush()
		maps.DeleteFunc(w.model, func(n name, _ content) bool { return n.db == a })
		return
	}
	w.space.Swap(a, b)
	swapped := model{}
	for n, c := range w.model {
		if n.db == a || n.db == b {
			n.db = a + b - n.db
		}
		swapped[n] = c
	}
	w.model = swapped
}

func (w *world) startReader() {
	s, ok := w.space.Snapshot()
	if ok != (len(w.readers) < maxSnapshots) || ok && s.Len() != len(w.model) {
		w.Fatalf("Snapshot with %d running: started %v, or miscounted", len(w.readers), ok)
	}
	if ok {
		w.readers = append(w.readers, &reader{snapshot: s, owed: maps.Clone(w.model)})
	}
}

func (w *world) stepReader() {
	i := w.random.IntN(len(w.readers))
	done, err := w.readers[i].step(w.oneIn(15))
	if err != nil {
		w.Fatal(err)
	}
	if done {
		w.readers = slices.Delete(w.readers, i, i+1)
	}
}

// audit checks everything that concerns a whole database.
func (w *world) audit(d *DB) {
	now, keys, expiring, expired := w.expiry(), 0, 0, 0
	for cursor := uint64(0); ; {
		cursor = d.Scan(cursor, 1+w.random.IntN(100), func(e Entry) {
			w.find(name{d.Index(), string(e.Key())})
			keys++
		})
		if cursor == 0 {
			break
		}
	}
	want := 0
	for n, c := range w.model {
		if n.db != d.Index() {
			continue
		}
		want++
		if c.expiresAt != NoExpiry {
			expiring++
			if c.expiresAt < now {
				expired++
			}
		}
	}
	if _, some := d.Random(); keys != want || d.Len() != want || d.Expiring() != expiring || some != (want > 0) {
		w.Fatalf("scanned %d, Len %d, want %d; Expiring %d, want %d", keys, d.Len(), want, d.Expiring(), expiring)
	}
	limit, distinct := w.random.IntN(2*expired+2), map[string]bool{}
	for _, key := range d.Expired(now, limit) {
		if at := w.model[name{d.Index(), string(key)}].expiresAt; at == NoExpiry || at >= now {
			w.Fatalf("%.20q has not expired", key)
		}
		distinct[string(key)] = true
	}
	if len(distinct) != min(limit, expired) {
		w.Fatalf("Expired found %d of %d with limit %d", len(distinct), expired, limit)
	}
}

// auditUsage compares the running totals with a fresh count.
func (w *world) auditUsage() {
	got, want := w.space.Usage(), Usage{}
	for _, d := range w.space.dbs {
		if d.table == nil {
			continue
		}
		for number := range d.table.sides.count {
			d.table.sides.measure(number)
		}
		want.add(d.table.usage(), 1)
	}
	if got != want || got.Slack < 0 {
		w.Fatalf("the usage is %+v, want %+v", got, want)
	}
}

func (w *world) auditSlots(d *DB) {
	counts := map[hashslot.Slot]int{}
	for n := range w.model {
		if n.db == d.Index() {
			counts[hashslot.Of([]byte(n.key))]++
		}
	}
	for s := range hashslot.Slot(hashslot.Count) {
		limit, distinct := w.random.IntN(2*counts[s]+2), map[string]bool{}
		keys := d.KeysInSlot(s, limit)
		for _, key := range keys {
			if _, exists := w.model[name{d.Index(), string(key)}]; exists && hashslot.Of(key) == s {
				distinct[string(key)] = true
			}
			clear(key) // It is a copy.
		}
		if want := min(limit, counts[s]); len(keys) != want || len(distinct) != want || d.CountInSlot(s) != counts[s] {
			w.Fatalf("slot %d: counted %d of %d; listed %d, %d rightly, with limit %d", s, d.CountInSlot(s), counts[s], len(keys), len(distinct), limit)
		}
	}
}

func (w *world) run(steps int) {
	for step := range steps {
		w.change(step*6/steps%3 == 2)
		if w.oneIn(w.keys/8 + 10) {
			w.startReader()
		}
		if len(w.readers) > 0 && w.oneIn(w.keys/80+5) {
			w.stepReader()
		}
		if w.oneIn(20) {
			w.space.Compact(true)
		}
		if w.oneIn(50) {
			w.evict()
		}
		if w.oneIn(2 * w.keys) {
			w.flushOrSwap()
		}
		if w.oneIn(w.keys) {
			w.audit(w.space.DB(w.name().db))
			w.auditUsage()
		}
		if w.space.indexesSlots && w.oneIn(400) {
			w.auditSlots(w.space.DB(w.name().db))
		}
	}
}

func TestAgainstModel(t *testing.T) {
	for seed := range 12 {
		keys, words := []int{8, 200, 3000}[seed%3], []int{8, 16, 64, segmentWords}[seed%4]
		t.Run(fmt.Sprintf("seed=%d,keys=%d,words=%d", seed, keys, words), func(t *testing.T) {
			w := newWorld(t, uint64(seed), keys, words)
			if seed >= 6 {
				w.space.IndexSlots()
			}
			w.run(8000 + 10*keys)
			w.startReader()
			w.space.Release()
			for len(w.readers) > 0 {
				w.stepReader()
			}
			if left := w.space.Usage(); left != (Usage{}) || w.space.Flushed() != left {
				t.Errorf("%+v and %+v are left after Release", left, w.space.Flushed())
			}
		})
	}
}

func TestDeletingEveryKeyLeaksNothing(t *testing.T) {
	w := newWorld(t, 1, 3000, 16)
	for range 50_000 {
		w.change(false)
	}
	for n := range w.model {
		w.space.DB(n.db).Delete([]byte(n.key))
	}
	for table := range w.space.tables {
		if live := table.slabs.liveSum; live != 16*wordSize+deadlineBlockSize || table.sides.charges != 0 || len(table.sides.groups) > 1 {
			t.Errorf("%d bytes in slabs and %d units in sides, want one segment and one block of the queue", live, table.sides.charges)
		}
	}
}

func TestReaderNoticesAWriteThatBypassesTheStore(t *testing.T) {
	w := newWorld(t, 1, 1, segmentWords)
	object := &text{[]byte("a")}
	w.space.DB(0).SetObject(nil, object, NoExpiry)
	w.model[name{}] = content{data: "a", isObject: true}
	w.startReader()
	r := w.readers[0]
	defer r.snapshot.Close()
	r.held, _ = r.snapshot.Next()
	object.data[0]++
	if r.checkHeld() == nil {
		t.Error("the changed object passed")
	}
}
