package lua

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	vm "github.com/yuin/gopher-lua"
)

// jsonToken is what an error calls the token that it found. For a malformed one that is its fault.
type jsonToken string

const (
	objectStart jsonToken = "T_OBJ_BEGIN"
	objectEnd   jsonToken = "T_OBJ_END"
	arrayStart  jsonToken = "T_ARR_BEGIN"
	arrayEnd    jsonToken = "T_ARR_END"
	colon       jsonToken = "T_COLON"
	comma       jsonToken = "T_COMMA"
	stringToken jsonToken = "T_STRING"
	numberToken jsonToken = "T_NUMBER"
	boolToken   jsonToken = "T_BOOLEAN"
	nullToken   jsonToken = "T_NULL"
	inputEnd    jsonToken = "T_END"

	badToken   jsonToken = "invalid token"
	badNumber  jsonToken = "invalid number"
	badEscape  jsonToken = "invalid escape code"
	badUnicode jsonToken = "invalid unicode escape code"
	unended    jsonToken = "unexpected end of string"
)

type jsonDecoder struct {
	*Engine
	*jsonOptions
	l     *vm.LState
	input string
	// The current token runs from start to next. scalar is its value, if it has one.
	token       jsonToken
	start, next int
	scalar      vm.LValue
}

func (e *Engine) decodeJSON(l *vm.LState, options *jsonOptions) int {
	if l.GetTop() != 1 {
		badArgument(l, 1, "expected 1 argument")
	}
	d := jsonDecoder{Engine: e, jsonOptions: options, l: l, input: stringArg(l, 1)}
	if len(d.input) > 1 && (d.input[0] == 0 || d.input[1] == 0) {
		raise(l, "JSON parser does not support UTF-16 or UTF-32")
	}
	d.advance()
	value := d.value(0)
	d.expect(inputEnd, "the end")
	return results(l, value)
}

func (d *jsonDecoder) unexpected(wanted string) {
	raise(d.l, fmt.Sprintf("Expected %s but found %s at character %d", wanted, d.token, d.start+1))
}

func (d *jsonDecoder) expect(token jsonToken, wanted string) {
	if d.token != token {
		d.unexpected(wanted)
	}
	d.advance()
}

// value consumes the value that starts with the current token.
func (d *jsonDecoder) value(depth int) vm.LValue {
	value, opener := d.scalar, d.token
	if value == nil && opener != objectStart && opener != arrayStart {
		d.unexpected("value")
	}
	if depth++; value == nil && depth > min(d.decodeDepth, maxDataDepth) {
		raise(d.l, fmt.Sprintf("Found too many nested data structures (%d) at character %d", depth, d.next))
	}
	switch d.advance(); {
	case value != nil:
		return value
	case opener == arrayStart:
		return d.array(depth)
	default:
		return d.object(depth)
	}
}

func (d *jsonDecoder) array(depth int) vm.LValue {
	list := d.newList(4)
	for count := 0; d.token != arrayEnd; count++ {
		if count > 0 {
			d.expect(comma, "comma or array end")
		}
		list.RawSetInt(count+1, d.value(depth))
	}
	d.advance()
	return list
}

func (d *jsonDecoder) object(depth int) vm.LValue {
	table := d.root.CreateTable(0, 1)
	for first := true; d.token != objectEnd; first = false {
		if !first {
			d.expect(comma, "comma or object end")
		}
		key := d.scalar
		d.expect(stringToken, "object key string")
		d.expect(colon, "colon")
		table.RawSet(key, d.value(depth))
	}
	d.advance()
	return table
}

func (d *jsonDecoder) advance() {
	rest := strings.TrimLeft(d.input[d.next:], " \t\r\n")
	d.scan(d.next - d.start)
	d.start, d.scalar = len(d.input)-len(rest), nil
	if d.next = d.start; rest == "" || rest[0] == 0 {
		d.token = inputEnd
		return
	}
	switch place := strings.IndexByte("{}[]:,", rest[0]); {
	case place >= 0:
		d.token, d.next = [...]jsonToken{objectStart, objectEnd, arrayStart, arrayEnd, colon, comma}[place], d.next+1
	case rest[0] == '"':
		d.token = d.readString()
	case strings.HasPrefix(rest, "true"):
		d.token, d.scalar, d.next = boolToken, vm.LTrue, d.next+len("true")
	case strings.HasPrefix(rest, "false"):
		d.token, d.scalar, d.next = boolToken, vm.LFalse, d.next+len("false")
	case strings.HasPrefix(rest, "null"):
		d.token, d.scalar, d.next = nullToken, d.null, d.next+len("null")
	default:
		d.token = d.readNumber(rest)
	}
}

// readNumber takes the longest start of rest that C would read as a number.
func (d *jsonDecoder) readNumber(rest string) jsonToken {
	digits := strings.TrimPrefix(rest, "-")
	startsRight := rest[0] == '-' || inClass('d', rest[0])
	standard := digits != "" && inClass('d', digits[0]) &&
		(digits[0] != '0' || len(digits) == 1 || !inClass('d', digits[1]) && digits[1]|('a'-'A') != 'x')
	size := 0
	for size < len(rest) && (inClass('w', rest[size]) || strings.IndexByte("+-.", rest[size]) >= 0) {
		size++
	}
	// Whatever follows a number without a space is an error, so a long tail need not be tried byte by byte.
	const maxTail = 64
	for end := size; end > max(size-maxTail, 0) && (standard || d.decodeInvalid == on) && rest[0] != '.'; end-- {
		if f, valid := parseNumber(rest[:end]); valid {
			d.scalar, d.next = vm.LNumber(f), d.next+end
			return numberToken
		}
	}
	if startsRight || rest[0] == '+' && d.decodeInvalid == on {
		return badNumber
	}
	return badToken
}

func (d *jsonDecoder) readString() jsonToken {
	var unescaped []byte
	for d.next++; ; {
		rest := d.input[d.next:]
		size := strings.IndexAny(rest, "\"\\\x00")
		switch {
		case size < 0:
			d.start = len(d.input)
			return unended
		case rest[size] == 0:
			d.start = d.next + size
			return unended
		case rest[size] == '"':
			if d.scalar, d.next = vm.LString(rest[:size]), d.next+size+1; unescaped != nil {
				d.scalar = vm.LString(d.append(unescaped, rest[:size]))
			}
			return stringToken
		}
		unescaped, d.next = d.append(unescaped, rest[:size]), d.next+size
		char, size, fault := readEscape(rest[size:])
		if fault != "" {
			d.start = d.next
			return fault
		}
		unescaped, d.next = utf8.AppendRune(unescaped, char), d.next+size
	}
}

func readEscape(text string) (char rune, size int, fault jsonToken) {
	const unitSize = len(`\u0000`)
	unit := func(text string) (rune, bool) {
		if len(text) < unitSize || !strings.HasPrefix(text, `\u`) {
			return 0, false
		}
		n, err := strconv.ParseUint(text[2:unitSize], 16, 16)
		return rune(n), err == nil
	}
	if !strings.HasPrefix(text, `\u`) {
		if place := strings.Index(escapeLetters, text[1:min(2, len(text))]); place >= 0 && len(text) > 1 {
			return rune(plainEscapes[place]), 2, ""
		}
		return 0, 0, badEscape
	}
	first, valid := unit(text)
	if valid && !utf16.IsSurrogate(first) {
		return first, unitSize, ""
	}
	second, _ := unit(text[min(unitSize, len(text)):])
	if char = utf16.DecodeRune(first, second); !valid || char == utf8.RuneError {
		return 0, 0, badUnicode
	}
	return char, 2 * unitSize, ""
}
