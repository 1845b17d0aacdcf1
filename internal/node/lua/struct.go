package lua

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

const maxIntegerWidth = 32

// structField is one value, or byte of padding, of a struct format.
type structField struct {
	code      byte
	size      int
	alignment int
	bigEndian bool
}

// padding returns the bytes that come before the field at an offset.
func (f structField) padding(offset int) int {
	if f.code == 'c' || f.size == 0 {
		return 0
	}
	unit := min(f.size, f.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

func (e *Engine) structLibrary() *vm.LTable {
	return e.library(builtins{"pack": e.packStruct, "unpack": e.unpackStruct, "size": e.structSize})
}

// structFields yields the fields of the format that is the first argument. Sizes are those of a 64-bit machine.
func (e *Engine) structFields(l *vm.LState) func(func(structField) bool) {
	format, f := stringArg(l, 1), structField{alignment: 1}
	number := func(fallback int) int {
		digits := format[:len(format)-len(strings.TrimLeft(format, "0123456789"))]
		if format = format[len(digits):]; digits == "" {
			return fallback
		}
		n, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			raise(l, "integral size overflow")
		}
		return int(n)
	}
	return func(yield func(structField) bool) {
		for format != "" {
			e.spend(1)
			switch f.code, format = format[0], format[1:]; f.code {
			case ' ':
				continue
			case '<', '>':
				f.bigEndian = f.code == '>'
				continue
			case '!':
				if f.alignment = number(8); bits.OnesCount(uint(f.alignment)) != 1 {
					raise(l, fmt.Sprintf("alignment %d is not a power of 2", f.alignment))
				}
				continue
			case 'c':
				f.size = number(1)
			case 'i', 'I':
				if f.size = number(4); f.size > maxIntegerWidth {
					raise(l, fmt.Sprintf("integral size %d is larger than limit of %d", f.size, maxIntegerWidth))
				}
			default:
				place := strings.IndexByte("sxbBhHfdlLT", f.code)
				if place < 0 {
					badArgument(l, 1, fmt.Sprintf("invalid format option '%c'", f.code))
				}
				f.size = [...]int{0, 1, 1, 1, 2, 2, 4, 8, 8, 8, 8}[place]
			}
			if !yield(f) {
				return
			}
		}
	}
}

func (e *Engine) structSize(l *vm.LState) int {
	size := 0
	for f := range e.structFields(l) {
		if f.code == 's' {
			badArgument(l, 1, "option 's' has no fixed size")
		} else if f.code == 'c' && f.size == 0 {
			badArgument(l, 1, "option 'c0' has no fixed size")
		}
		size += f.padding(size) + f.size
	}
	return results(l, vm.LNumber(size))
}

func (e *Engine) packStruct(l *vm.LState) int {
	var out []byte
	n := 1
	for f := range e.structFields(l) {
		if out = append(out, make([]byte, f.padding(len(out)))...); f.code != 'x' {
			n++
		}
		switch f.code {
		case 'x':
			out = append(out, 0)
		case 's':
			out = append(e.append(out, stringArg(l, n)), 0)
		case 'c':
			text := stringArg(l, n)
			if len(text) < f.size {
				badArgument(l, n, "string too short")
			} else if f.size > 0 {
				text = text[:f.size]
			}
			out = e.append(out, text)
		case 'f':
			out = f.appendBits(out, uint64(math.Float32bits(float32(numberArg(l, n)))))
		case 'd':
			out = f.appendBits(out, math.Float64bits(numberArg(l, n)))
		default:
			out = f.appendBits(out, unsigned(numberArg(l, n)))
		}
	}
	return e.returnBytes(l, out)
}

func (f structField) appendBits(out []byte, value uint64) []byte {
	for i := range f.size {
		out = append(out, byte(value>>(8*i)))
	}
	if f.bigEndian {
		slices.Reverse(out[len(out)-f.size:])
	}
	return out
}

func (f structField) readNumber(data string) vm.LNumber {
	var value uint64
	for i := range len(data) {
		if f.bigEndian {
			value = value<<8 | uint64(data[i])
		} else {
			value |= uint64(data[i]) << (8 * i)
		}
	}
	switch {
	case f.code == 'f':
		return vm.LNumber(math.Float32frombits(uint32(value)))
	case f.code == 'd':
		return vm.LNumber(math.Float64frombits(value))
	case inClass('l', f.code):
		return vm.LNumber(signExtend(value, f.size))
	default:
		return vm.LNumber(value)
	}
}

func (e *Engine) unpackStruct(l *vm.LState) int {
	fields, data, offset := e.structFields(l), stringArg(l, 2), optionalInt(l, 3, 1)-1
	if offset < 0 {
		badArgument(l, 3, "offset must be 1 or greater")
	}
	l.SetTop(0)
	for f := range fields {
		if offset += f.padding(offset); f.code == 'c' && f.size == 0 {
			size, isNumber := asNumber(l.Get(-1))
			if !isNumber {
				raise(l, "format 'c0' needs a previous size")
			}
			l.Pop(1)
			f.size = int(min(unsigned(size), math.MaxInt32))
		}
		if offset+f.size > len(data) {
			badArgument(l, 2, "data string too short")
		} else if l.GetTop() == maxResults {
			raise(l, "stack overflow (too many results)")
		}
		switch taken := data[offset : offset+f.size]; f.code {
		case 'x':
		case 'c':
			l.Push(vm.LString(taken))
		case 's':
			text, _, ended := strings.Cut(data[offset:], "\x00")
			if !ended {
				raise(l, "unfinished string in data")
			}
			l.Push(vm.LString(text))
			f.size = len(text) + 1
		default:
			l.Push(f.readNumber(taken))
		}
		offset += f.size
	}
	l.Push(vm.LNumber(offset + 1))
	return l.GetTop()
}
