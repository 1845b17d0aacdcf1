package store

import "slices"

const (
	// stepVisits bounds the entries that one Next or Close looks at.
	stepVisits = 1024
	// spanVisits is the cost of searching a segment, counted in entries.
	spanVisits = 16
)

// Snapshot is the keyspace as it was at one instant, whatever is written,
// deleted, flushed, swapped or moved afterwards.
type Snapshot struct {
	Libraries []string

	space   *Keyspace
	number  int
	mark    marks
	keys    int
	timed   int
	walks   []*walk  // those not finished
	current *batch   // what the caller is reading; older than the backlog
	backlog []*batch // entries changed before the walk reached them; at most keys of them
	closing bool
}

// walk is a snapshot's progress through one table.
type walk struct {
	snapshot *Snapshot
	table    *table
	db       int
	cursor   tag
	marked   bool // entries past the cursor may have the snapshot's mark
}

// Snapshot starts a snapshot, unless six are running.
func (k *Keyspace) Snapshot() (*Snapshot, bool) {
	number := slices.Index(k.snapshots[:], nil)
	if number < 0 {
		return nil, false
	}
	s := &Snapshot{Libraries: k.Libraries, space: k, number: number, mark: 1 << number, current: k.newBatch(nil)}
	for i := range k.dbs {
		if d := &k.dbs[i]; d.Len() > 0 {
			w := &walk{snapshot: s, table: d.table, db: i}
			s.walks = append(s.walks, w)
			d.table.walks = append(d.table.walks, w)
			s.keys += d.Len()
			s.timed += d.Timed()
		}
	}
	k.snapshots[number] = s
	return s, true
}

// Len returns the number of keys at the instant.
func (s *Snapshot) Len() int { return s.keys }

// Next returns some records, possibly none, from any databases. It is called
// under the lock. The records stay valid and unchanged, outside the lock, until
// the next Next or Close; the last ones come with more false.
func (s *Snapshot) Next() (records []Record, more bool) {
	if s.closing {
		return nil, false
	}
	if len(s.backlog) > 0 {
		s.current, s.backlog[0] = s.backlog[0], nil
		s.backlog = s.backlog[1:]
	} else {
		s.current = s.space.newBatch(s.current)
	}
	for visits := 0; len(s.walks) > 0 && visits < stepVisits && !s.current.isFull(); {
		visits += s.advance()
	}
	return s.current.records, len(s.walks) > 0 || len(s.backlog) > 0
}

// Close ends or abandons the snapshot. It is called under the lock, again and
// again until it returns true, because the snapshot's marks must be cleared.
func (s *Snapshot) Close() (done bool) {
	s.closing, s.current, s.backlog = true, nil, nil
	for visits := 0; len(s.walks) > 0; {
		if w := s.walks[0]; !w.marked || w.table.flushed {
			s.finishWalk()
		} else if visits += s.advance(); visits >= stepVisits {
			return false
		}
	}
	if s.space.snapshots[s.number] == s {
		s.space.snapshots[s.number] = nil
	}
	return true
}

// advance takes the first walk over one span, and returns the work done in entries.
func (s *Snapshot) advance() int {
	w := s.walks[0]
	var buffer [2 * maxSpan]slot
	slots, next := w.table.index.span(buffer[:0], w.cursor, maxSpan)
	w.table.warm(slots)
	for _, found := range slots {
		e := w.table.entry(found.ref())
		if m := e.block.shape().marks(); m&s.mark != 0 {
			e.block.setMarks(m &^ s.mark)
		} else if !s.closing {
			s.current.add(w.db, e)
		}
	}
	if w.cursor = next; next == endTag {
		s.finishWalk()
	}
	return len(slots) + spanVisits
}

func (s *Snapshot) finishWalk() {
	w := s.walks[0]
	s.walks[0], s.walks = nil, s.walks[1:]
	w.table.walks = slices.DeleteFunc(w.table.walks, func(other *walk) bool { return other == w })
	s.space.retire(w.table)
}

// backlogTail returns a batch of the backlog that has room.
func (s *Snapshot) backlogTail() *batch {
	if len(s.backlog) == 0 || s.backlog[len(s.backlog)-1].isFull() {
		s.backlog = append(s.backlog, s.space.newBatch(nil))
	}
	return s.backlog[len(s.backlog)-1]
}
