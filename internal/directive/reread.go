package directive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	// restPeriod is how long a file must have been left alone, and maxRests bounds the wait for that.
	restPeriod = 100 * time.Millisecond
	maxRests   = 20
)

// ErrNoFile says that a configuration came from flags alone or from a pipe, which would now read as empty.
var ErrNoFile = errors.New("there is no config file that can be read again")

// Outline is enough about a config file to suspect that a later version has been cut short.
type Outline struct {
	// path is empty unless the file is a regular one.
	path     string
	size     int
	endsLine bool
}

// OutlineOf describes a file that has just been loaded. The path may be empty.
func OutlineOf(path string) Outline {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Outline{}
	}
	text, _ := ReadText(path) // Whoever loads the file reports an error.
	return Outline{path: path, size: len(text), endsLine: strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")}
}

// AwaitRest returns once nobody seems to be writing to the file.
func (o Outline) AwaitRest(ctx context.Context) error {
	var last time.Time
	for range maxRests {
		info, err := os.Stat(o.path)
		if err != nil || time.Since(info.ModTime()) > restPeriod || info.ModTime().Equal(last) {
			return nil //nolint:nilerr // Next reports a file that is missing.
		}
		last = info.ModTime()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(restPeriod):
		}
	}
	return fmt.Errorf("%s is still being written", o.path)
}

// Next describes the file as it is now, unless it looks half saved. Such a file
// often parses, and one that ends in the first digit of 5000 would start a failover.
func (o Outline) Next() (Outline, error) {
	if o.path == "" {
		return o, ErrNoFile
	}
	switch now := OutlineOf(o.path); {
	case now.path == "":
		return o, fmt.Errorf("%s is missing, or is not a regular file", o.path)
	case now.size == 0 && o.size > 0:
		return o, fmt.Errorf("%s is empty or cannot be read", o.path)
	case now.size < o.size && o.endsLine && !now.endsLine:
		return o, fmt.Errorf("%s looks half saved: it has shrunk, and its last line has no line break", o.path)
	default:
		return now, nil
	}
}
