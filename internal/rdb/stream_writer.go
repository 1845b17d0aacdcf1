package rdb

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const listpackHeader = 6

// StreamNode gathers the entries of one node. It may be used again after Open.
//
// A stream's value is a Count of nodes, a Node for each, and then a StreamState.
type StreamNode struct {
	base  StreamID
	data  []byte
	items int
}

// Open starts a node that will have this many entries, from the given one on.
func (n *StreamNode) Open(first StreamID, names [][]byte, entries int) {
	n.base, n.data, n.items = first, append(n.data[:0], make([]byte, listpackHeader)...), 0
	n.number(int64(entries))
	n.number(0) // None is marked as deleted.
	n.number(int64(len(names)))
	for _, name := range names {
		n.string(name)
	}
	n.number(0)
}

// Add adds an entry: values for the node's names, or else names and values in turn.
func (n *StreamNode) Add(id StreamID, words [][]byte, sharesNames bool) {
	before := n.items
	if sharesNames {
		n.number(entrySharesNames)
	} else {
		n.number(0)
	}
	n.number(int64(id.Millis - n.base.Millis))
	n.number(int64(id.Sequence - n.base.Sequence))
	if !sharesNames {
		n.number(int64(len(words) / 2))
	}
	for _, word := range words {
		n.string(word)
	}
	n.number(int64(n.items - before))
}

func (n *StreamNode) number(value int64) {
	start := len(n.data)
	switch {
	case 0 <= value && value < 1<<7:
		n.data = append(n.data, byte(value))
	case -1<<12 <= value && value < 1<<12:
		n.data = append(n.data, 0xC0|byte(value>>8)&0x1F, byte(value))
	case math.MinInt32 <= value && value <= math.MaxInt32:
		n.data = binary.LittleEndian.AppendUint32(append(n.data, 0xF3), uint32(value))
	default:
		n.data = binary.LittleEndian.AppendUint64(append(n.data, 0xF4), uint64(value))
	}
	n.endItem(start)
}

func (n *StreamNode) string(text []byte) {
	start := len(n.data)
	switch size := len(text); {
	case size < 1<<6:
		n.data = append(n.data, 0x80|byte(size))
	case size < 1<<12:
		n.data = append(n.data, 0xE0|byte(size>>8), byte(size))
	default:
		n.data = binary.LittleEndian.AppendUint32(append(n.data, 0xF0), uint32(size))
	}
	n.data = append(n.data, text...)
	n.endItem(start)
}

// endItem writes the back-length: the item's size in groups of 7 bits, of which all but the first are marked.
func (n *StreamNode) endItem(start int) {
	size, mark := uint(len(n.data)-start), byte(0)
	for shift := (bits.Len(size) - 1) / 7 * 7; shift >= 0; shift -= 7 {
		n.data, mark = append(n.data, mark|byte(size>>shift)&0x7F), 0x80
	}
	n.items++
}

func appendStreamID(data []byte, id StreamID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, id.Millis), id.Sequence)
}

// Node ends a node of a stream, and writes it.
func (w *Writer) Node(n *StreamNode) {
	n.data = append(n.data, packedEnd)
	binary.LittleEndian.PutUint32(n.data, uint32(len(n.data)))
	binary.LittleEndian.PutUint16(n.data[4:], uint16(min(n.items, unknownCount)))
	var key [streamIDSize]byte
	w.String(appendStreamID(key[:0], n.base))
	w.String(n.data)
}

// StreamState ends a stream. This version of the format has no place for a consumer's ActiveAt.
func (w *Writer) StreamState(s *StreamState) {
	w.length(s.Length)
	w.countedID(s.Last)
	w.countedID(s.First)
	w.countedID(s.MaxDeleted)
	w.length(s.Added)
	w.Count(len(s.Groups))
	for _, g := range s.Groups {
		w.String(g.Name)
		w.countedID(g.Last)
		w.length(uint64(g.Read))
		w.Count(len(g.Pending))
		for _, p := range g.Pending {
			w.rawID(p.ID)
			w.buffer = binary.LittleEndian.AppendUint64(w.buffer, uint64(p.DeliveredAt))
			w.length(uint64(p.Deliveries))
		}
		w.Count(len(g.Consumers))
		for _, c := range g.Consumers {
			w.String(c.Name)
			w.buffer = binary.LittleEndian.AppendUint64(w.buffer, uint64(c.SeenAt))
			w.Count(len(c.Pending))
			for _, id := range c.Pending {
				w.rawID(id)
			}
		}
	}
}

func (w *Writer) countedID(id StreamID) {
	w.length(id.Millis)
	w.length(id.Sequence)
}

func (w *Writer) rawID(id StreamID) {
	var raw [streamIDSize]byte
	w.raw(appendStreamID(raw[:0], id))
}
