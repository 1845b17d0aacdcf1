package bitmap

// Field is an integer within a string, with its highest bit first.
type Field struct {
	Offset int64
	// Width is from 1 to 64 bits, or to 63 without a sign.
	Width  int
	Signed bool
}

// End returns the length of the shortest string that holds the field.
func (f Field) End() int { return int((f.Offset + int64(f.Width) + 7) / 8) }

// Get returns the field's value.
func (f Field) Get(data []byte) int64 {
	var n int64
	for place := f.Offset; place < f.Offset+int64(f.Width); place++ {
		if n <<= 1; place/8 < int64(len(data)) {
			n |= int64(data[place/8] >> (7 - place%8) & 1)
		}
	}
	return f.wrap(n)
}

// Set writes the lowest bits of n.
func (f Field) Set(data []byte, n int64) {
	for place := f.Offset + int64(f.Width) - 1; place >= f.Offset; place, n = place-1, n>>1 {
		shift := 7 - place%8
		data[place/8] = data[place/8]&^(1<<shift) | byte(n&1)<<shift
	}
}

func (f Field) wrap(n int64) int64 {
	spare := 64 - f.Width
	if f.Signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

func (f Field) limits() (lowest, highest int64) {
	if f.Signed {
		lowest = -1 << (f.Width - 1)
		return lowest, ^lowest
	}
	return 0, ^(-1 << f.Width)
}

// Overflow says what becomes of a number that a field cannot hold.
type Overflow uint8

// The ways to overflow.
const (
	Wrap Overflow = iota
	Saturate
	Fail
)

// Sum returns what the field is to hold for n plus step. ok is false only under Fail.
func (f Field) Sum(n, step int64, overflow Overflow) (sum int64, ok bool) {
	lowest, highest := f.limits()
	sum = n + step
	wrapped := (sum < n) != (step < 0)
	switch {
	case !wrapped && lowest <= sum && sum <= highest:
		return sum, true
	case overflow != Saturate:
		return f.wrap(sum), overflow == Wrap
	case wrapped && step > 0, !wrapped && sum > highest:
		return highest, true
	default:
		return lowest, true
	}
}

// Fit returns what the field is to hold for n. Without a sign, it takes a negative n for a huge one, as Redis does.
func (f Field) Fit(n int64, overflow Overflow) (fitted int64, ok bool) {
	if !f.Signed && n < 0 && overflow == Saturate {
		_, highest := f.limits()
		return highest, true
	}
	return f.Sum(n, 0, overflow)
}
