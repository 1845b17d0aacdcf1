package store

const (
	tagBits = 64 - refBits
	endTag  = 1 << tagBits

	segmentWords = 1024
	// maxSpan is the most entries that one call of span aims at.
	maxSpan = 64
)

// tag is all that the index knows of a key's hash. Keys may share one.
type tag uint32

// skewedTag maps the upper half of a hash so that low tags are twice as common as high ones. With even
// tags all segments would split at about the same count of keys, and leave the whole index 40% full.
func skewedTag(hash uint64) tag {
	u := hash >> 32
	return tag((2*u + u*u>>32) / 3 >> (32 - tagBits))
}

// slot is an entry's tag above its ref. Zero is an empty slot: the block at ref
// zero is the first segment, which is never freed.
type slot uint64

func slotOf(t tag, r ref) slot { return slot(t)<<refBits | slot(r) }
func (s slot) tag() tag        { return tag(s >> refBits) }
func (s slot) ref() ref        { return ref(s & (1<<refBits - 1)) }

// route is a segment's ref above its depth: how many leading bits its tags share.
type route uint64

func routeOf(r ref, depth int) route { return route(r)<<8 | route(depth) }
func (r route) ref() ref             { return ref(r >> 8) }
func (r route) depth() int           { return int(r & 0xff) }
func (r route) width() tag           { return endTag >> r.depth() }

// index is an extendible hash table. It grows and shrinks a segment at a time.
type index struct {
	slabs     *slabs
	words     int     // in each segment
	directory []route // by the leading depth bits of a tag
	depth     int
	atDepth   [tagBits + 1]int // how many segments have each depth
	count     int
}

func newIndex(s *slabs, words int) index {
	x := index{slabs: s, words: words}
	x.directory = []route{routeOf(x.newSegment(), 0)}
	x.atDepth[0] = 1
	return x
}

func (x *index) newSegment() ref {
	r := x.slabs.allocate(x.words * wordSize)
	clear(view[slot](x.slabs, r, x.words))
	return r
}

func (x *index) route(t tag) route       { return x.directory[t>>(tagBits-x.depth)] }
func (x *index) segment(r route) segment { return view[slot](x.slabs, r.ref(), x.words) }

// direct sends to a segment all the tags that share its leading bits with t.
func (x *index) direct(t tag, r route) {
	first := int(t &^ (r.width() - 1) >> (tagBits - x.depth))
	for i := range 1 << (x.depth - r.depth()) {
		x.directory[first+i] = r
	}
}

func (x *index) insert(s slot) {
	for {
		g := x.segment(x.route(s.tag()))
		if g.count() < x.words*13/16 {
			g.insert(s)
			x.count++
			return
		}
		x.split(s.tag())
	}
}

// replace points an entry's slot at its new block.
func (x *index) replace(old slot, r ref) {
	g := x.segment(x.route(old.tag()))
	g[g.position(old)] = slotOf(old.tag(), r)
}

func (x *index) remove(s slot) {
	g := x.segment(x.route(s.tag()))
	g.remove(g.position(s))
	x.count--
	if g.count() <= x.words*3/16 {
		for x.merge(s.tag()) {
		}
	}
}

// split halves the segment of a tag. The lower half keeps the block.
func (x *index) split(t tag) {
	old := x.route(t)
	if old.depth() == x.depth {
		x.resize(x.depth + 1)
	}
	low, high := routeOf(old.ref(), old.depth()+1), routeOf(x.newSegment(), old.depth()+1)
	bit := low.width()
	halves := [2]segment{x.segment(low), x.segment(high)}
	var saved [segmentWords]slot
	n := copy(saved[:], halves[0].slots())
	clear(halves[0])
	for _, s := range saved[:n] {
		if s != 0 {
			halves[min(s.tag()&bit, 1)].insert(s)
		}
	}
	x.direct(t&^bit, low)
	x.direct(t|bit, high)
	x.atDepth[old.depth()]--
	x.atDepth[low.depth()] += 2
}

// merge undoes the split that made the segment of a tag, if both halves are sparse.
func (x *index) merge(t tag) bool {
	own := x.route(t)
	if own.depth() == 0 {
		return false
	}
	low, high := x.route(t&^own.width()), x.route(t|own.width())
	into, from := x.segment(low), x.segment(high)
	if low.depth() != high.depth() || into.count()+from.count() > x.words*3/8 {
		return false
	}
	for _, s := range from.slots() {
		if s != 0 {
			into.insert(s)
		}
	}
	x.slabs.free(high.ref(), x.words*wordSize)
	x.direct(t, routeOf(low.ref(), own.depth()-1))
	x.atDepth[own.depth()] -= 2
	x.atDepth[own.depth()-1]++
	if x.atDepth[x.depth] == 0 {
		x.resize(x.depth - 1)
	}
	return true
}

func (x *index) resize(depth int) {
	directory := make([]route, 1<<depth)
	for i := range directory {
		directory[i] = x.route(tag(i) << (tagBits - depth))
	}
	x.directory, x.depth = directory, depth
}

// span appends the slots of all tags from the cursor up to next, which it
// chooses so that there are about want of them, within one segment.
func (x *index) span(slots []slot, cursor tag, want int) (_ []slot, next tag) {
	r := x.route(cursor)
	g := x.segment(r)
	next = cursor&^(r.width()-1) + r.width()
	if want = min(want, maxSpan); want < g.count() {
		next = min(next, cursor+1+tag(uint64(r.width())*uint64(want)/uint64(g.count())))
	}
	for _, s := range g.slots() {
		if s.tag()-cursor < next-cursor && s != 0 {
			slots = append(slots, s)
		}
	}
	return slots, next
}

// pick returns the slot that a random number selects. The index is not empty.
func (x *index) pick(random uint64) slot {
	g := x.occupied(skewedTag(random))
	return g.nth(int(uint32(random) % uint32(g.count())))
}

// occupied returns the segment of a tag, or if that is empty the next that is not.
func (x *index) occupied(t tag) segment {
	for {
		r := x.route(t)
		if g := x.segment(r); g.count() > 0 {
			return g
		}
		t = (t + r.width()) &^ (r.width() - 1) % endTag
	}
}
