package store

const (
	// maxRelocated bounds the time that one object holds the lock. A larger one mostly fills its spans anyway.
	maxRelocated = 256 << 10
	// relocationBytes is about how much one Relocate copies or looks at.
	relocationBytes, bytesPerLook = 64 << 10, 64
)

// Mobile is an Object that can leave the memory that it is in.
type Mobile interface {
	Object
	// Relocated returns a copy that shares no memory, in which a scan can go on.
	Relocated() Object
}

// Relocation is the place of a pass over the objects. The zero value is its start.
type Relocation struct {
	db   int
	side uint32
}

// Relocate replaces the next few objects with copies, and reports whether the pass goes on.
//
// Go never moves an object, so a few survivors keep a whole span of the heap
// resident. The allocator fills one span after another, which packs the copies
// together. A deletion during the pass may make it miss an object.
func (k *Keyspace) Relocate(at *Relocation) (more bool) {
	for work := int64(0); at.db < len(k.dbs); at.db, at.side = at.db+1, 0 {
		for t := k.dbs[at.db].table; t != nil && at.side < t.sides.count; at.side++ {
			if work += bytesPerLook; work > relocationBytes {
				return true
			}
			s := t.sides.at(at.side)
			if object, isMobile := s.object.(Mobile); isMobile && object.Footprint() <= maxRelocated {
				t.changing()
				s.object, s.lent = object.Relocated(), neverLent // A snapshot keeps the one that it was lent.
				t.sides.measure(at.side)
				work += object.Footprint()
			}
		}
	}
	return false
}
