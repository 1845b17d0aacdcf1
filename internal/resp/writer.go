package resp

import (
	"slices"
	"strconv"
)

// Protocol is a version of RESP.
type Protocol uint8

// The versions. A connection starts in RESP2.
const (
	RESP2 Protocol = 2
	RESP3 Protocol = 3
)

// Writer appends replies to Buf. Unless Protocol is RESP3, each type that RESP2
// lacks is written as Redis writes it there. The zero value is ready to use.
type Writer struct {
	Buf      []byte
	Protocol Protocol
}

// maxKeptReplies bounds the buffer that a large reply leaves behind.
const maxKeptReplies = 256 << 10

// Reset empties Buf, and lets go of it if it has grown large.
func (w *Writer) Reset() {
	w.Buf = w.Buf[:0]
	if cap(w.Buf) > maxKeptReplies {
		w.Buf = nil
	}
}

// Simple writes a simple string. CR and LF become spaces.
func (w *Writer) Simple(text string) { w.line('+', text) }

// Error writes an error, whose text starts with its code: "ERR syntax error".
// CR and LF become spaces.
func (w *Writer) Error(text string) { w.line('-', text) }

// Int writes an integer.
func (w *Writer) Int(n int64) { w.Buf = appendNumber(w.Buf, ':', n) }

// Bulk writes a bulk string.
func (w *Writer) Bulk(data []byte) { w.Buf = appendBulk(w.Buf, data) }

// BulkString writes a bulk string.
func (w *Writer) BulkString(text string) { w.Buf = appendBulk(w.Buf, text) }

// BulkStrings writes several, with no header before them.
func (w *Writer) BulkStrings(texts ...string) {
	for _, text := range texts {
		w.BulkString(text)
	}
}

// StringArray writes an array of bulk strings.
func (w *Writer) StringArray(texts []string) {
	w.Array(len(texts))
	w.BulkStrings(texts...)
}

// Null writes a missing value.
func (w *Writer) Null() { w.either("$-1\r\n", "_\r\n") }

// NullArray writes a missing aggregate.
func (w *Writer) NullArray() { w.either("*-1\r\n", "_\r\n") }

// Bool writes a boolean, which is 1 or 0 in RESP2.
func (w *Writer) Bool(value bool) {
	if value {
		w.either(":1\r\n", "#t\r\n")
	} else {
		w.either(":0\r\n", "#f\r\n")
	}
}

// Double writes a floating-point number, which is a bulk string in RESP2.
func (w *Writer) Double(f float64) {
	if w.Protocol == RESP3 {
		w.Buf = append(AppendDouble(append(w.Buf, ','), f), '\r', '\n')
		return
	}
	var scratch [32]byte
	w.Bulk(AppendDouble(scratch[:0], f))
}

// BigNumber writes an integer of any size, which is a bulk string in RESP2.
func (w *Writer) BigNumber(digits string) {
	if w.Protocol == RESP3 {
		w.line('(', digits)
	} else {
		w.BulkString(digits)
	}
}

// Verbatim writes text to be shown as it is, which is a bulk string in RESP2.
// The format is cut or padded to three bytes, as in "txt".
func (w *Writer) Verbatim(format, text string) {
	if w.Protocol != RESP3 {
		w.BulkString(text)
		return
	}
	prefix := [4]byte{' ', ' ', ' ', ':'}
	copy(prefix[:3], format)
	w.Buf = append(appendNumber(w.Buf, '=', int64(len(prefix)+len(text))), prefix[:]...)
	w.Buf = append(append(w.Buf, text...), '\r', '\n')
}

// Array starts an array of n values.
func (w *Writer) Array(n int) { w.Buf = w.appendHeader(w.Buf, '*', n) }

// Map starts a map of n pairs, which is a flat array in RESP2.
func (w *Writer) Map(n int) { w.Buf = w.appendHeader(w.Buf, '%', n) }

// Set starts a set of n values, which is an array in RESP2.
func (w *Writer) Set(n int) { w.Buf = w.appendHeader(w.Buf, '~', n) }

// Push starts an out-of-band message of n values, which is an array in RESP2.
func (w *Writer) Push(n int) { w.Buf = w.appendHeader(w.Buf, '>', n) }

// Deferred is the place of an aggregate whose length is not yet known.
type Deferred int

// Begin starts an aggregate that EndArray, EndMap or EndSet completes. Nested
// ones end innermost first, and Buf must be neither sent nor reset meanwhile.
func (w *Writer) Begin() Deferred { return Deferred(len(w.Buf)) }

// EndArray makes an array of the n values written since Begin.
func (w *Writer) EndArray(start Deferred, n int) { w.end(start, '*', n) }

// EndMap makes a map of the n pairs written since Begin.
func (w *Writer) EndMap(start Deferred, n int) { w.end(start, '%', n) }

// EndSet makes a set of the n values written since Begin.
func (w *Writer) EndSet(start Deferred, n int) { w.end(start, '~', n) }

func (w *Writer) end(start Deferred, kind byte, n int) {
	var scratch [24]byte
	header := w.appendHeader(scratch[:0], kind, n)
	w.Buf = slices.Grow(w.Buf, len(header))[:len(w.Buf)+len(header)]
	copy(w.Buf[int(start)+len(header):], w.Buf[start:])
	copy(w.Buf[start:], header)
}

func (w *Writer) appendHeader(dst []byte, kind byte, n int) []byte {
	if w.Protocol != RESP3 {
		if kind == '%' {
			n *= 2
		}
		kind = '*'
	}
	return appendNumber(dst, kind, int64(n))
}

func (w *Writer) either(resp2, resp3 string) {
	if w.Protocol == RESP3 {
		w.Buf = append(w.Buf, resp3...)
	} else {
		w.Buf = append(w.Buf, resp2...)
	}
}

func (w *Writer) line(kind byte, text string) {
	w.Buf = append(append(w.Buf, kind), text...)
	written := w.Buf[len(w.Buf)-len(text):]
	for i, b := range written {
		if b == '\r' || b == '\n' {
			written[i] = ' '
		}
	}
	w.Buf = append(w.Buf, '\r', '\n')
}

func appendNumber(dst []byte, kind byte, n int64) []byte {
	switch {
	case uint64(n) < 10:
		return append(dst, kind, '0'+byte(n), '\r', '\n')
	case uint64(n) < 100:
		return append(dst, kind, '0'+byte(n)/10, '0'+byte(n)%10, '\r', '\n')
	default:
		return append(strconv.AppendInt(append(dst, kind), n, 10), '\r', '\n')
	}
}

func appendBulk[T string | []byte](dst []byte, data T) []byte {
	return append(append(appendNumber(dst, '$', int64(len(data))), data...), '\r', '\n')
}
