package stream

// Unknown stands for a count of entries that deletions, or an arbitrary ID, have hidden.
const Unknown = -1

// Last returns the latest ID that the group was given.
func (g *Group) Last() ID { return g.last }

// Read returns how many entries the stream had had at the group's last ID, or Unknown.
func (g *Group) Read() int64 { return g.read }

// Seek moves the group to any ID. read may be Unknown.
func (g *Group) Seek(last ID, read int64) { g.last, g.read = last, min(read, g.stream.counters.Added) }

// Advance moves the group to the entry that follows its last ID.
func (g *Group) Advance(id ID) {
	if g.countHolds() && !g.last.Less(g.stream.FirstID()) {
		g.Seek(id, increment(g.read))
	} else {
		g.Seek(id, g.stream.Rank(id))
	}
}

// countHolds reports whether the group has a count, and Delete has left no gap from its last ID on.
func (g *Group) countHolds() bool {
	deleted := g.stream.counters.MaxDeleted
	return g.read != Unknown && (deleted == ID{} || deleted.Less(g.last))
}

// Lag returns how many entries the group has yet to be given, if the counters can tell.
func (g *Group) Lag() (lag int64, known bool) {
	s, read := g.stream, g.read
	first := s.FirstID()
	if s.length == 0 || g.last.Less(first) && s.counters.MaxDeleted.Less(first) {
		return int64(s.length), true
	}
	if !g.countHolds() {
		read = s.Rank(g.last)
	}
	return s.counters.Added - read, read != Unknown
}

// Rank returns how many entries the stream has had up to an ID, or Unknown.
// The counters give that only at the two ends: at the start, only if no gap follows it.
func (s *Stream) Rank(id ID) int64 {
	counters, first := s.counters, s.FirstID()
	gone := counters.Added - int64(s.length)
	switch {
	case counters.Added == 0, s.length == 0 && !counters.Last.Less(id):
		return counters.Added
	case id != ID{} && id.Less(counters.MaxDeleted):
		return Unknown
	case id == counters.Last:
		return counters.Added
	case first.Less(id), !counters.MaxDeleted.Less(first):
		return Unknown
	case id == first:
		return gone + 1
	default:
		return gone
	}
}
