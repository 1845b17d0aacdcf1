package lua

import (
	"errors"
	"strings"
)

const (
	maxCaptures = 32
	// maxPattern bounds the items of a pattern, and so the matcher's recursion.
	maxPattern = 1 << 16
)

type itemKind uint8

const (
	// oneOf is a byte from a set, perhaps repeated.
	oneOf itemKind = iota
	openCapture
	closeCapture
	positionCapture
	sameAsCapture
	balanced
	frontier
	endOfText
)

// item is one step of a pattern.
type item struct {
	kind itemKind
	// repeat is one of "*+-?", or 0.
	repeat      byte
	capture     uint8
	open, close byte
	set         byteSet
}

// pattern is a Lua pattern, parsed.
type pattern struct {
	items    []item
	anchored bool
	captures int
}

type byteSet [4]uint64

func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

func (s *byteSet) addRange(first, last byte) {
	for b := int(first); b <= int(last); b++ {
		s[b/64] |= 1 << (b % 64)
	}
}

func (s *byteSet) addAll(other byteSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *byteSet) invert() {
	for i := range s {
		s[i] = ^s[i]
	}
}

// classes has the bytes of %a to %z, and an empty set for a letter that names no class.
var classes = func() (sets ['z' - 'a' + 1]byteSet) {
	for letter, ranges := range map[byte]string{
		'a': "azAZ", 'c': "\x00\x1f\x7f\x7f", 'd': "09", 'l': "az", 'p': "!/:@[`{~",
		's': "\t\r  ", 'u': "AZ", 'w': "azAZ09", 'x': "09afAF", 'z': "\x00\x00",
	} {
		for i := 0; i < len(ranges); i += 2 {
			sets[letter-'a'].addRange(ranges[i], ranges[i+1])
		}
	}
	return sets
}()

func inClass(letter, b byte) bool { return classes[letter-'a'].has(b) }

// escaped returns what a byte means after a %.
func escaped(b byte) (set byteSet) {
	if inClass('a', b) {
		set = classes[b|('a'-'A')-'a']
	}
	switch {
	case set == byteSet{}:
		set.addRange(b, b)
	case inClass('u', b):
		set.invert()
	}
	return set
}

// patternParser consumes the text of a pattern.
type patternParser struct {
	pattern
	rest string
	// unclosed are the captures that are open, and closed has a bit for each that may be referred to.
	unclosed []uint8
	closed   uint32
}

func parsePattern(text string, mayAnchor bool) (*pattern, error) {
	p := &patternParser{rest: text}
	if mayAnchor {
		p.rest, p.anchored = strings.CutPrefix(text, "^")
	}
	p.items = make([]item, 0, min(len(text), 16))
	for p.rest != "" {
		next, err := p.item()
		switch {
		case err != nil:
			return nil, err
		case len(p.items) == maxPattern:
			return nil, errors.New("pattern too complex")
		}
		p.items = append(p.items, next)
	}
	if len(p.unclosed) > 0 {
		return nil, errors.New("unfinished capture")
	}
	return &p.pattern, nil
}

func (p *patternParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *patternParser) byte() byte {
	b := p.rest[0]
	p.rest = p.rest[1:]
	return b
}

func (p *patternParser) item() (next item, err error) {
	switch {
	case p.take("("):
		return p.startCapture()
	case p.take(")"):
		last := len(p.unclosed) - 1
		if last < 0 {
			return next, errors.New("invalid pattern capture")
		}
		next, p.unclosed = item{kind: closeCapture, capture: p.unclosed[last]}, p.unclosed[:last]
		p.closed |= 1 << next.capture
		return next, nil
	case p.rest == "$":
		p.rest = ""
		return item{kind: endOfText}, nil
	case p.take("%b"):
		if len(p.rest) < 2 {
			return next, errors.New("unbalanced pattern")
		}
		return item{kind: balanced, open: p.byte(), close: p.byte()}, nil
	case p.take("%f"):
		if !p.take("[") {
			return next, errors.New("missing '[' after '%f' in pattern")
		}
		next.kind = frontier
		next.set, err = p.bracket()
		return next, err
	case len(p.rest) > 1 && p.rest[0] == '%' && inClass('d', p.rest[1]):
		p.byte()
		if next = (item{kind: sameAsCapture, capture: p.byte() - '1'}); p.closed&(1<<next.capture) == 0 {
			return next, errors.New("invalid capture index")
		}
		return next, nil
	}
	if next.set, err = p.single(); p.rest != "" && strings.IndexByte("*+-?", p.rest[0]) >= 0 {
		next.repeat = p.byte()
	}
	return next, err
}

func (p *patternParser) startCapture() (item, error) {
	next := item{kind: openCapture, capture: uint8(p.captures)}
	if p.captures++; p.captures > maxCaptures {
		return next, errors.New("too many captures")
	}
	if p.take(")") {
		next.kind = positionCapture
	} else {
		p.unclosed = append(p.unclosed, next.capture)
	}
	return next, nil
}

func (p *patternParser) single() (set byteSet, _ error) {
	switch b := p.byte(); {
	case b == '.':
		set.invert()
	case b == '[':
		return p.bracket()
	case b != '%':
		set.addRange(b, b)
	case p.rest == "":
		return set, errors.New("malformed pattern (ends with '%')")
	default:
		set = escaped(p.byte())
	}
	return set, nil
}

// bracket reads a set after its [. A ] that comes first is a member.
func (p *patternParser) bracket() (set byteSet, _ error) {
	inverted := p.take("^")
	for first := true; first || !p.take("]"); first = false {
		if len(p.rest) < 2 {
			return set, errors.New("malformed pattern (missing ']')")
		}
		switch b := p.byte(); {
		case b == '%':
			set.addAll(escaped(p.byte()))
		case len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != ']':
			p.byte()
			set.addRange(b, p.byte())
		default:
			set.addRange(b, b)
		}
	}
	if inverted {
		set.invert()
	}
	return set, nil
}
