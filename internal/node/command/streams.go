package command

import (
	"bytes"
	"iter"
	"math"
	"strconv"

	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/resp"
)

const errStreamID Error = "ERR Invalid stream ID specified as stream command argument"

func streamCommands() []Command {
	entry := func(name string, arity int, flags Flags, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: Keys{First: 1, Last: 1, Step: 1}, Run: run, Group: "stream", Summary: summary}
	}
	return []Command{
		entry("xadd", -5, Write|DenyOOM|Fast, streamAdd, "Appends an entry to a stream, and may trim it."),
		entry("xtrim", -4, Write, streamTrim, "Removes a stream's oldest entries."),
		entry("xdel", -3, Write|Fast, streamDelete, "Removes entries by their IDs."),
		entry("xsetid", -3, Write|DenyOOM|Fast, streamSetID, "Sets a stream's last ID and its counters."),
		entry("xlen", 2, ReadOnly|Fast, streamLen, "Counts a stream's entries."),
		entry("xrange", -4, ReadOnly, streamRange, "Returns the entries between two IDs."),
		entry("xrevrange", -4, ReadOnly, streamRangeBackward, "Returns the entries between two IDs, newest first."),
		entry("xack", -4, Write|Fast, streamAcknowledge, "Takes entries off a group's pending list."),
		entry("xpending", -3, ReadOnly, streamPending, "Sums up or lists a group's pending entries."),
		entry("xclaim", -6, Write|Fast, streamClaim, "Gives the named pending entries to a consumer."),
		entry("xautoclaim", -6, Write|Fast, streamAutoClaim, "Finds idle pending entries, and gives them to a consumer."),
		{
			Name: "xread", Arity: -4, Flags: ReadOnly | Blocking, Keys: Keys{StreamsAt: 1}, Run: streamRead,
			Group: "stream", Summary: "Returns the entries after an ID of each stream, or waits for some.",
		},
		{
			Name: "xreadgroup", Arity: -7, Flags: Write | Blocking, Keys: Keys{StreamsAt: 4}, Run: streamReadGroup,
			Group: "stream", Summary: "Gives a consumer its group's next entries, or its own pending ones.",
		},
		streamGroupCommand(), streamInfoCommand(),
	}
}

// streamParent makes a command of subcommands, and adds HELP.
func streamParent(name, summary string, subcommands ...Command) Command {
	lines := []string{string(bytes.ToUpper([]byte(name))) + " <subcommand> [<arg> ...]. Subcommands are:"}
	subcommands = append(subcommands, Command{
		Name: name + "|help", Arity: 2, Flags: Loading | Stale | Dataless, Group: "stream", Summary: "Lists the subcommands.",
		Run: func(c *Call) error {
			c.Reply.Array(len(lines))
			for _, line := range lines {
				c.Reply.Simple(line)
			}
			return nil
		},
	})
	for _, sub := range subcommands {
		lines = append(lines, string(bytes.ToUpper([]byte(sub.Name[len(name)+1:]))), "    "+sub.Summary)
	}
	return Command{Name: name, Arity: -2, Group: "stream", Summary: summary, Subcommands: subcommands}
}

func streamSubcommand(name string, arity int, flags Flags, run func(*Call) error, summary string) Command {
	return Command{Name: name, Arity: arity, Flags: flags, Keys: Keys{First: 2, Last: 2, Step: 1}, Run: run, Group: "stream", Summary: summary}
}

// parseIDPart allows what C does before a number: white space, and a plus sign.
func parseIDPart(text []byte) (uint64, bool) {
	if len(text) > 0 && text[0] < '0' {
		text = bytes.TrimPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("+"))
	}
	n, err := strconv.ParseUint(string(text), 10, 64)
	return n, err == nil
}

// parseID reads "millis-sequence", or "millis", which has the given sequence.
func parseID(arg []byte, sequence uint64) (stream.ID, error) {
	const maxText = 127
	if len(arg) > maxText {
		return stream.ID{}, errStreamID
	}
	before, after, hasSequence := bytes.Cut(arg, []byte("-"))
	millis, ok := parseIDPart(before)
	if ok && hasSequence {
		sequence, ok = parseIDPart(after)
	}
	if !ok {
		return stream.ID{}, errStreamID
	}
	return stream.ID{Millis: millis, Sequence: sequence}, nil
}

// parseIDs appends the IDs up to the first argument that is none, for which it also returns the error.
func parseIDs(ids []stream.ID, args [][]byte) ([]stream.ID, error) {
	for _, arg := range args {
		id, err := parseID(arg, 0)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// parseIDOrEnd also takes "-" and "+" for the lowest and the highest ID.
func parseIDOrEnd(arg []byte, sequence uint64) (stream.ID, error) {
	switch string(arg) {
	case "-":
		return stream.ID{}, nil
	case "+":
		return stream.MaxID(), nil
	}
	return parseID(arg, sequence)
}

// idBound is one end of a range. After "(" the ID itself is left out.
type idBound struct {
	id   stream.ID
	open bool
}

func parseIDBound(arg []byte, sequence uint64) (b idBound, err error) {
	if arg, b.open = bytes.CutPrefix(arg, []byte("(")); b.open {
		b.id, err = parseID(arg, sequence)
	} else {
		b.id, err = parseIDOrEnd(arg, sequence)
	}
	return b, err
}

// parseLowID returns the lowest ID that the start of a range admits.
func parseLowID(arg []byte) (stream.ID, error) {
	b, err := parseIDBound(arg, 0)
	if err != nil || !b.open {
		return b.id, err
	}
	if next, exists := b.id.Next(); exists {
		return next, nil
	}
	return b.id, Error("ERR invalid start ID for the interval")
}

// parseIDRange returns the lowest and the highest ID that a range admits.
func parseIDRange(start, end []byte) (low, high stream.ID, err error) {
	if low, err = parseLowID(start); err != nil {
		return low, high, err
	}
	b, err := parseIDBound(end, math.MaxUint64)
	if err != nil || !b.open {
		return low, b.id, err
	}
	if previous, exists := b.id.Previous(); exists {
		return low, previous, nil
	}
	return low, high, Error("ERR invalid end ID for the interval")
}

// parseStreamCount takes a negative number for 0.
func parseStreamCount(arg []byte) (int, error) {
	n, err := Int(arg)
	return int(min(max(n, 0), math.MaxInt)), err
}

func writeID(w *resp.Writer, id stream.ID) {
	var text [stream.MaxIDText]byte
	w.Bulk(id.Append(text[:0]))
}

func writeEntry(w *resp.Writer, e stream.Entry) {
	w.Array(2)
	writeID(w, e.ID)
	w.Array(2 * e.Fields)
	for name, value := range e.All {
		w.Bulk(name)
		w.Bulk(value)
	}
}

// writeUpTo writes an array of the first items of a sequence, or of all if limit is 0.
func writeUpTo[T any](w *resp.Writer, items iter.Seq[T], limit int, write func(*resp.Writer, T)) {
	start, count := w.Begin(), 0
	for item := range items {
		write(w, item)
		if count++; count == limit {
			break
		}
	}
	w.EndArray(start, count)
}

func streamLen(c *Call) error {
	s, err := readObject[*stream.Stream](c, c.Args[1])
	if s != nil {
		c.Reply.Int(int64(s.Len()))
	} else if err == nil {
		c.Reply.Int(0)
	}
	return err
}

func streamRange(c *Call) error { return c.streamRange(c.Args[2], c.Args[3], (*stream.Stream).Range) }

func streamRangeBackward(c *Call) error {
	return c.streamRange(c.Args[3], c.Args[2], (*stream.Stream).Backward)
}

func (c *Call) streamRange(start, end []byte, walk func(s *stream.Stream, low, high stream.ID) iter.Seq[stream.Entry]) error {
	low, high, err := parseIDRange(start, end)
	count := math.MaxInt
	for options := c.Args[4:]; err == nil && len(options) > 0; options = options[2:] {
		if len(options) < 2 || !Is(options[0], "count") {
			return ErrSyntax
		}
		count, err = parseStreamCount(options[1])
	}
	if err != nil {
		return err
	}
	switch s, err := readObject[*stream.Stream](c, c.Args[1]); {
	case err != nil:
		return err
	case s == nil:
		c.Reply.Array(0)
	case count == 0:
		c.Reply.NullArray()
	default:
		writeUpTo(c.Reply, walk(s, low, high), count, writeEntry)
	}
	return nil
}
