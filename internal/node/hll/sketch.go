package hll

import (
	"encoding/binary"
	"errors"
)

const (
	magic      = "HYLL"
	formAt     = 4
	estimateAt = 8
	headerSize = 16
	denseSize  = headerSize + registerCount*registerBits/8
	staleBit   = 0x80

	denseForm  = 0
	sparseForm = 1
)

// The ways in which a string fails to be a sketch.
var (
	errNotSketch = errors.New("the string is no HyperLogLog")
	errCorrupt   = errors.New("the HyperLogLog's runs do not add up to its registers")
)

// Sketch is a string with a valid header. If it is sparse, its runs may yet be damaged.
type Sketch []byte

// New returns an empty sketch.
func New() Sketch {
	s := make(Sketch, headerSize)
	copy(s, magic)
	s[formAt] = sparseForm
	s.markStale()
	return run{length: registerCount}.appendTo(s)
}

// Parse checks a string's header. The sketch shares the string's bytes.
func Parse(value []byte) (Sketch, error) {
	if len(value) < headerSize || string(value[:len(magic)]) != magic {
		return nil, errNotSketch
	}
	if form := value[formAt]; form != sparseForm && (form != denseForm || len(value) != denseSize) {
		return nil, errNotSketch
	}
	return value, nil
}

// IsDense reports whether the sketch has its dense form.
func (s Sketch) IsDense() bool { return s[formAt] == denseForm }

// Cached returns the estimate that Remember was given, unless the sketch has changed since.
func (s Sketch) Cached() (estimate int64, fresh bool) {
	return int64(binary.LittleEndian.Uint64(s[estimateAt:])), s[headerSize-1]&staleBit == 0
}

// Remember writes an estimate into the header.
func (s Sketch) Remember(estimate int64) {
	binary.LittleEndian.PutUint64(s[estimateAt:], uint64(estimate))
}

func (s Sketch) markStale() { s[headerSize-1] |= staleBit }

// Covers reports whether a dense sketch would stay the same if the element were added.
func (s Sketch) Covers(element []byte) bool {
	index, value := observe(element)
	return s.register(index) >= value
}

// Add counts an element. A sparse sketch turns dense sooner than grow past maxSparse bytes.
func (s Sketch) Add(element []byte, maxSparse int) (_ Sketch, changed bool, err error) {
	index, value := observe(element)
	if s, changed, err = s.raise(index, value, maxSparse); changed {
		s.markStale()
	}
	return s, changed, err
}

// Absorb raises each register to its value in a union.
func (s Sketch) Absorb(union *Registers, maxSparse int) (_ Sketch, err error) {
	for index, value := range union {
		if value == 0 {
			continue
		}
		if s, _, err = s.raise(index, value, maxSparse); err != nil {
			return nil, err
		}
	}
	s.markStale()
	return s, nil
}

// Dense returns the sketch in its dense form.
func (s Sketch) Dense() (Sketch, error) {
	if s.IsDense() {
		return s, nil
	}
	var registers Registers
	if err := registers.Include(s); err != nil {
		return nil, err
	}
	dense := make(Sketch, denseSize)
	copy(dense, s[:headerSize])
	dense[formAt] = denseForm
	for index, value := range &registers {
		dense.setRegister(index, value)
	}
	return dense, nil
}

func (s Sketch) raise(index int, value uint8, maxSparse int) (_ Sketch, changed bool, err error) {
	if !s.IsDense() {
		return s.raiseSparse(index, value, maxSparse)
	}
	if changed = s.register(index) < value; changed {
		s.setRegister(index, value)
	}
	return s, changed, nil
}

// window returns the two bytes that hold a dense register, and its place in them.
// They end with the register's last bit, so that they never pass the end of the sketch.
func (s Sketch) window(index int) (pair []byte, shift int) {
	bit := headerSize*8 + index*registerBits
	start := (bit+registerBits-1)/8 - 1
	return s[start : start+2], bit - start*8
}

func (s Sketch) register(index int) uint8 {
	pair, shift := s.window(index)
	return uint8(binary.LittleEndian.Uint16(pair)>>shift) & registerMask
}

func (s Sketch) setRegister(index int, value uint8) {
	pair, shift := s.window(index)
	binary.LittleEndian.PutUint16(pair, binary.LittleEndian.Uint16(pair)&^(registerMask<<shift)|uint16(value)<<shift)
}
