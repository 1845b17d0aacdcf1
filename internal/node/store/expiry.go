package store

const (
	fanOut            = 4
	deadlinesPerBlock = 512
	deadlineBlockSize = deadlinesPerBlock * 2 * wordSize
)

type deadline struct {
	at    int64
	entry ref
}

// expiryQueue is a min-heap of the entries that expire. It writes their
// trailers. It is held in blocks, so that growing it copies nothing.
type expiryQueue struct {
	slabs  *slabs
	blocks []ref
	count  int
}

func (q *expiryQueue) at(position int) *deadline {
	r := q.blocks[position/deadlinesPerBlock]
	return &view[deadline](q.slabs, r, deadlinesPerBlock)[position%deadlinesPerBlock]
}

// update records a new time or block for the entry at a position, which is
// none if the entry had no expiry.
func (q *expiryQueue) update(position int, d deadline) {
	switch {
	case position != none && d.at != NoExpiry:
		q.settle(position, d)
	case position != none:
		q.remove(position)
	case d.at != NoExpiry:
		if q.count == len(q.blocks)*deadlinesPerBlock {
			q.blocks = append(q.blocks, q.slabs.allocate(deadlineBlockSize))
		}
		q.count++
		q.settle(q.count-1, d)
	}
}

func (q *expiryQueue) remove(position int) {
	q.count--
	if position < q.count {
		q.settle(position, *q.at(q.count))
	}
	if last := len(q.blocks) - 1; q.count <= (last-1)*deadlinesPerBlock {
		q.slabs.free(q.blocks[last], deadlineBlockSize)
		q.blocks = q.blocks[:last]
	}
}

// settle moves a hole up or down until d belongs in it.
func (q *expiryQueue) settle(hole int, d deadline) {
	for hole > 0 {
		parent := (hole - 1) / fanOut
		if q.at(parent).at <= d.at {
			break
		}
		q.place(hole, *q.at(parent))
		hole = parent
	}
	for {
		least, soonest := none, d
		for child := hole*fanOut + 1; child < min(q.count, (hole+1)*fanOut+1); child++ {
			if c := *q.at(child); c.at < soonest.at {
				least, soonest = child, c
			}
		}
		q.place(hole, soonest)
		if least == none {
			return
		}
		hole = least
	}
}

func (q *expiryQueue) place(position int, d deadline) {
	*q.at(position) = d
	block(q.slabs.at(d.entry)).setTrailer(d.at, position)
}

// due appends the entries at and below a position that expire before now, until
// there are limit of them.
func (q *expiryQueue) due(entries []ref, position int, now int64, limit int) []ref {
	if position >= q.count || len(entries) >= limit || q.at(position).at >= now {
		return entries
	}
	entries = append(entries, q.at(position).entry)
	for child := range fanOut {
		entries = q.due(entries, position*fanOut+1+child, now, limit)
	}
	return entries
}
