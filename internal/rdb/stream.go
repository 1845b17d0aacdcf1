package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
)

const (
	streamIDSize = 16
	// The flags of an entry in a node.
	entryDeleted, entrySharesNames = 1, 2
)

// StreamID names an entry of a stream.
type StreamID struct{ Millis, Sequence uint64 }

// StreamEntry is an entry of a stream. A file keeps entries in nodes, each with field names that they may share.
type StreamEntry struct {
	ID StreamID
	// OpensNode marks the first entry of a node, and Names are that node's.
	OpensNode bool
	Names     [][]byte
	// Words are values for Names if SharesNames is set, and otherwise names and values in turn. There is at least one.
	Words       [][]byte
	SharesNames bool
}

// StreamState is all of a stream but its entries.
type StreamState struct {
	Length                  uint64
	Last, First, MaxDeleted StreamID
	Added                   uint64
	Groups                  []StreamGroup
	// Uncounted marks the first version, which lacks First, MaxDeleted, Added and each group's Read.
	Uncounted bool
}

// StreamGroup is a consumer group.
type StreamGroup struct {
	Name []byte
	Last StreamID
	// Read is negative if it is not known.
	Read      int64
	Pending   []StreamPending
	Consumers []StreamConsumer
}

// StreamPending is an entry that awaits its acknowledgement.
type StreamPending struct {
	ID                      StreamID
	DeliveredAt, Deliveries int64
}

// StreamConsumer is a member of a group. Before the third version, its ActiveAt is its SeenAt.
type StreamConsumer struct {
	Name             []byte
	SeenAt, ActiveAt int64
	Pending          []StreamID
}

// streamLayout is for a version from 1 to 5. Its read only passes over the value.
func streamLayout(version int) layout {
	return layout{kind: Stream, streamVersion: version, read: func(d *decoder) { d.stream(func(*StreamEntry) error { return nil }) }}
}

// Stream passes each entry of the latest key's stream to add, and the rest to finish. Their errors end the reading.
func (r *Reader) Stream(add func(*StreamEntry) error, finish func(*StreamState) error) error {
	r.wholeStream(add, finish)
	return r.failure()
}

// Stream passes each entry of a stream to add, and the rest to finish. Their errors end the reading.
func (p *Payload) Stream(add func(*StreamEntry) error, finish func(*StreamState) error) error {
	p.wholeStream(add, finish)
	return p.finish()
}

func (d *decoder) wholeStream(add func(*StreamEntry) error, finish func(*StreamState) error) {
	d.layout.read = nil
	if state := d.stream(add); d.in.err == nil {
		if err := finish(&state); err != nil {
			d.in.fail(err)
		}
	}
}

func (d *decoder) stream(add func(*StreamEntry) error) (state StreamState) {
	node := nodeReader{add: add}
	for range d.counted {
		key := d.in.string()
		if len(key) != streamIDSize {
			d.in.fail(errors.New("the key of a stream's node is no ID"))
			break
		}
		node.base = streamIDOf(key)
		node.unpacker = unpacker{d, "listpack", d.in.string()}
		node.read()
	}
	state.Length, state.Last = d.in.length(), d.countedID()
	if state.Uncounted = d.layout.streamVersion < 2; !state.Uncounted {
		state.First, state.MaxDeleted, state.Added = d.countedID(), d.countedID(), d.in.length()
	}
	for range d.counted {
		state.Groups = append(state.Groups, d.streamGroup())
	}
	if d.layout.streamVersion >= 4 {
		_, _ = d.in.length(), d.in.length() // How long, and how many, producers' IDs would be kept.
		if d.in.length() > 0 {
			d.in.fail(unsupported("a stream with idempotent producers"))
		}
		_, _ = d.in.length(), d.in.length() // Statistics of them.
	}
	return state
}

func streamIDOf(raw []byte) StreamID {
	if len(raw) < streamIDSize {
		return StreamID{} // The read has failed.
	}
	return StreamID{binary.BigEndian.Uint64(raw), binary.BigEndian.Uint64(raw[8:])}
}

func (d *decoder) rawID() StreamID { return streamIDOf(d.in.take(streamIDSize)) }

func (d *decoder) countedID() StreamID { return StreamID{d.in.length(), d.in.length()} }

func (d *decoder) streamGroup() StreamGroup {
	version := d.layout.streamVersion
	g := StreamGroup{Name: append([]byte{}, d.in.string()...), Last: d.countedID(), Read: -1}
	if version >= 2 {
		g.Read = int64(d.in.length())
	}
	for range d.counted {
		g.Pending = append(g.Pending, StreamPending{d.rawID(), d.in.signed(8), int64(min(d.in.length(), math.MaxInt64))})
	}
	for range d.counted {
		c := StreamConsumer{Name: append([]byte{}, d.in.string()...), SeenAt: d.in.signed(8)}
		if c.ActiveAt = c.SeenAt; version >= 3 {
			c.ActiveAt = d.in.signed(8)
		}
		for range d.counted {
			c.Pending = append(c.Pending, d.rawID())
		}
		g.Consumers = append(g.Consumers, c)
	}
	if version >= 5 && d.in.length() > 0 {
		d.in.fail(unsupported("a stream with entries that XNACK has released"))
	}
	return g
}

// nodeReader reads the listpack of one node after another.
type nodeReader struct {
	unpacker
	add   func(*StreamEntry) error
	base  StreamID
	entry StreamEntry
	items uint64
	// nameText and wordText hold copies of the items, since the text of a number does not last.
	nameText, wordText []byte
}

func (n *nodeReader) read() {
	n.checkTotal()
	stated := n.unsigned(2)
	n.items = 0
	live, deleted := n.number(), n.number()
	n.entry.Names, n.nameText = n.strings(n.entry.Names[:0], n.nameText[:0], n.number())
	if n.number() != 0 {
		n.malformed("a stream's field names have no end")
	}
	for n.entry.OpensNode = true; n.more(); {
		if n.readEntry()&entryDeleted != 0 {
			deleted--
		} else if live--; n.in.err == nil {
			if err := n.add(&n.entry); err != nil {
				n.in.fail(err)
			}
			n.entry.OpensNode = false
		}
	}
	if live != 0 || deleted != 0 {
		n.malformed("wrong count of a stream's entries")
	}
	n.checkCount(stated, n.items)
}

func (n *nodeReader) readEntry() (flags int64) {
	e, before := &n.entry, n.items
	flags = n.number()
	e.ID = StreamID{n.base.Millis + uint64(n.number()), n.base.Sequence + uint64(n.number())}
	words := int64(len(e.Names))
	if e.SharesNames = flags&entrySharesNames != 0; !e.SharesNames {
		words = 2 * min(max(n.number(), 0), maxString)
	}
	if e.Words, n.wordText = n.strings(e.Words[:0], n.wordText[:0], words); words == 0 {
		n.malformed("an entry of a stream has no fields")
	}
	if size := n.items - before; uint64(n.number()) != size {
		n.malformed("wrong size of a stream's entry")
	}
	return flags
}

func (n *nodeReader) item() []byte {
	if !n.more() {
		n.malformed("an entry of a stream is cut short")
		return nil
	}
	before := len(n.rest)
	item := n.listpackEntry()
	n.checkBackLength(uint64(before - len(n.rest)))
	n.items++
	return item
}

func (n *nodeReader) number() int64 {
	text := n.item()
	number, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil && n.in.err == nil {
		n.malformed(fmt.Sprintf("a stream has %.32q in place of a number", text))
	}
	return number
}

func (n *nodeReader) strings(list [][]byte, text []byte, count int64) ([][]byte, []byte) {
	if count < 0 {
		n.malformed("a stream has a negative count of fields")
	}
	for ; count > 0 && n.in.err == nil; count-- {
		start := len(text)
		text = append(text, n.item()...)
		list = append(list, text[start:])
	}
	return list, text
}
