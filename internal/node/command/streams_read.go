package command

import (
	"math"
	"slices"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/resp"
)

// readRequest holds the arguments of XREAD and XREADGROUP.
type readRequest struct {
	// count is 0 for no limit.
	count    int
	blocks   bool
	deadline int64
	// grouped is set for XREADGROUP, and hasGroup once its GROUP has been seen.
	grouped, hasGroup, noAck bool
	group, consumer          []byte
	keys, ids                [][]byte
}

func (r *readRequest) parse(c *Call) error {
	for args := c.Args[1:]; len(args) > 0; {
		if len(args) > 1 && Is(args[0], "streams") {
			return r.takeStreams(args[1:])
		}
		words, err := r.takeOption(c, args)
		if err != nil {
			return err
		}
		args = args[words:]
	}
	return ErrSyntax
}

func (r *readRequest) takeOption(c *Call, args [][]byte) (words int, err error) {
	misplaced := ""
	switch {
	case len(args) > 1 && Is(args[0], "count"):
		r.count, err = parseStreamCount(args[1])
		return 2, err
	case len(args) > 1 && Is(args[0], "block"):
		r.blocks = true
		r.deadline, err = c.blockDeadlineInMillis(args[1])
		return 2, err
	case len(args) > 2 && Is(args[0], "group"):
		r.hasGroup, r.group, r.consumer, words, misplaced = true, args[1], args[2], 3, "GROUP"
	case Is(args[0], "noack"):
		r.noAck, words, misplaced = true, 1, "NOACK"
	default:
		return 0, ErrSyntax
	}
	if !r.grouped {
		return 0, Error("ERR The " + misplaced + " option is only supported by XREADGROUP. You called XREAD instead.")
	}
	return words, nil
}

func (r *readRequest) takeStreams(args [][]byte) error {
	switch {
	case len(args)%2 != 0 && r.grouped:
		return Error("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
	case len(args)%2 != 0:
		return Error("ERR Unbalanced 'xread' list of streams: for each stream key an ID or '$' must be specified.")
	case r.grouped && !r.hasGroup:
		return Error("ERR Missing GROUP option for XREADGROUP")
	}
	r.keys, r.ids = args[:len(args)/2], args[len(args)/2:]
	return nil
}

func (c *Call) blockDeadlineInMillis(arg []byte) (int64, error) {
	switch millis, err := Int(arg); {
	case err != nil:
		return 0, Error("ERR timeout is not an integer or out of range")
	case millis < 0:
		return 0, Error("ERR timeout is negative")
	case millis > math.MaxInt64-c.Now:
		return 0, Error("ERR timeout is out of range")
	case millis == 0:
		return 0, nil
	default:
		return c.Now + millis, nil
	}
}

// positions checks every key and ID before anything is read, and appends the ID to read each stream after.
// For ">" that is the highest ID.
func (r *readRequest) positions(c *Call, after []stream.ID) ([]stream.ID, error) {
	for i, key := range r.keys {
		s, err := readObject[*stream.Stream](c, key)
		var id stream.ID
		switch latest, undelivered := Is(r.ids[i], "$"), Is(r.ids[i], ">"); {
		case err != nil:
		case r.grouped && (s == nil || s.Group(r.group) == nil):
			err = noKeyOrGroup(key, r.group) + " in XREADGROUP with GROUP option"
		case latest && r.grouped:
			err = Error("ERR The $ ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer " +
				"by specifying a proper ID, or use the > ID to get new messages. The $ ID would just return an empty result set.")
		case undelivered && !r.grouped:
			err = Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
		case undelivered:
			id = stream.MaxID()
		case !latest:
			id, err = parseID(r.ids[i], 0)
		case s != nil:
			id = s.Counters().Last
		}
		if err != nil {
			return nil, err
		}
		after = append(after, id)
	}
	return after, nil
}

func streamRead(c *Call) error { return (&readRequest{}).run(c) }

func streamReadGroup(c *Call) error { return (&readRequest{grouped: true}).run(c) }

func (r *readRequest) run(c *Call) error {
	if err := r.parse(c); err != nil {
		return err
	}
	var room [4]stream.ID
	after, err := r.positions(c, room[:0])
	if err != nil {
		return err
	}
	start, served := c.Reply.Begin(), 0
	for i, key := range r.keys {
		if r.grouped && r.serveGroup(c, key, after[i]) || !r.grouped && r.serve(c, key, after[i]) {
			served++
		}
	}
	switch {
	case served > 0 && c.Reply.Protocol == resp.RESP3:
		c.Reply.EndMap(start, served)
	case served > 0:
		c.Reply.EndArray(start, served)
	case r.blocks && c.CanBlock:
		c.Blocked = &Block{Keys: r.keys, Type: store.Stream, Deadline: r.deadline, Args: r.pinned(c.Args, after), EndsWithKey: r.grouped}
	default:
		c.Reply.NullArray()
	}
	return nil
}

// pinned returns the command with each "$" replaced by what it means now, or nil if there is none.
func (r *readRequest) pinned(args [][]byte, after []stream.ID) (pinned [][]byte) {
	for i, id := range r.ids {
		if Is(id, "$") {
			if pinned == nil {
				pinned = slices.Clone(args)
			}
			pinned[len(args)-len(r.ids)+i] = after[i].Append(nil)
		}
	}
	return pinned
}

// writeStreamName precedes the entries of one stream.
func writeStreamName(w *resp.Writer, key []byte) {
	if w.Protocol != resp.RESP3 {
		w.Array(2)
	}
	w.Bulk(key)
}

// serve writes one stream's part of the reply, and reports whether it has one.
func (r *readRequest) serve(c *Call, key []byte, after stream.ID) bool {
	s, _ := readObject[*stream.Stream](c, key)
	if s == nil || !s.HasAfter(after) {
		return false
	}
	low, _ := after.Next()
	writeStreamName(c.Reply, key)
	writeUpTo(c.Reply, s.Range(low, stream.MaxID()), r.count, writeEntry)
	return true
}

func (r *readRequest) serveGroup(c *Call, key []byte, after stream.ID) bool {
	s, _ := editObject[*stream.Stream](c, key)
	d := c.deliverTo(key, s, s.Group(r.group), r.consumer)
	if after == stream.MaxID() && !s.HasAfter(d.group.Last()) {
		return false
	}
	writeStreamName(c.Reply, key)
	if after == stream.MaxID() {
		d.serveNew(r.count, r.noAck)
	} else {
		d.serveAgain(after, r.count)
	}
	d.replicate()
	return true
}

func (d *delivery) serveNew(count int, noAck bool) {
	low, _ := d.group.Last().Next()
	writeUpTo(d.call.Reply, d.stream.Range(low, stream.MaxID()), count, func(w *resp.Writer, e stream.Entry) {
		writeEntry(w, e)
		d.group.Advance(e.ID)
		if !noAck {
			d.claim(stream.Pending{ID: e.ID}.Again(d.call.Now))
		}
	})
	d.moved = true
}

// serveAgain writes the consumer's pending entries. One that has been deleted has no fields, and stays pending.
func (d *delivery) serveAgain(after stream.ID, count int) {
	low, _ := after.Next()
	writeUpTo(d.call.Reply, d.group.PendingOf(d.consumer, low), count, func(w *resp.Writer, p stream.Pending) {
		if e, found := d.stream.Find(p.ID); found {
			writeEntry(w, e)
			d.given = append(d.given, p.Again(d.call.Now))
			return
		}
		w.Array(2)
		writeID(w, p.ID)
		w.NullArray()
	})
	for _, p := range d.given {
		d.group.Assign(d.consumer, p)
	}
}
