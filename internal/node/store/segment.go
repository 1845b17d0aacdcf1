package store

// segment is a table with linear probing that is never full. Its first word is
// not a slot but the number of slots in use.
type segment []slot

func (g segment) count() int    { return int(g[0]) }
func (g segment) slots() []slot { return g[1:] }

// home is where probing for a tag starts. The multiplication spreads tags that
// share their leading bits.
func (g segment) home(t tag) int {
	return 1 + int(uint64(t*0x9e3779b1)*uint64(len(g)-1)>>32)
}

func (g segment) after(i int) int {
	if i++; i < len(g) {
		return i
	}
	return 1
}

func (g segment) distance(from, to int) int {
	if to < from {
		to += len(g) - 1
	}
	return to - from
}

// position finds a slot that is in the segment.
func (g segment) position(s slot) int {
	i := g.home(s.tag())
	for g[i] != s {
		i = g.after(i)
	}
	return i
}

func (g segment) insert(s slot) {
	i := g.home(s.tag())
	for g[i] != 0 {
		i = g.after(i)
	}
	g[i] = s
	g[0]++
}

// remove shifts later slots back over the hole, so that no tombstone is needed.
func (g segment) remove(hole int) {
	for i := g.after(hole); g[i] != 0; i = g.after(i) {
		if g.distance(g.home(g[i].tag()), i) >= g.distance(hole, i) {
			g[hole], hole = g[i], i
		}
	}
	g[hole] = 0
	g[0]--
}

// nth returns the slot in use that has n others before it.
func (g segment) nth(n int) slot {
	i := 0
	for n >= 0 {
		i++
		if g[i] != 0 {
			n--
		}
	}
	return g[i]
}
