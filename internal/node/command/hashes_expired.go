package command

import (
	"iter"
	"math/rand/v2"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/node/store"
)

// A field whose time has passed is missing for every command. One that names it
// deletes it first, where Expiry allows that. The others leave it to the sweep,
// so that none pays for all the fields that happen to expire together.

func (c *Call) isFieldExpired(h *hash.Hash, field []byte) bool {
	if !h.IsTimed() || c.Expiry == Ignore {
		return false
	}
	at := h.ExpiresAt(field)
	return at != store.NoExpiry && at < c.Now
}

// hashValue is Get for a hash that may be missing, or hold expired fields.
func (c *Call) hashValue(h *hash.Hash, field []byte) (value []byte, found bool) {
	if h == nil || c.isFieldExpired(h, field) {
		return nil, false
	}
	return h.Get(field)
}

// liveLen counts the fields that have not expired.
func (c *Call) liveLen(h *hash.Hash) int {
	if c.Expiry == Ignore {
		return h.Len()
	}
	return h.Len() - h.CountExpired(c.Now)
}

// liveFields is All without the expired fields.
func (c *Call) liveFields(h *hash.Hash) iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) {
		allLive := c.liveLen(h) == h.Len()
		for field, value := range h.All() {
			if (allLive || !c.isFieldExpired(h, field)) && !yield(field, value) {
				return
			}
		}
	}
}

// liveIndex is Index for random choices among the fields that have not expired.
// If some have, it gives each place a random field when it is first asked for.
func (c *Call) liveIndex(h *hash.Hash) func(place int) (field, value []byte) {
	at := h.Index()
	if c.liveLen(h) == h.Len() {
		return at
	}
	chosen, tried := map[int]int{}, map[int]bool{}
	return func(place int) (field, value []byte) {
		for {
			if stored, known := chosen[place]; known {
				return at(stored)
			}
			if stored := rand.IntN(h.Len()); !tried[stored] {
				tried[stored] = true
				if field, _ := at(stored); !c.isFieldExpired(h, field) {
					chosen[place] = stored
				}
			}
		}
	}
}

// readHashFields returns the hash at the command's key, or nil, to a read of some fields.
func readHashFields(c *Call, fields [][]byte) (*hash.Hash, error) {
	h, err := readObject[*hash.Hash](c, c.Args[1])
	if h.IsTimed() && c.Expiry == Reap {
		h = c.expireNamed(h, fields, 1)
	}
	return h, err
}

// inspectHash is inspectObject for a write to some fields, which are step words apart.
// Like Lookup, it clears expired ones away even on a writable replica.
func inspectHash(c *Call, fields [][]byte, step int) (*hash.Hash, error) {
	h, err := inspectObject[*hash.Hash](c, c.Args[1])
	if h.IsTimed() {
		h = c.expireNamed(h, fields, step)
	}
	return h, err
}

// expireNamed returns what is left at the command's key, which holds h.
func (c *Call) expireNamed(h *hash.Hash, fields [][]byte, step int) *hash.Hash {
	var expired [][]byte
	for i := 0; i < len(fields) && h.IsTimed(); i += step {
		if c.isFieldExpired(h, fields[i]) {
			expired = append(expired, fields[i])
		}
	}
	if len(expired) == 0 {
		return h
	}
	return c.expireFields(c.DB, c.Args[1], expired)
}

// ExpireFields deletes up to limit expired fields of the hash at a key that Overdue gave, and returns their number.
func (c *Call) ExpireFields(db *store.DB, key []byte, limit int) int {
	entry, _ := db.Find(key)
	h, _ := objectOf[*hash.Hash](entry)
	fields := h.Expired(c.Now, limit)
	c.expireFields(db, key, fields)
	return len(fields)
}

// expireFields deletes fields, and tells everyone who must know. It returns the hash, or nil if that is gone.
func (c *Call) expireFields(db *store.DB, key []byte, fields [][]byte) *hash.Hash {
	h, _ := db.PruneObject(key).(*hash.Hash)
	for _, field := range fields {
		deleted := oneIf(h.Delete(field)) // A command may name a field twice.
		c.Stats.ExpiredFields += deleted
		c.Stats.Changes += deleted
	}
	db.Reschedule(key, h)
	c.Host.Replicate(db.Index(), append([][]byte{[]byte("HDEL"), key}, fields...))
	c.Host.Modified(db.Index(), key)
	c.Host.Notify(HashEvent, "hexpired", db.Index(), key)
	if h.Len() > 0 {
		return h
	}
	db.Delete(key)
	c.Host.Notify(GenericEvent, "del", db.Index(), key)
	return nil
}
