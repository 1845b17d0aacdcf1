package store

import (
	"math/rand/v2"
	"slices"
)

const (
	// poolSize is how many of the best candidates are remembered from one choice to the next.
	poolSize = 16
	// maxDraws bounds the search for a key that may go.
	maxDraws = 16
	// MaxSamples is the highest Policy.Samples.
	MaxSamples = 64
)

// Order says which keys are evicted first.
type Order uint8

// The orders.
const (
	Never Order = iota
	LeastRecentlyUsed
	LeastRecentlyModified
	LeastFrequentlyUsed
	SoonestToExpire
	AtRandom
)

// Policy says how accesses are recorded, and how Victim chooses.
type Policy struct {
	Order Order
	// Volatile spares the keys that have no expiry. SoonestToExpire needs it.
	Volatile bool
	// Samples is how many more keys each choice looks at.
	Samples int
	// A higher LogFactor makes a frequency rise more slowly. It falls by one every DecayMinutes, unless that is 0.
	LogFactor, DecayMinutes int
}

// candidate may be out of date. Its slot is followed only if the index still has it.
type candidate struct {
	db   *DB
	slot slot
	// worth is lowest for the key that should go first.
	worth int64
}

// SetPolicy takes effect at once, and keeps what is known of each key's use.
func (k *Keyspace) SetPolicy(p Policy) { k.policy, k.pool = p, k.pool[:0] }

// Policy returns what SetPolicy was last given.
func (k *Keyspace) Policy() Policy { return k.policy }

// Victim returns the key to evict next, for reading only, or a nil database if
// it finds none that is not spared.
func (k *Keyspace) Victim(spared func(key []byte) bool) (*DB, []byte) {
	if k.policy.Order == Never {
		return nil, nil
	}
	for draw := range maxDraws {
		if k.policy.Order == SoonestToExpire && draw == 0 {
			k.offerSoonest()
		} else if !k.offerSamples() {
			break
		}
		for len(k.pool) > 0 {
			best := k.pool[len(k.pool)-1]
			k.pool = k.pool[:len(k.pool)-1]
			if e, holds := k.confirm(best); holds && !spared(e.Key()) {
				return best.db, e.Key()
			} else if holds && k.policy.Order == SoonestToExpire {
				break // What else is in the pool may be far from the soonest.
			}
		}
	}
	return nil, nil
}

func (k *Keyspace) worth(e Entry) int64 {
	switch s := e.block.stamp(); k.policy.Order {
	case LeastFrequentlyUsed:
		return int64(k.frequency(s))
	case SoonestToExpire:
		return e.ExpiresAt()
	case AtRandom:
		return 0
	default:
		return int64(s.clock())
	}
}

// confirm reports whether a candidate still exists, and has not been used since it was drawn.
func (k *Keyspace) confirm(c candidate) (Entry, bool) {
	t := c.db.table
	if t == nil || !t.index.has(c.slot) {
		return Entry{}, false
	}
	e := t.entry(c.slot.ref())
	return e, (!k.policy.Volatile || e.ExpiresAt() != NoExpiry) && k.worth(e) <= c.worth
}

func (k *Keyspace) offerSoonest() {
	for i := range k.dbs {
		if d := &k.dbs[i]; d.Expiring() > 0 {
			k.offer(d, d.table.slotAt(d.table.expiry.at(0).entry))
		}
	}
}

// offerSamples reports whether there is any key to draw.
func (k *Keyspace) offerSamples() bool {
	d := k.drawDB()
	if d == nil {
		return false
	}
	var buffer [MaxSamples]slot
	t, slots := d.table, buffer[:min(max(k.policy.Samples, 1), MaxSamples)]
	if k.policy.Order == AtRandom {
		slots = slots[:1]
	}
	if !k.policy.Volatile {
		slots = t.index.sample(slots, rand.Uint64())
	} else {
		for i := range slots {
			slots[i] = slotOf(0, t.expiry.at(rand.IntN(t.expiry.count)).entry)
		}
	}
	t.warm(slots)
	for _, s := range slots {
		if k.policy.Volatile {
			s = t.slotAt(s.ref())
		}
		k.offer(d, s)
	}
	return true
}

// drawDB gives each key that may be evicted the same chance, whatever its database.
func (k *Keyspace) drawDB() (drawn *DB) {
	total := 0
	for i := range k.dbs {
		d := &k.dbs[i]
		keys := d.Len()
		if k.policy.Volatile {
			keys = d.Expiring()
		}
		if total += keys; keys > 0 && (drawn == nil || rand.IntN(total) < keys) {
			drawn = d
		}
	}
	return drawn
}

// offer keeps the pool in the order of falling worth.
func (k *Keyspace) offer(d *DB, s slot) {
	c, place := candidate{d, s, k.worth(d.table.entry(s.ref()))}, 0
	for ; place < len(k.pool) && k.pool[place].worth >= c.worth; place++ {
		if k.pool[place] == c {
			return
		}
	}
	if len(k.pool) < poolSize {
		k.pool = slices.Insert(k.pool, place, c)
	} else if place > 0 {
		copy(k.pool, k.pool[1:place])
		k.pool[place-1] = c
	}
}

// slotAt returns the slot of the entry in a block.
func (t *table) slotAt(r ref) slot {
	e := t.entry(r)
	if s := e.side(); s != nil {
		return slotOf(s.owner, r)
	}
	return slotOf(t.tagOf(e.block.key()), r)
}

func (x *index) has(s slot) bool {
	g := x.segment(x.route(s.tag()))
	i := g.home(s.tag())
	for g[i] != 0 && g[i] != s {
		i = g.after(i)
	}
	return g[i] == s
}

// sample fills slots, or as many as it can, with neighbours in the index, which are unrelated keys. The index is not empty.
func (x *index) sample(slots []slot, random uint64) []slot {
	g := x.occupied(skewedTag(random))
	slots = slots[:min(len(slots), g.count())]
	for i, filled := 1+int(uint32(random)%uint32(len(g)-1)), 0; filled < len(slots); i = g.after(i) {
		if g[i] != 0 {
			slots[filled] = g[i]
			filled++
		}
	}
	return slots
}
