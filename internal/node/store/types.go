package store

// Type is the kind of value that a key holds.
type Type uint8

// The types of values.
const (
	String Type = iota
	List
	Set
	SortedSet
	Hash
	Stream
)

// String returns the name that the TYPE command replies with.
func (t Type) String() string {
	switch t {
	case String:
		return "string"
	case List:
		return "list"
	case Set:
		return "set"
	case SortedSet:
		return "zset"
	case Hash:
		return "hash"
	case Stream:
		return "stream"
	}
	return "unknown"
}

// Object is a value other than a string, on the Go heap. Its reading methods
// never mutate it, so that a snapshot can encode it outside the lock.
type Object interface {
	Type() Type
	Len() int
	Clone() Object
	Encoding() string
	// Footprint returns the bytes of heap that it takes, in constant time.
	Footprint() int64
}

// NoExpiry is the expiry time of a key that has none. Other times are Unix
// milliseconds.
const NoExpiry = 0

// Record is one key of a snapshot.
type Record struct {
	DB        int
	Key       []byte
	ExpiresAt int64
	Bytes     []byte
	Object    Object // nil for a string
	// Idle is in seconds. Each is set only under a policy that goes by it.
	Idle         int32
	Frequency    uint8
	HasFrequency bool
}
