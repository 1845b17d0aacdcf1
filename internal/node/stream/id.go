package stream

import (
	"math"
	"strconv"
)

// ID names an entry. The zero ID is below every entry's.
type ID struct{ Millis, Sequence uint64 }

// MaxIDText is the length of the longest ID's text.
const MaxIDText = 41

// MaxID returns the highest ID.
func MaxID() ID { return ID{math.MaxUint64, math.MaxUint64} }

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool {
	return id.Millis < other.Millis || id.Millis == other.Millis && id.Sequence < other.Sequence
}

// Next returns the ID after this one. There is none after MaxID.
func (id ID) Next() (_ ID, exists bool) {
	if id.Sequence < math.MaxUint64 {
		return ID{id.Millis, id.Sequence + 1}, true
	}
	return ID{id.Millis + 1, 0}, id != MaxID()
}

// Previous returns the ID before this one. There is none before the zero ID.
func (id ID) Previous() (_ ID, exists bool) {
	if id.Sequence > 0 {
		return ID{id.Millis, id.Sequence - 1}, true
	}
	return ID{id.Millis - 1, math.MaxUint64}, id != ID{}
}

// Append appends the ID's text.
func (id ID) Append(text []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(text, id.Millis, 10), '-'), id.Sequence, 10)
}

func (id ID) String() string { return string(id.Append(nil)) }
