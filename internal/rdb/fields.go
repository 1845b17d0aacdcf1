package rdb

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
)

// fieldExpiry ends a field that expires at a time. As for a key, a time before 1 is given as 1.
func (d *decoder) fieldExpiry(at int64, expires bool) {
	if d.element.ExpiresAt = 0; expires {
		d.element.ExpiresAt = max(at, 1)
	}
	d.emit()
}

func (d *decoder) packedFieldExpiry(text []byte) {
	at, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || at < 0 {
		d.in.fail(errors.New("a field's expiry is no time"))
	}
	d.fieldExpiry(at, at != 0)
}

// timedFields reads fields whose times count from 1 at the earliest, with 0 for none.
func (d *decoder) timedFields(earliest int64) {
	for range d.counted {
		stated := d.in.length()
		if stated != 0 && (earliest < 0 || stated-1 > uint64(math.MaxInt64-earliest)) {
			d.in.fail(errors.New("a field's expiry is out of range"))
		}
		d.entry(d.in.string())
		d.holdValue(d.in.string())
		d.fieldExpiry(earliest+int64(stated-1), stated != 0)
	}
}

func (d *decoder) valkeyTimedFields() {
	for range d.counted {
		d.entry(d.in.string())
		d.holdValue(d.in.string())
		at := d.in.signed(8)
		d.fieldExpiry(at, at != -1)
	}
}

// EarliestExpiry starts the value of a TimedHash, before its Count.
func (w *Writer) EarliestExpiry(at int64) {
	w.buffer = binary.LittleEndian.AppendUint64(w.buffer, uint64(at))
}

// FieldExpiry starts an element of a TimedHash. at is 0 for never.
func (w *Writer) FieldExpiry(at, earliest int64) {
	if at == 0 {
		w.length(0)
	} else {
		w.length(uint64(at-earliest) + 1)
	}
}
