package hll

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Runs spells out a sparse sketch: z for a short gap, Z for a long one, and v for a value and its length.
func (s Sketch) Runs() (text []byte, _ error) {
	if err := new(Registers).Include(s); err != nil { // This also bounds the text.
		return nil, err
	}
	for offset := headerSize; offset < len(s); {
		r, size := s.runAt(offset)
		switch offset += size; {
		case r.value > 0:
			text = fmt.Appendf(text, "v:%d,%d ", r.value, r.length)
		case size == 1:
			text = fmt.Appendf(text, "z:%d ", r.length)
		default:
			text = fmt.Appendf(text, "Z:%d ", r.length)
		}
	}
	return bytes.TrimSpace(text), nil
}

// SelfTest counts known elements in both forms, and checks that they agree and that the estimate is close.
func SelfTest() error {
	const elements, maxSparse, tolerance = 1000, 3000, 0.05
	var fromSparse, fromDense Registers
	for limit, registers := range map[int]*Registers{maxSparse: &fromSparse, 0: &fromDense} {
		s := New()
		for i := range elements {
			var err error
			if s, _, err = s.Add([]byte(strconv.Itoa(i)), limit); err != nil {
				return err
			}
		}
		if err := registers.Include(s); err != nil {
			return err
		}
	}
	if fromSparse != fromDense {
		return errors.New("the sparse and dense forms disagree")
	}
	if estimate := fromDense.Estimate(); math.Abs(float64(estimate)-elements) > tolerance*elements {
		return fmt.Errorf("%d elements were estimated as %d", elements, estimate)
	}
	return nil
}
