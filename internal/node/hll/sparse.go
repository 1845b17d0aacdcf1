package hll

import "slices"

// A run is written in one of three ways, with each number less one:
//
//	00llllll           up to 64 empty registers
//	01llllll llllllll  up to 16,384 empty registers
//	1vvvvvll           up to 4 registers with a value of up to 32
const (
	longGapTag = 0x40
	valueTag   = 0x80

	maxShortGap = 64
	maxValueRun = 4
	maxRunValue = 32
	// joinSteps is how far Redis looks for runs to join after a change. More would give other bytes.
	joinSteps = 5
)

// run is neighbouring registers with one value.
type run struct {
	value  uint8
	length int
}

// runAt returns a run and the bytes that it takes, which are 0 if the sketch ends too soon.
func (s Sketch) runAt(offset int) (_ run, size int) {
	switch {
	case offset >= len(s):
		return run{}, 0
	case s[offset] >= valueTag:
		return run{s[offset]>>2%maxRunValue + 1, int(s[offset]%maxValueRun) + 1}, 1
	case s[offset] < longGapTag:
		return run{0, int(s[offset]) + 1}, 1
	case offset+1 < len(s):
		return run{0, int(s[offset]-longGapTag)<<8 + int(s[offset+1]) + 1}, 2
	default:
		return run{}, 0
	}
}

func (r run) appendTo(text []byte) []byte {
	switch n := r.length - 1; {
	case r.length == 0:
		return text
	case r.value > 0:
		return append(text, valueTag|(r.value-1)<<2|byte(n))
	case r.length <= maxShortGap:
		return append(text, byte(n))
	default:
		return append(text, longGapTag|byte(n>>8), byte(n))
	}
}

func (s Sketch) raiseSparse(index int, value uint8, maxSparse int) (_ Sketch, changed bool, err error) {
	if value > maxRunValue {
		return s.raiseAsDense(index, value)
	}
	previous, offset, within := headerSize, headerSize, index
	old, size := s.runAt(offset)
	for size > 0 && within >= old.length {
		previous, offset, within = offset, offset+size, within-old.length
		old, size = s.runAt(offset)
	}
	if size == 0 {
		return nil, false, errCorrupt
	}
	if old.value >= value {
		return s, false, nil
	}
	split := make([]byte, 0, 5)
	for _, part := range [...]run{{old.value, within}, {value, 1}, {old.value, old.length - within - 1}} {
		split = part.appendTo(split)
	}
	if growth := len(split) - size; growth > 0 && len(s)+growth > maxSparse {
		return s.raiseAsDense(index, value)
	}
	return slices.Replace(s, offset, offset+size, split...).joinFrom(previous), true, nil
}

func (s Sketch) raiseAsDense(index int, value uint8) (_ Sketch, changed bool, err error) {
	if s, err = s.Dense(); err != nil {
		return nil, false, err
	}
	return s.raise(index, value, 0)
}

// joinFrom makes one run of two with the same value, where they fit.
func (s Sketch) joinFrom(offset int) Sketch {
	for range joinSteps {
		left, size := s.runAt(offset)
		right, _ := s.runAt(offset + size)
		if joined := (run{left.value, left.length + right.length}); left.value > 0 && left.value == right.value && joined.length <= maxValueRun {
			s = append(joined.appendTo(s[:offset]), s[offset+2:]...)
		} else {
			offset += size
		}
	}
	return s
}
