package directive

import (
	"fmt"
	"strconv"
	"strings"
)

// Place says where a directive came from.
type Place struct {
	// Source is a file's path, or words such as "flag --port".
	Source string
	// Line counts from 1. It is 0 outside a file.
	Line int
}

// String returns file:line, or the source alone.
func (p Place) String() string {
	if p.Line == 0 {
		return p.Source
	}
	return p.Source + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an error that starts with the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// Line is one directive. Args[0] is its name, as it was typed.
type Line struct {
	Place Place
	Args  []string
}

// Slip names a habit from another syntax that would explain why values were refused, or is empty. It repeats none of them.
func Slip(values []string) string {
	for _, value := range values {
		switch {
		case strings.HasPrefix(value, "#"):
			return "a comment needs a line of its own"
		case strings.IndexAny(value, "“”„‘’") == 0:
			return "curly quotes do not quote: use straight ones"
		case value == "=":
			return "there is no = between a name and its value"
		}
	}
	return ""
}
