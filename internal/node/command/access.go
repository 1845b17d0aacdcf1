package command

import "github.com/picket-ha/picket/internal/node/store"

// IsPast reports whether a new expiry time means that the key is to be deleted
// now. A replayed command only sets it: the primary will send the deletion.
func (c *Call) IsPast(expiresAt int64) bool { return expiresAt <= c.Now && c.Expiry != Ignore }

// IsExpired reports whether an entry must be treated as missing.
func (c *Call) IsExpired(entry store.Entry) bool {
	at := entry.ExpiresAt()
	return at != store.NoExpiry && at < c.Now && c.Expiry != Ignore
}

// Expire deletes a key whose time has passed, and tells everyone who must know.
func (c *Call) Expire(db *store.DB, key []byte) {
	c.Stats.Expired++
	c.drop(db, key, ExpiredEvent, "expired")
}

// Evict deletes a key to free memory, and tells everyone who must know.
func (c *Call) Evict(db *store.DB, key []byte) {
	c.Stats.Evicted++
	c.drop(db, key, EvictedEvent, "evicted")
}

// drop is a deletion that no command asked for.
func (c *Call) drop(db *store.DB, key []byte, class Class, event string) {
	db.Delete(key)
	c.Stats.Changes++
	c.Host.Replicate(db.Index(), [][]byte{[]byte("DEL"), key})
	c.Dropping = true
	c.Host.Modified(db.Index(), key)
	c.Dropping = false
	c.Host.Notify(class, event, db.Index(), key)
}

// Lookup finds a key of the current database for a command that may write it.
func (c *Call) Lookup(key []byte) (store.Entry, bool) { return c.LookupIn(c.DB, key) }

// LookupIn is Lookup in any database. A write only ever runs where keys may be
// deleted, so it clears an expired one away even on a writable replica.
func (c *Call) LookupIn(db *store.DB, key []byte) (store.Entry, bool) {
	entry, found := db.Find(key)
	if found && c.IsExpired(entry) {
		c.Expire(db, key)
		return store.Entry{}, false
	}
	return entry, found
}

// Peek finds a key for reading, without counting as an access to it.
func (c *Call) Peek(key []byte) (store.Entry, bool) {
	entry, found := c.DB.Find(key)
	if found && !c.IsExpired(entry) {
		c.Stats.Hits++
		return entry, true
	}
	if found && c.Expiry == Reap {
		c.Expire(c.DB, key)
	}
	c.Stats.Misses++
	c.Host.Notify(KeyMissEvent, "keymiss", c.DB.Index(), key)
	return store.Entry{}, false
}

// Read finds a key for reading.
func (c *Call) Read(key []byte) (store.Entry, bool) {
	entry, found := c.Peek(key)
	if found && !c.NoTouch {
		entry.Touch()
	}
	return entry, found
}

// SetString stores a string in the current database. Changed must follow.
func (c *Call) SetString(key, value []byte, expiresAt int64) {
	if c.DB.SetString(key, value, expiresAt) {
		c.Host.Notify(NewKeyEvent, "new", c.DB.Index(), key)
	}
}

// SetObject stores a collection in the current database, with no expiry. Changed must follow.
func (c *Call) SetObject(key []byte, object store.Object) {
	if c.DB.SetObject(key, object, store.NoExpiry) {
		c.Host.Notify(NewKeyEvent, "new", c.DB.Index(), key)
	}
}

// Delete removes a key, if it is there, and reports the change.
func (c *Call) Delete(key []byte) bool {
	_, found := c.Lookup(key)
	if found {
		c.DB.Delete(key)
		c.Changed(key, GenericEvent, "del")
	}
	return found
}

// deleteIfEmpty follows the Changed of a command that removed elements.
func (c *Call) deleteIfEmpty(key []byte, object store.Object) {
	if object.Len() == 0 {
		c.DB.Delete(key)
		c.Host.Notify(GenericEvent, "del", c.DB.Index(), key)
	}
}

// readObject returns the collection at a key, for reading only. It is nil if the key is missing.
func readObject[T store.Object](c *Call, key []byte) (object T, err error) {
	entry, found := c.Read(key)
	if !found {
		return object, nil
	}
	return objectOf[T](entry)
}

// editObject returns the collection at a key, for writing. It is nil if the key is missing.
func editObject[T store.Object](c *Call, key []byte) (object T, err error) {
	entry, found := c.Lookup(key)
	if !found {
		return object, nil
	}
	if _, err := objectOf[T](entry); err != nil {
		return object, err
	}
	object, _ = c.DB.EditObject(key).(T)
	return object, nil
}

func objectOf[T store.Object](entry store.Entry) (object T, err error) {
	if entry.Type() == store.String {
		return object, ErrWrongType
	}
	object, matches := entry.Object().(T)
	if !matches {
		return object, ErrWrongType
	}
	return object, nil
}
