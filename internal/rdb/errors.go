package rdb

import "fmt"

type constantError string

func (e constantError) Error() string { return string(e) }

// Causes that callers tell apart. Input that ends early wraps io.ErrUnexpectedEOF.
const (
	// ErrUnsupported marks input that may be sound, but that Picket cannot hold.
	ErrUnsupported constantError = "not supported"
	// ErrChecksum marks input whose checksum does not match.
	ErrChecksum constantError = "wrong checksum"
	// ErrFooter marks a payload that is too short, too new or has a wrong checksum.
	ErrFooter constantError = "wrong payload version or checksum"
)

const maxQuoted = 128

// Error says where and why input was refused.
type Error struct {
	// Offset counts bytes from the start of the input. It is where reading
	// stopped, or where the record starts if the whole record is at fault.
	Offset int64
	// Key is the start of the key that was being read, or nil.
	Key   []byte
	Cause error
}

func (e *Error) Error() string {
	if e.Key == nil {
		return fmt.Sprintf("RDB offset %d: %v", e.Offset, e.Cause)
	}
	return fmt.Sprintf("RDB offset %d, key %q: %v", e.Offset, e.Key, e.Cause)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), ErrUnsupported)
}

func errorAt(offset int64, key []byte, cause error) error {
	if key != nil {
		key = append([]byte{}, key[:min(len(key), maxQuoted)]...)
	}
	return &Error{Offset: offset, Key: key, Cause: cause}
}
