package command

import (
	"iter"
	"math"

	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/resp"
)

func streamInfoCommand() Command {
	on := func(describe func(*Call, *stream.Stream) error) func(*Call) error {
		return func(c *Call) error {
			switch s, err := readObject[*stream.Stream](c, c.Args[2]); {
			case err != nil:
				return err
			case s == nil:
				return ErrNoSuchKey
			default:
				return describe(c, s)
			}
		}
	}
	return streamParent("xinfo", "Describes a stream, its groups or their consumers.",
		streamSubcommand("xinfo|stream", -3, ReadOnly, on(describeStream), "Describes a stream, and with FULL all that it holds."),
		streamSubcommand("xinfo|groups", 3, ReadOnly, on(describeGroups), "Lists a stream's groups, with the lag of each."),
		streamSubcommand("xinfo|consumers", 4, ReadOnly, on(describeConsumers), "Lists a group's consumers."),
	)
}

// fieldWriter writes the named fields of a map.
type fieldWriter struct{ *resp.Writer }

func (w fieldWriter) text(name, text string) {
	w.BulkString(name)
	w.BulkString(text)
}

func (w fieldWriter) number(name string, n int64) {
	w.BulkString(name)
	w.Int(n)
}

func (w fieldWriter) count(name string, n int) { w.number(name, int64(n)) }

func (w fieldWriter) numberIf(known bool, name string, n int64) {
	if w.BulkString(name); known {
		w.Int(n)
	} else {
		w.Null()
	}
}

func (w fieldWriter) firstEntry(name string, entries iter.Seq[stream.Entry]) {
	w.BulkString(name)
	for e := range entries {
		writeEntry(w.Writer, e)
		return
	}
	w.Null()
}

// streamCounters writes the seven fields that both forms of XINFO STREAM start with.
func (w fieldWriter) streamCounters(s *stream.Stream) {
	w.count("length", s.Len())
	// There is no radix tree. The nearest things are the blocks, and the index of them.
	w.count("radix-tree-keys", s.BlockCount())
	w.count("radix-tree-nodes", s.BlockCount()+1)
	w.text("last-generated-id", s.Counters().Last.String())
	w.text("max-deleted-entry-id", s.Counters().MaxDeleted.String())
	w.number("entries-added", s.Counters().Added)
	w.text("recorded-first-entry-id", s.FirstID().String())
}

// groupProgress writes three fields.
func (w fieldWriter) groupProgress(g *stream.Group) {
	w.text("last-delivered-id", g.Last().String())
	w.numberIf(g.Read() != stream.Unknown, "entries-read", g.Read())
	lag, known := g.Lag()
	w.numberIf(known, "lag", lag)
}

func describeStream(c *Call, s *stream.Stream) error {
	const usualLimit = 10
	w := fieldWriter{c.Reply}
	switch options := c.Args[3:]; {
	case len(options) == 0:
		w.Map(10)
		w.streamCounters(s)
		w.count("groups", s.GroupCount())
		w.firstEntry("first-entry", s.Range(stream.ID{}, stream.MaxID()))
		w.firstEntry("last-entry", s.Backward(stream.ID{}, stream.MaxID()))
	case len(options) == 1 && Is(options[0], "full"):
		w.fullStream(s, usualLimit)
	case len(options) == 3 && Is(options[0], "full") && Is(options[1], "count"):
		limit, err := Int(options[2])
		if err != nil {
			return err
		}
		if limit < 0 {
			limit = usualLimit
		}
		w.fullStream(s, int(min(limit, math.MaxInt)))
	default:
		return c.subcommandSyntaxError()
	}
	return nil
}

// fullStream cuts each list of entries at limit, unless that is 0.
func (w fieldWriter) fullStream(s *stream.Stream, limit int) {
	w.Map(9)
	w.streamCounters(s)
	w.BulkString("entries")
	writeUpTo(w.Writer, s.Range(stream.ID{}, stream.MaxID()), limit, writeEntry)
	w.BulkString("groups")
	w.Array(s.GroupCount())
	for _, g := range s.Groups() {
		w.Map(7)
		w.text("name", g.Name())
		w.groupProgress(g)
		w.count("pel-count", g.PendingCount())
		w.BulkString("pending")
		writeUpTo(w.Writer, g.PendingFrom(stream.ID{}), limit, func(w *resp.Writer, p stream.Pending) {
			w.Array(4)
			writeID(w, p.ID)
			w.BulkString(p.Consumer)
			w.Int(p.DeliveredAt)
			w.Int(p.Deliveries)
		})
		w.BulkString("consumers")
		w.Array(g.ConsumerCount())
		for _, consumer := range g.Consumers() {
			w.fullConsumer(g, consumer, limit)
		}
	}
}

func (w fieldWriter) fullConsumer(g *stream.Group, consumer *stream.Consumer, limit int) {
	w.Map(5)
	w.text("name", consumer.Name())
	w.number("seen-time", consumer.SeenAt)
	w.number("active-time", consumer.ActiveAt)
	w.count("pel-count", consumer.PendingCount())
	w.BulkString("pending")
	writeUpTo(w.Writer, g.PendingOf(consumer, stream.ID{}), limit, func(w *resp.Writer, p stream.Pending) {
		w.Array(3)
		writeID(w, p.ID)
		w.Int(p.DeliveredAt)
		w.Int(p.Deliveries)
	})
}

func describeGroups(c *Call, s *stream.Stream) error {
	w := fieldWriter{c.Reply}
	w.Array(s.GroupCount())
	for _, g := range s.Groups() {
		w.Map(6)
		w.text("name", g.Name())
		w.count("consumers", g.ConsumerCount())
		w.count("pending", g.PendingCount())
		w.groupProgress(g)
	}
	return nil
}

func describeConsumers(c *Call, s *stream.Stream) error {
	w, g := fieldWriter{c.Reply}, s.Group(c.Args[3])
	if g == nil {
		return noGroup(c.Args[2], c.Args[3])
	}
	w.Array(g.ConsumerCount())
	for _, consumer := range g.Consumers() {
		inactive := int64(stream.Never)
		if consumer.ActiveAt != stream.Never {
			inactive = max(c.Now-consumer.ActiveAt, 0)
		}
		w.Map(4)
		w.text("name", consumer.Name())
		w.count("pending", consumer.PendingCount())
		w.number("idle", max(c.Now-consumer.SeenAt, 0))
		w.number("inactive", inactive)
	}
	return nil
}
