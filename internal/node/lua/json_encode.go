package lua

import (
	"fmt"
	"math"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

// JSON escapes each of plainEscapes as a backslash and the letter at the same place in escapeLetters.
const (
	plainEscapes  = "\"\\/\b\f\n\r\t"
	escapeLetters = "\"\\/bfnrt"
)

// jsonEncoder passes the bytes of strings through, valid UTF-8 or not, which encoding/json cannot.
type jsonEncoder struct {
	*Engine
	*jsonOptions
	l   *vm.LState
	out []byte
}

func (e *Engine) encodeJSON(l *vm.LState, options *jsonOptions) int {
	if l.GetTop() != 1 {
		badArgument(l, 1, "expected 1 argument")
	}
	j := jsonEncoder{Engine: e, jsonOptions: options, l: l}
	j.value(l.Get(1), 0)
	return e.returnBytes(l, j.out)
}

func (j *jsonEncoder) write(text string) { j.out = j.append(j.out, text) }

func (j *jsonEncoder) cannot(value vm.LValue, why string) {
	raise(j.l, "Cannot serialise "+value.Type().String()+": "+why)
}

func (j *jsonEncoder) value(value vm.LValue, depth int) {
	switch v := value.(type) {
	case vm.LString:
		j.text(string(v))
	case vm.LNumber:
		j.number(v)
	case vm.LBool:
		j.write(v.String())
	case *vm.LNilType, *vm.LUserData:
		j.write("null")
	case *vm.LTable:
		if depth++; depth > min(j.encodeDepth, maxDataDepth) {
			raise(j.l, fmt.Sprintf("Cannot serialise, excessive nesting (%d)", depth))
		}
		j.table(j.contents(v), depth)
	default:
		j.cannot(value, "type not supported")
	}
}

func (j *jsonEncoder) number(n vm.LNumber) {
	switch f := float64(n); {
	case !math.IsNaN(f) && !math.IsInf(f, 0), j.encodeInvalid == on && !math.IsNaN(f):
		j.out = appendNumber(j.grow(j.out, 32), f, j.precision)
	case j.encodeInvalid == on:
		j.write("nan")
	case j.encodeInvalid == asNull:
		j.write("null")
	default:
		j.cannot(n, "must not be NaN or Inf")
	}
}

func (j *jsonEncoder) text(text string) {
	j.write(`"`)
	copied := 0
	for i := range len(text) {
		b := text[i]
		if b != '"' && b != '\\' && b != '/' && !inClass('c', b) {
			continue
		}
		j.write(text[copied:i])
		if place := strings.IndexByte(plainEscapes, b); place >= 0 {
			j.out = append(j.out, '\\', escapeLetters[place])
		} else {
			j.out = fmt.Appendf(j.out, `\u%04x`, b)
		}
		copied = i + 1
	}
	j.write(text[copied:])
	j.write(`"`)
}

// arrayShape returns the highest index and the number of values, or ok false if any key is no index.
func (e *Engine) arrayShape(table *vm.LTable) (highest, count int, ok bool) {
	for key := range entries(table) {
		e.spend(1)
		index, _ := key.(vm.LNumber)
		if index < 1 || index > math.MaxInt32 || index != vm.LNumber(int(index)) {
			return 0, 0, false
		}
		highest, count = max(highest, int(index)), count+1
	}
	return highest, count, true
}

func (j *jsonEncoder) table(table *vm.LTable, depth int) {
	highest, count, _ := j.arrayShape(table)
	sparse := j.sparseRatio > 0 && highest > count*j.sparseRatio && highest > j.sparseSafe
	if sparse && j.sparseAsObject == off {
		j.cannot(table, "excessively sparse array")
	}
	if sparse || highest == 0 {
		j.object(table, depth)
		return
	}
	separator := "["
	for i := range highest {
		j.write(separator)
		j.value(element(table, i+1), depth)
		separator = ","
	}
	j.write("]")
}

func (j *jsonEncoder) object(table *vm.LTable, depth int) {
	j.write("{")
	separator := ""
	for key, value := range entries(table) {
		j.write(separator)
		switch k := key.(type) {
		case vm.LString:
			j.text(string(k))
		case vm.LNumber:
			j.write(`"`)
			j.number(k)
			j.write(`"`)
		default:
			j.cannot(key, "table key must be a number or string")
		}
		j.write(":")
		j.value(value, depth)
		separator = ","
	}
	j.write("}")
}
