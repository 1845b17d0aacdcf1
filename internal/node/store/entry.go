package store

// Entry is a key and its value. It and its slices are valid until the store is
// next changed.
type Entry struct {
	table *table
	block block
}

// side returns nil for an entry that is wholly in its block.
func (e Entry) side() *side {
	if e.block.shape()&hasSide == 0 {
		return nil
	}
	return e.table.sides.at(e.block.sideNumber())
}

// Key returns the key, for reading only.
func (e Entry) Key() []byte {
	if s := e.side(); s != nil && s.long != nil && s.long.key != nil {
		return s.long.key[:len(s.long.key):len(s.long.key)]
	}
	return e.block.key()
}

// Type returns the type of the value.
func (e Entry) Type() Type {
	if object := e.Object(); object != nil {
		return object.Type()
	}
	return String
}

// Bytes returns a string's value, for reading only. It is nil for an object.
func (e Entry) Bytes() []byte {
	s := e.side()
	if s == nil {
		return e.block.payload()
	}
	if s.object != nil {
		return nil
	}
	return s.long.value[:len(s.long.value):len(s.long.value)]
}

// Object returns the object, for reading only. It is nil for a string.
func (e Entry) Object() Object {
	if s := e.side(); s != nil {
		return s.object
	}
	return nil
}

// ExpiresAt returns the expiry time, or NoExpiry.
func (e Entry) ExpiresAt() int64 { return e.block.expiresAt() }
