package command

import (
	"bytes"
	"math"
	"strconv"

	"github.com/picket-ha/picket/internal/glob"
)

const (
	errInvalidCursor Error = "ERR invalid cursor"

	defaultScanCount = 10
)

// scanOptions are the arguments that SCAN, HSCAN, SSCAN and ZSCAN share.
type scanOptions struct {
	cursor uint64
	// count is at least 1. The client chose it, so never allocate by it.
	count int

	pattern, typeName   []byte
	hasPattern, hasType bool
}

// parseScan reads a cursor and the options after it. The commands on a
// collection refuse a bad cursor before they look for the key, and a bad option
// only if they find it: they call this twice, first without options.
func parseScan(cursor []byte, options [][]byte, allowType bool) (scanOptions, error) {
	position, err := strconv.ParseUint(string(bytes.TrimPrefix(cursor, []byte("+"))), 10, 64)
	if err != nil {
		return scanOptions{}, errInvalidCursor
	}
	o := scanOptions{cursor: position, count: defaultScanCount}
	for ; len(options) >= 2; options = options[2:] {
		switch name, value := options[0], options[1]; {
		case Is(name, "count"):
			count, err := Int(value)
			if err != nil {
				return o, err
			}
			if count < 1 {
				return o, ErrSyntax
			}
			o.count = int(min(count, math.MaxInt32))
		case Is(name, "match"):
			o.setPattern(value)
		case allowType && Is(name, "type"):
			o.typeName, o.hasType = value, true
		default:
			return o, ErrSyntax
		}
	}
	if len(options) > 0 {
		return o, ErrSyntax
	}
	return o, nil
}

func (o *scanOptions) setPattern(pattern []byte) {
	o.pattern, o.hasPattern = pattern, string(pattern) != "*"
}

// matches reports whether a key, field or member passes MATCH.
func (o scanOptions) matches(name []byte) bool { return !o.hasPattern || glob.Match(o.pattern, name) }

// replyScan writes the next cursor and one page of items.
func replyScan(c *Call, next uint64, items [][]byte) {
	var digits [20]byte
	c.Reply.Array(2)
	c.Reply.Bulk(strconv.AppendUint(digits[:0], next, 10))
	c.Reply.Array(len(items))
	for _, item := range items {
		c.Reply.Bulk(item)
	}
}
