package directive

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes bounds a file together with all that it includes.
const MaxBytes = 16 << 20

var errTooLarge = fmt.Errorf("the configuration is larger than %d MiB", MaxBytes>>20)

// ReadFile returns a file's directives, with each include replaced by what it names.
func ReadFile(path string) ([]Line, error) {
	var e expander
	err := e.file(Place{Source: "config file"}, path)
	return e.lines, err
}

// ReadText returns the text of a config file of any syntax, within the size
// limit. A byte order mark is obeyed and removed.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	if len(text) > MaxBytes {
		return "", fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return string(text), nil
}

// Parse returns the directives in text, and leaves includes as they are.
// Lines end in LF, CRLF or CR. A # starts a comment only at the start of a line.
func Parse(source, text string) ([]Line, error) {
	var lines []Line
	place := Place{Source: source}
	for raw := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		place.Line++
		if strings.Contains(raw, "\x00") {
			return nil, place.Errorf("the line holds a NUL byte; save the file as UTF-8 text")
		}
		if raw = strings.TrimLeft(raw, blanks); raw == "" || raw[0] == '#' {
			continue
		}
		args, err := Split(raw)
		if err != nil {
			return nil, place.Errorf("%w", err)
		}
		lines = append(lines, Line{Place: place, Args: args})
	}
	return lines, nil
}
