package command

import (
	"bytes"
	"math"
	"strconv"

	"github.com/picket-ha/picket/internal/node/stream"
)

// maxEntryBytes keeps an entry within what Redis, as a replica or a reader of a snapshot, can hold.
const maxEntryBytes = 1 << 30

// streamScratch lets XADD rewrite itself without allocating.
type streamScratch struct {
	id    [stream.MaxIDText]byte
	words [32][]byte
}

// trimOptions are those of XTRIM, which XADD has too.
type trimOptions struct {
	stream.Trim
	wanted, hasLimit bool
}

// take reads one option, and returns how many words it had: none if it is not about trimming.
func (t *trimOptions) take(args [][]byte) (words int, err error) {
	byLength := Is(args[0], "maxlen")
	switch {
	case len(args) < 2:
		return 0, nil
	case Is(args[0], "limit"):
		t.hasLimit = true
		t.Limit, err = parseTrimNumber(args[1], "ERR The LIMIT argument must be >= 0.")
		return 2, err
	case !byLength && !Is(args[0], "minid"):
		return 0, nil
	case t.wanted:
		return 0, Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.wanted, t.MaxLen, words = true, math.MaxInt, 2
	if len(args) > 2 && (Is(args[1], "~") || Is(args[1], "=")) {
		t.WholeBlocks, words = Is(args[1], "~"), 3
	}
	if byLength {
		t.MaxLen, err = parseTrimNumber(args[words-1], "ERR The MAXLEN argument must be >= 0.")
	} else {
		t.MinID, err = parseID(args[words-1], 0)
	}
	return words, err
}

func parseTrimNumber(arg []byte, negative Error) (int, error) {
	n, err := Int(arg)
	if n < 0 {
		return 0, negative
	}
	return int(min(n, math.MaxInt)), err
}

// settle checks the options as a whole, and bounds the work of a rough trim.
func (t *trimOptions) settle(c *Call) error {
	const blocksPerTrim, usualBlock, largestBlock = 100, 100, 10_000
	switch {
	case t.Limit != 0 && !t.wanted:
		return Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case c.Expiry == Ignore:
		t.Limit = 0 // Redis makes the trim exact for its replicas, and leaves LIMIT in.
	case t.hasLimit && !t.WholeBlocks:
		return Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case t.hasLimit || !t.WholeBlocks:
	case c.StreamBlocks.Entries == 0:
		t.Limit = blocksPerTrim * usualBlock
	default:
		t.Limit = blocksPerTrim * min(c.StreamBlocks.Entries, largestBlock)
	}
	return nil
}

// addRequest holds the arguments of XADD.
type addRequest struct {
	trim   trimOptions
	noNew  bool
	pairs  [][]byte
	wanted stream.ID
	// The parts of the ID that were given as "*".
	anyMillis, anySequence bool
}

func (r *addRequest) parse(c *Call) error {
	args := c.Args[2:]
	for len(args) > 0 {
		words, err := r.trim.take(args)
		if err != nil {
			return err
		}
		if words == 0 && !Is(args[0], "nomkstream") {
			if err := r.parseID(args[0]); err != nil {
				return err
			}
			r.pairs = args[1:]
			break
		}
		r.noNew, args = r.noNew || words == 0, args[max(words, 1):]
	}
	if err := r.trim.settle(c); err != nil {
		return err
	}
	size := 0
	for _, word := range r.pairs {
		size += len(word)
	}
	switch {
	case len(r.pairs) == 0 || len(r.pairs)%2 != 0:
		return ArityError("xadd")
	case !r.anySequence && r.wanted == stream.ID{}:
		return Error("ERR The ID specified in XADD must be greater than 0-0")
	case size > maxEntryBytes:
		return Error("ERR Elements are too large to be stored")
	}
	return nil
}

func (r *addRequest) parseID(arg []byte) (err error) {
	if Is(arg, "*") {
		r.anyMillis, r.anySequence = true, true
		return nil
	}
	if arg, r.anySequence = bytes.CutSuffix(arg, []byte("-*")); r.anySequence && bytes.IndexByte(arg, '-') >= 0 {
		return errStreamID
	}
	r.wanted, err = parseID(arg, 0)
	return err
}

// idAfter picks the new entry's ID. It rises even if the clock goes back.
func (r *addRequest) idAfter(last stream.ID, now int64) (stream.ID, error) {
	next, exists := last.Next()
	id := r.wanted
	if r.anyMillis {
		id.Millis = uint64(now)
	}
	switch {
	case !exists:
		return id, Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	case last.Less(id):
		return id, nil
	case r.anyMillis, r.anySequence && next.Millis == id.Millis:
		return next, nil
	default:
		return id, Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	}
}

func streamAdd(c *Call) error {
	var r addRequest
	if err := r.parse(c); err != nil {
		return err
	}
	key := c.Args[1]
	s, err := editObject[*stream.Stream](c, key)
	switch {
	case err != nil:
		return err
	case s == nil && r.noNew:
		c.Reply.Null()
		return nil
	case s == nil:
		s = c.newStream(key) // No ID is refused by a new stream.
	}
	id, err := r.idAfter(s.Counters().Last, c.Now)
	if err != nil {
		return err
	}
	s.Append(id, r.pairs, c.StreamBlocks)
	c.Changed(key, StreamEvent, "xadd")
	words := append(c.scratch.stream.words[:0], c.Args[:2]...)
	if r.trim.wanted && s.Trim(r.trim.Trim) > 0 {
		c.Host.Notify(StreamEvent, "xtrim", c.DB.Index(), key)
		words = c.appendExactTrim(words, s)
	}
	text := id.Append(c.scratch.stream.id[:0])
	words = append(append(words, text), r.pairs...)
	c.Replicate(words...)
	clear(c.scratch.stream.words[:min(len(words), len(c.scratch.stream.words))]) // They point into a client's input.
	c.Reply.Bulk(text)
	return nil
}

// newStream stores an empty stream at a key that is free, and returns it for writing.
func (c *Call) newStream(key []byte) *stream.Stream {
	s := stream.New()
	c.SetObject(key, s)
	return s
}

// appendExactTrim appends the options that leave a replica with the same entries, whatever its blocks are.
func (c *Call) appendExactTrim(words [][]byte, s *stream.Stream) [][]byte {
	const option = "MAXLEN"
	text := strconv.AppendInt(append(c.scratch.text[:0], option...), int64(s.Len()), 10)
	return append(words, text[:len(option)], text[len(option):])
}

func streamTrim(c *Call) error {
	var t trimOptions
	for args := c.Args[2:]; len(args) > 0; {
		words, err := t.take(args)
		if err != nil {
			return err
		}
		if args = args[words:]; words == 0 {
			return ErrSyntax
		}
	}
	if !t.wanted && t.Limit == 0 {
		return Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	}
	if err := t.settle(c); err != nil {
		return err
	}
	s, err := editObject[*stream.Stream](c, c.Args[1])
	if err != nil {
		return err
	}
	removed := 0
	if s != nil {
		removed = s.Trim(t.Trim)
	}
	if removed > 0 {
		c.Changed(c.Args[1], StreamEvent, "xtrim")
		c.Dirtied(removed - 1)
		c.Replicate(c.appendExactTrim(c.Args[:2:2], s)...)
	}
	c.Reply.Int(int64(removed))
	return nil
}

func streamDelete(c *Call) error {
	s, err := editObject[*stream.Stream](c, c.Args[1])
	var ids []stream.ID
	if s != nil {
		ids, err = parseIDs(nil, c.Args[2:])
	}
	if err != nil {
		return err
	}
	removed := 0
	for _, id := range ids {
		if s.Delete(id) {
			removed++
		}
	}
	if removed > 0 {
		c.Changed(c.Args[1], StreamEvent, "xdel")
		c.Dirtied(removed - 1)
	}
	c.Reply.Int(int64(removed))
	return nil
}

// parseCounters reads the arguments of XSETID. What is left out is Unknown, or the zero ID.
func parseCounters(args [][]byte) (given stream.Counters, err error) {
	given.Added = stream.Unknown
	given.Last, err = parseID(args[0], 0)
	for args = args[1:]; err == nil && len(args) > 0; args = args[2:] {
		switch {
		case len(args) > 1 && Is(args[0], "entriesadded"):
			if given.Added, err = Int(args[1]); given.Added < 0 {
				err = Error("ERR entries_added must be positive")
			}
		case len(args) > 1 && Is(args[0], "maxdeletedid"):
			if given.MaxDeleted, err = parseID(args[1], 0); given.Last.Less(given.MaxDeleted) {
				err = Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return given, ErrSyntax
		}
	}
	return given, err
}

func streamSetID(c *Call) error {
	given, err := parseCounters(c.Args[2:])
	if err != nil {
		return err
	}
	s, err := editObject[*stream.Stream](c, c.Args[1])
	switch {
	case err != nil:
		return err
	case s == nil:
		return ErrNoSuchKey
	case given.Last.Less(s.Counters().MaxDeleted):
		return Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case s.HasAfter(given.Last):
		return Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case given.Added == stream.Unknown:
		given.Added = s.Counters().Added
	case given.Added < int64(s.Len()):
		return Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	if given.MaxDeleted == (stream.ID{}) {
		given.MaxDeleted = s.Counters().MaxDeleted
	}
	c.Replicate(c.Args...)
	for _, g := range s.SetCounters(given) {
		c.replicatePlace(c.Args[1], g) // Redis, as a replica, would keep the higher count.
	}
	c.changedQuietly(c.Args[1], "xsetid")
	c.Reply.Simple("OK")
	return nil
}

// changedQuietly is Changed for what surrounds a stream's entries, which does not disturb a WATCH.
func (c *Call) changedQuietly(key []byte, event string) {
	c.Dirtied(1)
	c.Host.Notify(StreamEvent, event, c.DB.Index(), key)
}
