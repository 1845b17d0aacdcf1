package command

import (
	"bytes"
	"math/big"
	"strconv"
	"strings"
)

// Redis adds floats as x86's 80-bit long double, and clients see the digits.
const (
	longDoubleBits = 64
	// A number lies below 2 to the greatest exponent. Up to 2 to the least, it rounds to zero.
	longDoubleMaxExponent = 16384
	longDoubleMinExponent = -16446
	longDoubleDecimals    = 17
	longDoubleMaxText     = 5*1024 - 1
	// No digits within longDoubleMaxText can bring a larger written exponent back in range.
	longDoubleMaxScale = 40_000

	errNotFinite Error = "ERR increment would produce NaN or Infinity"
)

// addLongDouble adds two numbers and prints the sum as Redis does. Pass "0" for
// a missing value. It fails with ErrNotFloat or errNotFinite.
func addLongDouble(current, increment []byte) (sum []byte, err error) {
	a, err := parseLongDouble(current)
	if err != nil {
		return nil, err
	}
	b, err := parseLongDouble(increment)
	if err != nil {
		return nil, err
	}
	if a.IsInf() || b.IsInf() || a.Add(a, b).MantExp(nil) > longDoubleMaxExponent {
		return nil, errNotFinite
	}
	sum = bytes.TrimRight(a.Append(nil, 'f', longDoubleDecimals), "0")
	sum = bytes.TrimSuffix(sum, []byte("."))
	if string(sum) == "-0" {
		return sum[1:], nil
	}
	return sum, nil
}

// parseLongDouble reads a decimal or hexadecimal number in C's notation, or an
// infinity. NaN, overflow and underflow to zero give ErrNotFloat.
func parseLongDouble(arg []byte) (*big.Float, error) {
	if len(arg) > longDoubleMaxText {
		return nil, ErrNotFloat
	}
	unsigned, negative := bytes.CutPrefix(arg, []byte("-"))
	if !negative {
		unsigned = bytes.TrimPrefix(arg, []byte("+"))
	}
	if Is(unsigned, "inf") || Is(unsigned, "infinity") {
		return new(big.Float).SetInf(negative), nil
	}
	number, ok := longDoubleMagnitude(strings.ToLower(string(unsigned)))
	if !ok {
		return nil, ErrNotFloat
	}
	vanishing := new(big.Float).SetMantExp(big.NewFloat(1), longDoubleMinExponent)
	if number.MantExp(nil) > longDoubleMaxExponent || number.Sign() > 0 && number.Cmp(vanishing) <= 0 {
		return nil, ErrNotFloat
	}
	if negative {
		number.Neg(number)
	}
	return number, nil
}

// longDoubleMagnitude rounds exactly once, which big.Float's own parser does not promise.
func longDoubleMagnitude(text string) (_ *big.Float, ok bool) {
	base, marker := 10, "e"
	text, isHex := strings.CutPrefix(text, "0x")
	if isHex {
		base, marker = 16, "p"
	}
	mantissa, exponent, hasExponent := strings.Cut(text, marker)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, ok := new(big.Int).SetString(whole+fraction, base)
	if !ok || strings.ContainsAny(mantissa, "+-") || hasExponent && !isSignedDigits(exponent) {
		return nil, false
	}
	number := new(big.Float).SetPrec(longDoubleBits)
	if digits.Sign() == 0 {
		return number, true
	}
	scale, _ := strconv.Atoi(exponent) // It is 0 if absent, and saturates.
	if scale > longDoubleMaxScale || scale < -longDoubleMaxScale {
		return nil, false
	}
	if isHex {
		return number.SetMantExp(number.SetInt(digits), scale-4*len(fraction)), true
	}
	scale -= len(fraction)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale >= 0 {
		return number.SetInt(digits.Mul(digits, power)), true
	}
	return number.Quo(new(big.Float).SetInt(digits), new(big.Float).SetInt(power)), true
}

func isSignedDigits(text string) bool {
	digits := strings.TrimLeft(text, "+-")
	return digits != "" && len(text)-len(digits) <= 1 && strings.Trim(digits, "0123456789") == ""
}
