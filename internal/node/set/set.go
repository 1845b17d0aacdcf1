package set

import (
	"iter"
	"slices"
	"strconv"

	"github.com/picket-ha/picket/internal/node/dict"
	"github.com/picket-ha/picket/internal/node/heapsize"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
)

const (
	maxIntegers      = 512
	maxPackedMembers = 128
	maxDigits        = len("-9223372036854775808")
)

type form uint8

const (
	integers form = iota
	packed
	table
)

// Set holds distinct strings.
type Set struct {
	form  form
	width uint8  // bytes for each integer
	count uint16 // members in data
	data  dict.Packed
	table *dict.Map[struct{}]
}

// New returns an empty Set.
func New() *Set { return &Set{} }

// Type returns store.Set.
func (s *Set) Type() store.Type { return store.Set }

// Len returns the number of members.
func (s *Set) Len() int {
	if s.form == table {
		return s.table.Len()
	}
	return int(s.count)
}

// Encoding returns the name that OBJECT ENCODING replies with.
func (s *Set) Encoding() string {
	return [...]string{integers: "intset", packed: "listpack", table: "hashtable"}[s.form]
}

// Footprint returns the bytes of heap that the set takes.
func (s *Set) Footprint() int64 {
	if s.form == table {
		return heapsize.Of[Set](1) + s.table.Footprint()
	}
	return heapsize.Of[Set](1) + heapsize.Bytes(cap(s.data))
}

// Clone returns an independent copy.
func (s *Set) Clone() store.Object {
	clone := *s
	clone.data = slices.Clone(s.data)
	if s.form == table {
		clone.table = s.table.Clone()
	}
	return &clone
}

// Relocated implements store.Mobile.
func (s *Set) Relocated() store.Object {
	if s.form != table {
		return s.Clone()
	}
	moved := *s
	moved.table = s.table.Relocated(func(none struct{}) struct{} { return none })
	return &moved
}

// Has reports whether a string is a member.
func (s *Set) Has(member []byte) (found bool) {
	switch s.form {
	case integers:
		if n, isInteger := resp.ParseInt(member); isInteger {
			_, found = s.findInteger(n)
		}
	case packed:
		found = s.data.Find(member, 1) >= 0
	case table:
		_, found = s.table.Get(member)
	}
	return found
}

// Add adds a member, and reports whether it is new.
func (s *Set) Add(member []byte) (added bool) {
	if s.form == integers {
		if n, isInteger := resp.ParseInt(member); isInteger {
			place, found := s.findInteger(n)
			if found {
				return false
			}
			if s.count < maxIntegers {
				s.insertInteger(place, n)
				return true
			}
		}
	}
	if s.form != table {
		if s.Has(member) {
			return false
		}
		if s.count < maxPackedMembers && len(member) <= dict.MaxPacked {
			s.pack()
			s.data = s.data.Splice(len(s.data), len(s.data), member)
			s.count++
			return true
		}
		s.unpack()
	}
	_, added = s.table.Put(member, struct{}{})
	return added
}

func (s *Set) pack() {
	if s.form == packed {
		return
	}
	var data dict.Packed
	for member := range s.All() {
		data = data.Splice(len(data), len(data), member)
	}
	*s = Set{form: packed, count: s.count, data: data}
}

func (s *Set) unpack() {
	members := dict.New[struct{}]()
	for member := range s.All() {
		members.Put(member, struct{}{})
	}
	*s = Set{form: table, table: members}
}

// Remove removes a member, and reports whether it was there.
func (s *Set) Remove(member []byte) (found bool) {
	switch s.form {
	case integers:
		n, isInteger := resp.ParseInt(member)
		if place, found := s.findInteger(n); found && isInteger {
			s.removeInteger(place)
			return true
		}
	case packed:
		if offset := s.data.Find(member, 1); offset >= 0 {
			s.data = s.data.Splice(offset, s.data.Skip(offset))
			s.count--
			return true
		}
	case table:
		_, found = s.table.Delete(member)
	}
	return found
}

// Pop removes the member at a place in the order of All, and returns it for reading only.
func (s *Set) Pop(place int) []byte {
	if s.form == table {
		return dict.View(s.table.DeleteAt(place))
	}
	member := slices.Clone(s.Index()(place))
	s.Remove(member)
	return member
}

// Prefetch implements store.Prefetcher.
func (s *Set) Prefetch(members [][]byte) byte {
	if s.form != table {
		return 0
	}
	return s.table.Prefetch(members)
}

// All yields every member.
func (s *Set) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var member []byte
		for place, offset := 0, 0; place < s.Len(); place++ {
			switch s.form {
			case integers:
				member = s.digitsAt(place, member)
			case packed:
				member, offset = s.data.At(offset)
			case table:
				member = s.tableAt(place)
			}
			if !yield(member) {
				return
			}
		}
	}
}

// Index returns a function that finds, in constant time, the member at a place
// in the order of All. It is valid until the next change, and its result until its next call.
func (s *Set) Index() func(place int) []byte {
	switch s.form {
	case integers:
		var digits []byte
		return func(place int) []byte {
			digits = s.digitsAt(place, digits)
			return digits
		}
	case packed:
		offsets := s.data.Offsets(s.Len(), 1)
		return func(place int) []byte {
			member, _ := s.data.At(int(offsets[place]))
			return member
		}
	default:
		return s.tableAt
	}
}

// Scan is dict.Map's Scan. A set that is no table is visited whole, whatever the cursor.
func (s *Set) Scan(cursor uint64, count int, visit func(member []byte)) (next uint64) {
	if s.form == table {
		return s.table.Scan(cursor, count, func(member string, _ struct{}) { visit(dict.View(member)) })
	}
	for member := range s.All() {
		visit(member)
	}
	return 0
}

func (s *Set) digitsAt(place int, buffer []byte) []byte {
	return strconv.AppendInt(slices.Grow(buffer[:0], maxDigits), s.integerAt(place), 10)
}

func (s *Set) tableAt(place int) []byte {
	member, _ := s.table.At(place)
	return dict.View(member)
}
