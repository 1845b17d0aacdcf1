package command

import (
	"cmp"
	"math"
	"slices"

	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/resp"
)

// claimOptions holds the options of XCLAIM, of which XAUTOCLAIM has minIdle and justID.
type claimOptions struct {
	minIdle, deliveredAt int64
	// deliveries is negative if it was not given.
	deliveries    int64
	force, justID bool
	last          stream.ID
}

func claimNumber(arg []byte, complaint Error) (int64, error) {
	n, err := Int(arg)
	if err != nil {
		return 0, complaint
	}
	return n, nil
}

func (o *claimOptions) parse(c *Call, args [][]byte) (err error) {
	for ; err == nil && len(args) > 0; args = args[1:] {
		switch option, hasValue := args[0], len(args) > 1; {
		case Is(option, "force"):
			o.force = true
		case Is(option, "justid"):
			o.justID = true
		case hasValue && Is(option, "idle"):
			args = args[1:]
			o.deliveredAt, err = claimNumber(args[0], "ERR Invalid IDLE option argument for XCLAIM")
			o.deliveredAt = c.Now - o.deliveredAt
		case hasValue && Is(option, "time"):
			args = args[1:]
			o.deliveredAt, err = claimNumber(args[0], "ERR Invalid TIME option argument for XCLAIM")
		case hasValue && Is(option, "retrycount"):
			args = args[1:]
			o.deliveries, err = claimNumber(args[0], "ERR Invalid RETRYCOUNT option argument for XCLAIM")
		case hasValue && Is(option, "lastid"):
			args = args[1:]
			o.last, err = parseID(args[0], 0)
		default:
			err = Error("ERR Unrecognized XCLAIM option '" + echo(option) + "'")
		}
	}
	if o.deliveredAt < 0 || o.deliveredAt > c.Now && c.Expiry != Ignore {
		o.deliveredAt = c.Now // The caller's clock may be ahead. A primary's time is kept as it is.
	}
	return err
}

func isIdle(p stream.Pending, now, minIdle int64) bool {
	return minIdle <= 0 || now-p.DeliveredAt >= minIdle
}

// take gives the consumer an entry, and writes it.
func (o *claimOptions) take(d *delivery, p stream.Pending, e stream.Entry) {
	if o.justID {
		writeID(d.call.Reply, e.ID)
	} else {
		writeEntry(d.call.Reply, e)
		p = p.Again(o.deliveredAt)
	}
	if p.DeliveredAt = o.deliveredAt; o.deliveries >= 0 {
		p.Deliveries = o.deliveries
	}
	d.claim(p)
}

func streamClaim(c *Call) error {
	s, g, err := c.editGroup(c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	o := claimOptions{deliveredAt: c.Now, deliveries: -1}
	if o.minIdle, err = claimNumber(c.Args[4], "ERR Invalid min-idle-time argument for XCLAIM"); err != nil {
		return err
	}
	ids, _ := parseIDs(nil, c.Args[5:]) // The options start at the first word that is no ID.
	if err := o.parse(c, c.Args[5+len(ids):]); err != nil {
		return err
	}
	d := c.deliverTo(c.Args[1], s, g, c.Args[3])
	if d.moved = g.Last().Less(o.last); d.moved {
		g.Seek(o.last, g.Read())
	}
	start := c.Reply.Begin()
	for _, id := range ids {
		e, exists := s.Find(id)
		switch p, pending := g.Pending(id); {
		case !exists:
			d.drop(id)
		case pending && isIdle(p, c.Now, o.minIdle):
			o.take(&d, p, e)
		case !pending && o.force:
			o.take(&d, stream.Pending{ID: id, Deliveries: 1}, e)
		}
	}
	c.Reply.EndArray(start, len(d.given))
	d.replicate()
	return nil
}

// autoClaim holds the arguments of XAUTOCLAIM.
type autoClaim struct {
	claimOptions
	low   stream.ID
	count int
}

func (a *autoClaim) parse(args [][]byte) (err error) {
	const errCount Error = "ERR COUNT must be > 0"
	if a.minIdle, err = claimNumber(args[0], "ERR Invalid min-idle-time argument for XAUTOCLAIM"); err != nil {
		return err
	}
	a.low, err = parseLowID(args[1])
	for args = args[2:]; err == nil && len(args) > 0; args = args[1:] {
		switch {
		case len(args) > 1 && Is(args[0], "count"):
			args = args[1:]
			if a.count, err = intAtLeast(args[0], 1, errCount); a.count > math.MaxInt/16 {
				err = errCount
			}
		case Is(args[0], "justid"):
			a.justID = true
		default:
			err = ErrSyntax
		}
	}
	return err
}

// search returns the pending entries that are idle or deleted, and the ID to go on from, which is zero at the end.
func (a *autoClaim) search(s *stream.Stream, g *stream.Group, now int64) (found []stream.Pending, cursor stream.ID) {
	const looksPerEntry = 10
	looks := a.count * looksPerEntry
	for p := range g.PendingFrom(a.low) {
		if looks == 0 || len(found) == a.count {
			return found, p.ID
		}
		looks--
		if isIdle(p, now, a.minIdle) {
			found = append(found, p)
		} else if _, exists := s.Find(p.ID); !exists {
			found = append(found, p)
		}
	}
	return found, stream.ID{}
}

func streamAutoClaim(c *Call) error {
	const usualCount = 100
	a := autoClaim{claimOptions: claimOptions{deliveredAt: c.Now, deliveries: -1}, count: usualCount}
	s, g, err := c.editGroup(c.Args[1], c.Args[2])
	if err := cmp.Or(a.parse(c.Args[4:]), err); err != nil { // A bad argument is reported before a bad key.
		return err
	}
	d := c.deliverTo(c.Args[1], s, g, c.Args[3])
	found, cursor := a.search(s, g, c.Now)
	c.Reply.Array(3)
	writeID(c.Reply, cursor)
	start := c.Reply.Begin()
	for _, p := range found {
		if e, exists := s.Find(p.ID); exists {
			a.take(&d, p, e)
		} else {
			d.drop(p.ID)
		}
	}
	c.Reply.EndArray(start, len(d.given))
	writeUpTo(c.Reply, slices.Values(d.dropped), 0, writeID)
	d.replicate()
	return nil
}

func streamAcknowledge(c *Call) error {
	s, err := readObject[*stream.Stream](c, c.Args[1])
	var room [8]stream.ID
	ids := room[:0]
	if s != nil && s.Group(c.Args[2]) != nil {
		ids, err = parseIDs(ids, c.Args[3:])
	}
	if err != nil {
		return err
	}
	var count int64
	if len(ids) > 0 {
		g := c.writableStream(c.Args[1]).Group(c.Args[2])
		for _, id := range ids {
			if g.Acknowledge(id) {
				count++
				c.Dirtied(1)
			}
		}
	}
	c.Reply.Int(count)
	return nil
}

// pendingQuery holds the arguments of the long form of XPENDING.
type pendingQuery struct {
	minIdle   int64
	low, high stream.ID
	count     int
	// consumer has the consumer's name, if one was given.
	consumer [][]byte
}

func (q *pendingQuery) parse(args [][]byte) (err error) {
	if len(args) < 3 || len(args) > 6 {
		return ErrSyntax
	}
	if Is(args[0], "idle") {
		if q.minIdle, err = Int(args[1]); err != nil {
			return err
		}
		if args = args[2:]; len(args) < 3 {
			return ErrSyntax
		}
	}
	if q.count, err = parseStreamCount(args[2]); err != nil {
		return err
	}
	q.consumer = args[3:]
	q.low, q.high, err = parseIDRange(args[0], args[1])
	return err
}

func streamPending(c *Call) error {
	var q pendingQuery
	if len(c.Args) > 3 {
		if err := q.parse(c.Args[3:]); err != nil {
			return err
		}
	}
	g, err := c.readGroup(c.Args[1], c.Args[2])
	switch {
	case err != nil:
		return err
	case len(c.Args) == 3:
		writePendingSummary(c.Reply, g)
		return nil
	case q.count == 0, len(q.consumer) > 0 && g.Consumer(q.consumer[0]) == nil:
		c.Reply.Array(0)
		return nil
	}
	candidates := g.PendingFrom(q.low)
	if len(q.consumer) > 0 {
		candidates = g.PendingOf(g.Consumer(q.consumer[0]), q.low)
	}
	matches := func(yield func(stream.Pending) bool) {
		for p := range candidates {
			if q.high.Less(p.ID) || isIdle(p, c.Now, q.minIdle) && !yield(p) {
				return
			}
		}
	}
	writeUpTo(c.Reply, matches, q.count, func(w *resp.Writer, p stream.Pending) {
		w.Array(4)
		writeID(w, p.ID)
		w.BulkString(p.Consumer)
		w.Int(max(c.Now-p.DeliveredAt, 0))
		w.Int(p.Deliveries)
	})
	return nil
}

func writePendingSummary(w *resp.Writer, g *stream.Group) {
	w.Array(4)
	w.Int(int64(g.PendingCount()))
	if g.PendingCount() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	low, high := g.PendingSpan()
	writeID(w, low)
	writeID(w, high)
	busy := slices.DeleteFunc(g.Consumers(), func(consumer *stream.Consumer) bool { return consumer.PendingCount() == 0 })
	w.Array(len(busy))
	for _, consumer := range busy {
		w.Array(2)
		w.BulkString(consumer.Name())
		w.Bulk(Digits(int64(consumer.PendingCount())))
	}
}
