package lua

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

// conversion is one % of a format.
type conversion struct {
	flags string
	// precision is -1 if none is given.
	width, precision int
	verb             byte
}

func (c conversion) has(flag byte) bool { return strings.IndexByte(c.flags, flag) >= 0 }

func (e *Engine) format(l *vm.LState) int {
	var out []byte
	for rest, n := stringArg(l, 1), 1; rest != ""; {
		literal, after, found := strings.Cut(rest, "%")
		if out, rest = e.append(out, literal), after; !found {
			break
		}
		if after, found = strings.CutPrefix(rest, "%"); found {
			out, rest = append(out, '%'), after
			continue
		}
		if n++; n > l.GetTop() {
			badArgument(l, n, "no value")
		}
		var c conversion
		c, rest = readConversion(l, rest)
		out = e.append(out, e.convert(l, c, n))
	}
	return e.returnBytes(l, out)
}

func readConversion(l *vm.LState, text string) (c conversion, rest string) {
	const flags = "-+ #0"
	rest = strings.TrimLeft(text, flags)
	if c.flags, c.precision = text[:len(text)-len(rest)], -1; len(c.flags) > len(flags) {
		raise(l, "invalid format (repeated flags)")
	}
	number := func() int {
		after := strings.TrimLeft(rest, "0123456789")
		if len(rest)-len(after) > 2 {
			raise(l, "invalid format (width or precision too long)")
		}
		n, _ := strconv.Atoi(rest[:len(rest)-len(after)])
		rest = after
		return n
	}
	if c.width = number(); strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		c.precision = number()
	}
	if rest == "" {
		raise(l, "invalid option '%' to 'format'")
	}
	c.verb = rest[0]
	return c, rest[1:]
}

func (e *Engine) convert(l *vm.LState, c conversion, n int) string {
	switch c.verb {
	case 'd', 'i':
		return fmt.Sprintf(c.inGo('d'), truncate(numberArg(l, n)))
	case 'u':
		return fmt.Sprintf(c.inGo('d'), unsigned(numberArg(l, n)))
	case 'o', 'x', 'X':
		return fmt.Sprintf(c.inGo(c.verb), unsigned(numberArg(l, n)))
	case 'e', 'E', 'f', 'g', 'G':
		return c.float(numberArg(l, n))
	case 'c':
		return c.pad(string([]byte{byte(intArg(l, n))}))
	case 'q':
		return e.quote(stringArg(l, n))
	case 's':
		text := stringArg(l, n)
		if c.precision >= 0 {
			text = text[:min(len(text), c.precision)]
		}
		return c.pad(text)
	default:
		raise(l, "invalid option '%"+string([]byte{c.verb})+"' to 'format'")
		return ""
	}
}

func unsigned(f float64) uint64 {
	if f >= math.MaxInt64 && f < math.MaxUint64 {
		return uint64(f)
	}
	return uint64(truncate(f))
}

// inGo spells the conversion for package fmt.
func (c conversion) inGo(verb byte) string {
	text := "%" + c.flags
	if c.width > 0 {
		text += strconv.Itoa(c.width)
	}
	if c.precision >= 0 {
		text += "." + strconv.Itoa(c.precision)
	}
	return text + string(rune(verb))
}

func (c conversion) float(f float64) string {
	if !math.IsInf(f, 0) && !math.IsNaN(f) {
		if c.precision < 0 {
			c.precision = 6
		}
		return fmt.Sprintf(c.inGo(c.verb), f)
	}
	text := describe(vm.LNumber(f))
	if c.has('+') && text[0] != '-' {
		text = "+" + text
	}
	if inClass('u', c.verb) {
		text = strings.ToUpper(text)
	}
	return c.pad(text)
}

// pad counts bytes, where package fmt would count characters.
func (c conversion) pad(text string) string {
	padding := strings.Repeat(" ", max(c.width-len(text), 0))
	if c.has('-') {
		return text + padding
	}
	return padding + text
}

func (e *Engine) quote(text string) string {
	out := append(e.grow(nil, len(text)+2), '"')
	for i := range len(text) {
		switch b := text[i]; b {
		case '"', '\\', '\n':
			out = append(e.grow(out, 2), '\\', b)
		case '\r':
			out = e.append(out, `\r`)
		case 0:
			out = e.append(out, `\000`)
		default:
			out = append(e.grow(out, 1), b)
		}
	}
	return string(append(out, '"'))
}
