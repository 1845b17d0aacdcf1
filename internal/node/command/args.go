package command

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/picket-ha/picket/internal/resp"
)

// Error is an error reply. Its text starts with Redis's code for it.
type Error string

func (e Error) Error() string { return string(e) }

// The errors that many commands share.
const (
	ErrSyntax     Error = "ERR syntax error"
	ErrWrongType  Error = "WRONGTYPE Operation against a key holding the wrong kind of value"
	ErrNotInteger Error = "ERR value is not an integer or out of range"
	ErrNotFloat   Error = "ERR value is not a valid float"
	ErrNoSuchKey  Error = "ERR no such key"
	ErrDBIndex    Error = "ERR DB index is out of range"
)

// ArityError is the reply to a wrong number of arguments.
func ArityError(name string) Error {
	return Error("ERR wrong number of arguments for '" + name + "' command")
}

// Is reports whether an argument is the given lower-case word, in any letter case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if toLower(b) != word[i] {
			return false
		}
	}
	return true
}

func toLower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// Int reads an integer argument.
func Int(arg []byte) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, ErrNotInteger
	}
	return n, nil
}

// Float reads a number, which may be infinite. NaN, overflow and underflow to zero are refused.
func Float(arg []byte) (float64, error) {
	text := string(arg)
	if bytes.ContainsAny(arg, "xX") && !bytes.ContainsAny(arg, "pP") {
		text += "p0" // C needs no exponent on a hexadecimal number.
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) || bytes.IndexByte(arg, '_') >= 0 {
		return 0, ErrNotFloat
	}
	if exponent := bytes.IndexAny(arg, "eEpP"); exponent >= 0 {
		arg = arg[:exponent]
	}
	if f == 0 && bytes.ContainsAny(arg, "123456789") {
		return 0, ErrNotFloat
	}
	return f, nil
}

// Digits returns an integer as an argument for Replicate.
func Digits(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// blockDeadline reads a timeout in seconds, and returns it as a Block's Deadline.
func (c *Call) blockDeadline(arg []byte) (int64, error) {
	seconds, err := Float(arg)
	millis := math.Ceil(seconds * 1000)
	switch {
	case errors.Is(err, ErrNotFloat):
		return 0, Error("ERR timeout is not a float or out of range")
	case millis < 0:
		return 0, Error("ERR timeout is negative")
	case millis >= float64(math.MaxInt64-c.Now):
		return 0, Error("ERR timeout is out of range")
	case millis == 0:
		return 0, nil
	default:
		return c.Now + int64(millis), nil
	}
}
