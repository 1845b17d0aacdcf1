package stream

import "slices"

// Trim says which of the oldest entries are to go.
type Trim struct {
	// An entry goes if it is not among the newest MaxLen, or if it is below MinID.
	MaxLen int
	MinID  ID
	// WholeBlocks spares a block that has an entry which must stay.
	WholeBlocks bool
	// Limit, if not 0, is how many entries may go. It needs WholeBlocks.
	Limit int
}

// Trim removes entries from the start, and returns how many.
func (s *Stream) Trim(t Trim) (removed int) {
	blocks := len(s.blocks)
	for s.length > 0 {
		b := s.blocks[0]
		if s.length-b.live < t.MaxLen && !b.last.Less(t.MinID) || t.Limit > 0 && removed+b.live > t.Limit {
			break
		}
		removed += b.live
		s.drop(0)
	}
	if len(s.blocks) < blocks/2 {
		s.blocks = slices.Clone(s.blocks) // Or the rest would keep the whole array alive.
	}
	for !t.WholeBlocks && s.length > 0 {
		b := s.blocks[0]
		id, next := b.idAt(b.start)
		if s.length <= t.MaxLen && !id.Less(t.MinID) {
			break
		}
		removed++
		s.remove(0, b.start, next)
	}
	return removed
}

// Delete removes an entry, and reports whether it was there.
func (s *Stream) Delete(id ID) bool {
	i := s.locate(id)
	if i < 0 {
		return false
	}
	b := s.blocks[i]
	at := b.seek(id)
	if at == len(b.data) {
		return false
	}
	found, next := b.idAt(at)
	if found != id {
		return false
	}
	s.remove(i, at, next)
	if s.counters.MaxDeleted.Less(id) {
		s.counters.MaxDeleted = id
	}
	return true
}

// remove takes out the entry between two offsets of a block.
func (s *Stream) remove(i, from, to int) {
	b := s.blocks[i]
	if b.live == 1 {
		s.drop(i)
		return
	}
	before := b.footprint()
	b.remove(from, to)
	s.bytes += b.footprint() - before
	s.length--
}

// drop removes a block, and moves the shorter side of the others.
func (s *Stream) drop(i int) {
	s.bytes -= s.blocks[i].footprint()
	s.length -= s.blocks[i].live
	switch {
	case len(s.blocks) == 1:
		s.blocks = nil
	case i < len(s.blocks)/2:
		copy(s.blocks[1:], s.blocks[:i])
		s.blocks[0], s.blocks = nil, s.blocks[1:]
	default:
		s.blocks = slices.Delete(s.blocks, i, i+1)
	}
}
