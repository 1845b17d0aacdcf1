package resp

import (
	"bytes"
	"math"

	"github.com/picket-ha/picket/internal/directive"
)

// ProtocolError is input that cannot be parsed, or is past a limit.
type ProtocolError string

// Error returns the text of the reply, without its "ERR " prefix.
func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

const (
	errArgCount       ProtocolError = "invalid multibulk length"
	errArgCountLine   ProtocolError = "too big mbulk count string"
	errArgCountLogin  ProtocolError = "unauthenticated multibulk length"
	errBulkLength     ProtocolError = "invalid bulk length"
	errBulkLengthLine ProtocolError = "too big bulk count string"
	errBulkLogin      ProtocolError = "unauthenticated bulk length"
	errBulkEnd        ProtocolError = "invalid CRLF in request"
	errInlineLength   ProtocolError = "too big inline request"
	errInlineQuotes   ProtocolError = "unbalanced quotes in request"
	errCommandLength  ProtocolError = "too big request"
)

// Limits bound one command. Sizes are in bytes.
type Limits struct {
	// MaxArgs counts the command's name too.
	MaxArgs int
	// MaxBulk bounds one argument of a multibulk command.
	MaxBulk int
	// MaxInline bounds an inline command, and each line that holds a length.
	MaxInline int
	// MaxCommand bounds a whole multibulk command.
	MaxCommand int
	// BeforeLogin adds Redis's limits for a client that has yet to log in:
	// 10 arguments of 16 KiB in a multibulk command.
	BeforeLogin bool
}

// DefaultLimits returns Redis's own limits.
func DefaultLimits() Limits {
	return Limits{MaxArgs: math.MaxInt32, MaxBulk: 512 << 20, MaxInline: 64 << 10, MaxCommand: 1 << 30}
}

const (
	maxArgsBeforeLogin = 10
	maxBulkBeforeLogin = 16 << 10
	// maxKeptSpans bounds the bookkeeping that a large command leaves behind.
	maxKeptSpans = 4096
)

// span places an argument by offsets, which survive a move of the buffer.
type span struct{ start, end int }

// Parser reads one command after another from a buffer that its caller owns.
type Parser struct {
	// Limits must be set. They may change between commands.
	Limits Limits

	parsed   int // Bytes of the command that are dealt with.
	searched int // Bytes after those that are known to hold no line end.
	argCount int // Zero until a multibulk header has been read.
	bulkEnd  int // Zero unless an argument's length has been read.
	spans    []span
}

// Parse reads the command at the start of input, appends its arguments to
// args, and returns them with the number of bytes that the command took.
//
// A size of 0 means that more input is needed. Call again with the same bytes,
// which may have moved, and more after them; parsing resumes where it stopped.
// A blank line or an empty multibulk has a size and no arguments.
func (p *Parser) Parse(args [][]byte, input []byte) (_ [][]byte, size int, err error) {
	switch {
	case len(input) == 0:
		return args, 0, nil
	case input[0] == '*':
		if p.parsed == 0 && p.searched == 0 {
			if args, size = p.whole(args, input); size > 0 {
				return args, size, nil
			}
		}
		args, size, err = p.multibulk(args, input)
	default:
		args, size, err = p.inline(args, input)
	}
	if size > 0 || err != nil {
		p.parsed, p.searched, p.argCount, p.bulkEnd, p.spans = 0, 0, 0, 0, p.spans[:0]
		if cap(p.spans) > maxKeptSpans {
			p.spans = nil
		}
	}
	return args, size, err
}

func (p *Parser) multibulk(args [][]byte, input []byte) ([][]byte, int, error) {
	if p.argCount == 0 {
		count, found, err := p.length(input, errArgCount, errArgCountLine)
		switch {
		case !found:
			return args, 0, err
		case count <= 0:
			return args, p.parsed, nil
		case count > int64(p.Limits.MaxArgs):
			return args, 0, errArgCount
		case count > maxArgsBeforeLogin && p.Limits.BeforeLogin:
			return args, 0, errArgCountLogin
		}
		p.argCount = int(count)
	}
	for len(p.spans) < p.argCount {
		if p.bulkEnd == 0 {
			if err := p.bulkHeader(input); p.bulkEnd == 0 {
				return args, 0, err
			}
		}
		if len(input)-2 < p.bulkEnd {
			return args, 0, nil
		}
		if input[p.bulkEnd] != '\r' || input[p.bulkEnd+1] != '\n' {
			return args, 0, errBulkEnd
		}
		p.spans = append(p.spans, span{p.parsed, p.bulkEnd})
		p.parsed, p.bulkEnd = p.bulkEnd+2, 0
	}
	for _, arg := range p.spans {
		args = append(args, input[arg.start:arg.end:arg.end])
	}
	return args, p.parsed, nil
}

// bulkHeader sets bulkEnd if the next argument's length has arrived and is acceptable.
func (p *Parser) bulkHeader(input []byte) error {
	if p.parsed == len(input) {
		return nil
	}
	if input[p.parsed] != '$' {
		return ProtocolError("expected '$', got '" + string(input[p.parsed:p.parsed+1]) + "'")
	}
	size, found, err := p.length(input, errBulkLength, errBulkLengthLine)
	switch {
	case !found:
		return err
	case size < 0 || size > int64(p.Limits.MaxBulk):
		return errBulkLength
	case size > maxBulkBeforeLogin && p.Limits.BeforeLogin:
		return errBulkLogin
	case size > int64(p.Limits.MaxCommand-p.parsed-2):
		return errCommandLength
	}
	p.bulkEnd = p.parsed + int(size)
	return nil
}

// length reads a line that holds a type byte and a number.
func (p *Parser) length(input []byte, invalid, tooLong ProtocolError) (n int64, found bool, err error) {
	line := input[p.parsed:]
	end := p.searched
	for end < len(line) && line[end] != '\n' { // Too short for IndexByte to pay.
		end++
	}
	if end > p.Limits.MaxInline {
		return 0, false, tooLong
	}
	if end == len(line) {
		p.searched = end
		return 0, false, nil
	}
	if line[end-1] != '\r' {
		return 0, false, invalid
	}
	if n, found = ParseInt(line[1 : end-1]); !found {
		return 0, false, invalid
	}
	p.parsed, p.searched = p.parsed+end+1, 0
	return n, true, nil
}

func (p *Parser) inline(args [][]byte, input []byte) ([][]byte, int, error) {
	rest, _, found := bytes.Cut(input[p.searched:], []byte{'\n'})
	p.searched += len(rest)
	if p.searched > p.Limits.MaxInline {
		return args, 0, errInlineLength
	}
	if !found {
		return args, 0, nil
	}
	all, err := appendWords(args, bytes.TrimSuffix(input[:p.searched], []byte{'\r'}))
	if err != nil {
		return args, 0, err
	}
	if len(all)-len(args) > p.Limits.MaxArgs {
		return args, 0, errInlineLength
	}
	return all, p.searched + 1, nil
}

func appendWords(args [][]byte, line []byte) ([][]byte, error) {
	if !bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' || r == '"' || r == '\'' }) {
		for len(line) > 0 {
			var word []byte
			if word, line, _ = bytes.Cut(line, []byte{' '}); len(word) > 0 {
				args = append(args, word[:len(word):len(word)])
			}
		}
		return args, nil
	}
	words, err := directive.Split(string(line))
	if err != nil {
		return nil, errInlineQuotes
	}
	for _, word := range words {
		args = append(args, []byte(word))
	}
	return args, nil
}
