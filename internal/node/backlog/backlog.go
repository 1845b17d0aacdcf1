// Package backlog keeps a node's place in its replication history, and the
// latest bytes of the stream, from which a replica can resume. It is decision
// code: no clock, socket or goroutine.
//
// The caller appends only whole commands and transactions, so every offset is a
// state that the dataset really had.
package backlog

import (
	"fmt"

	"github.com/picket-ha/picket/internal/model"
)

// Backlog is a history and a ring of its last bytes.
type Backlog struct {
	id     model.HistoryID
	offset model.Offset
	// parent is the history that this one grew out of, at fork; empty if none.
	parent model.HistoryID
	fork   model.Offset

	// ring grows to size, and then next is where the oldest byte is overwritten.
	ring []byte
	size int
	next int
}

// New returns an empty backlog that keeps size bytes.
func New(id model.HistoryID, size int) *Backlog { return &Backlog{id: id, size: size} }

// ID returns the replication ID.
func (b *Backlog) ID() model.HistoryID { return b.id }

// Offset returns the number of bytes in the history.
func (b *Backlog) Offset() model.Offset { return b.offset }

// Parent returns the previous history, if any, and how much of it this one shares.
func (b *Backlog) Parent() (model.HistoryID, model.Offset) { return b.parent, b.fork }

// Size returns how many bytes it keeps at most.
func (b *Backlog) Size() int { return b.size }

// Len returns how many bytes are kept.
func (b *Backlog) Len() int { return len(b.ring) }

// Append adds bytes to the history.
func (b *Backlog) Append(data []byte) {
	b.offset += model.Offset(len(data))
	data = data[max(0, len(data)-b.size):]
	if room := b.size - len(b.ring); room > 0 {
		n := min(room, len(data))
		b.ring, data = append(b.ring, data[:n]...), data[n:]
	}
	for len(data) > 0 {
		n := copy(b.ring[b.next:], data)
		if b.next += n; b.next == b.size {
			b.next = 0
		}
		data = data[n:]
	}
}

// Resize changes how many bytes are kept.
func (b *Backlog) Resize(size int) {
	if size != b.size {
		older, newer := b.last(min(size, len(b.ring)))
		b.ring, b.size, b.next = append(append([]byte(nil), older...), newer...), size, 0
	}
}

// Branch continues under a new ID. Replicas of the old one can still resume, up to here.
func (b *Backlog) Branch(id model.HistoryID) { b.parent, b.fork, b.id = b.id, b.offset, id }

// Reset jumps to another history, of which nothing is kept.
func (b *Backlog) Reset(id model.HistoryID, offset model.Offset) {
	*b = Backlog{id: id, offset: offset, ring: b.ring[:0], size: b.size}
}

// Since returns, in two parts, what a replica lacks that holds a history up to
// an offset. The parts are valid until the next change. The error says why it cannot resume.
func (b *Backlog) Since(id model.HistoryID, held model.Offset) (older, newer []byte, err error) {
	switch missing := b.offset - held; {
	case id != b.id && (id != b.parent || b.parent == ""):
		return nil, nil, fmt.Errorf("its history %.40q is not this node's", id)
	case id != b.id && held > b.fork:
		return nil, nil, fmt.Errorf("it holds offset %d of a history that this node left at %d", held, b.fork)
	case held < 0, missing < 0:
		return nil, nil, fmt.Errorf("it holds offset %d, and this node is at %d", held, b.offset)
	case missing > model.Offset(len(b.ring)):
		return nil, nil, fmt.Errorf("it lacks %d bytes, and the backlog holds %d; see repl-backlog-size", missing, len(b.ring))
	default:
		older, newer = b.last(int(missing))
		return older, newer, nil
	}
}

func (b *Backlog) last(n int) (older, newer []byte) {
	if n <= b.next {
		return nil, b.ring[b.next-n : b.next]
	}
	return b.ring[len(b.ring)-(n-b.next):], b.ring[:b.next]
}
