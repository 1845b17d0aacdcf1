package rdb

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// pieceSize is about how much each write holds, so that a deadline on one write can measure progress.
const pieceSize = 64 << 10

// Writer writes a file. Its first failure sticks, and Err and Close return it.
//
// After each Key comes its value: a String, or a Count and that many elements.
// An element is a String, with a second one in a hash and a Score in a sorted set.
type Writer struct {
	// useCode, unless it is 0, says what use is: the next key's idle time or its frequency.
	useCode byte
	use     int

	to     io.Writer // nil for a payload, which stays in the buffer
	buffer []byte
	sum    uint64
	db     int
	err    error
}

// NewWriter starts a file. It does its own buffering.
func NewWriter(to io.Writer, version Version) *Writer {
	return &Writer{to: to, db: -1, buffer: fmt.Appendf(make([]byte, 0, 2*pieceSize), "REDIS%04d", version)}
}

func typeOf(kind Kind) byte {
	if kind == TimedHash {
		return typeTimedHash
	}
	return [...]byte{String: typeString, List: typeList, Set: typeSet, SortedSet: typeSortedSet, Hash: typeHash, Stream: typeStream2}[kind]
}

// Aux writes an auxiliary field.
func (w *Writer) Aux(name, value string) {
	w.buffer = append(w.buffer, opAux)
	w.String([]byte(name))
	w.String([]byte(value))
}

// Idle gives the next key the seconds since its last access.
func (w *Writer) Idle(seconds int) { w.use, w.useCode = seconds, opIdle }

// Frequency gives the next key its logarithmic count of accesses, in place of an idle time.
func (w *Writer) Frequency(count uint8) { w.use, w.useCode = int(count), opFrequency }

// Libraries writes the sources of function libraries.
func (w *Writer) Libraries(sources []string) {
	for _, source := range sources {
		w.buffer = append(w.buffer, opFunction)
		w.String([]byte(source))
	}
}

// Key starts a key. expiresAt is in Unix milliseconds, or 0 for never.
func (w *Writer) Key(db int, key []byte, kind Kind, expiresAt int64) {
	if db != w.db {
		w.db, w.buffer = db, append(w.buffer, opSelect)
		w.Count(db)
	}
	if expiresAt != 0 {
		w.buffer = binary.LittleEndian.AppendUint64(append(w.buffer, opExpiryMillis), uint64(expiresAt))
	}
	switch w.useCode {
	case opIdle:
		w.buffer = append(w.buffer, opIdle)
		w.Count(w.use)
	case opFrequency:
		w.buffer = append(w.buffer, opFrequency, byte(w.use))
	}
	w.useCode = 0
	w.buffer = append(w.buffer, typeOf(kind))
	w.String(key)
}

// Count writes the number of elements in a collection.
func (w *Writer) Count(n int) { w.length(uint64(n)) }

func (w *Writer) length(size uint64) {
	switch {
	case size < 1<<6:
		w.buffer = append(w.buffer, byte(size))
	case size < 1<<14:
		w.buffer = append(w.buffer, 0x40|byte(size>>8), byte(size))
	case size <= math.MaxUint32:
		w.buffer = binary.BigEndian.AppendUint32(append(w.buffer, length32), uint32(size))
	default:
		w.buffer = binary.BigEndian.AppendUint64(append(w.buffer, length64), size)
	}
}

// String writes a string.
func (w *Writer) String(data []byte) {
	w.Count(len(data))
	w.raw(data)
}

func (w *Writer) raw(data []byte) {
	for w.to != nil && len(w.buffer)+len(data) >= pieceSize {
		if w.err != nil {
			w.buffer = w.buffer[:0]
			return
		}
		room := max(pieceSize-len(w.buffer), 0)
		w.buffer, data = append(w.buffer, data[:room]...), data[room:]
		w.sum = checksum(w.sum, w.buffer)
		w.flush()
	}
	w.buffer = append(w.buffer, data...)
}

// Score writes the score of the latest member.
func (w *Writer) Score(score float64) {
	w.buffer = binary.LittleEndian.AppendUint64(w.buffer, math.Float64bits(score))
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.to.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

// Err returns the first failure of the destination.
func (w *Writer) Err() error { return w.err }

// Close ends the file. It does not close the destination.
func (w *Writer) Close() error {
	w.buffer = append(w.buffer, opEnd)
	w.buffer = binary.LittleEndian.AppendUint64(w.buffer, checksum(w.sum, w.buffer))
	w.flush()
	return w.err
}
