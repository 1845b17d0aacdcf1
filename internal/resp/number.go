package resp

import (
	"bytes"
	"math"
	"strconv"
)

// ParseInt reads an integer as strictly as Redis does: no plus sign, spaces or
// leading zeros, and no overflow.
func ParseInt(text []byte) (n int64, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	digits := text
	if negative {
		digits = text[1:]
	}
	const maxDigits = 19 // These always fit a uint64.
	if len(digits) == 0 || len(digits) > maxDigits || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var size uint64
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		size = size*10 + uint64(digit-'0')
	}
	switch {
	case size <= math.MaxInt64 && negative:
		return -int64(size), true
	case size <= math.MaxInt64:
		return int64(size), true
	case size == -math.MinInt64 && negative:
		return math.MinInt64, true
	default:
		return 0, false
	}
}

// AppendDouble appends the shortest digits that read back as f, in the notation
// that Redis has used since 7.2. Redis sometimes picks a longer or another last
// digit, which reads back as the same number.
func AppendDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case f == 0 && math.Signbit(f):
		return append(dst, "-0"...)
	case f == math.Trunc(f) && math.Abs(f) <= 1<<62:
		return strconv.AppendInt(dst, int64(f), 10)
	}
	var scratch [32]byte
	mantissa, suffix, _ := bytes.Cut(strconv.AppendFloat(scratch[:0], math.Abs(f), 'e', -1, 64), []byte{'e'})
	sign, power := suffix[0], bytes.TrimLeft(suffix[1:], "0")
	distance, _ := ParseInt(power) // No digits are left of a zero.
	exponent := distance
	if sign == '-' {
		exponent = -distance
	}
	// Written out in full, it ends in this many zeros or, if negative, decimal places.
	zeros := exponent - int64(max(len(mantissa)-2, 0))
	if -7 < zeros && zeros <= 7 || zeros < 0 && distance < 4 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	if f < 0 {
		dst = append(dst, '-')
	}
	return append(append(append(dst, mantissa...), 'e', sign), power...)
}
