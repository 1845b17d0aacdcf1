package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

const (
	spaces = " \t\n\v\f\r"
	// printedDigits is the precision with which Lua prints a number.
	printedDigits = 14
)

// appendNumber is C's %g.
func appendNumber(dst []byte, f float64, digits int) []byte {
	switch {
	case math.IsNaN(f) && math.Signbit(f):
		return append(dst, "-nan"...)
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case digits == printedDigits && f != 0 && f == math.Trunc(f) && math.Abs(f) < 1e14:
		return strconv.AppendInt(dst, int64(f), 10)
	default:
		return strconv.AppendFloat(dst, f, 'g', digits, 64)
	}
}

// parseNumber reads what C's strtod does, between any spaces.
func parseNumber(text string) (float64, bool) {
	text = strings.Trim(text, spaces)
	if strings.Contains(text, "_") {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// asString converts as Lua does where it needs a string.
func asString(value vm.LValue) (string, bool) {
	switch v := value.(type) {
	case vm.LString:
		return string(v), true
	case vm.LNumber:
		var scratch [24]byte
		return string(appendNumber(scratch[:0], float64(v), printedDigits)), true
	default:
		return "", false
	}
}

// asNumber converts as Lua does where it needs a number.
func asNumber(value vm.LValue) (float64, bool) {
	switch v := value.(type) {
	case vm.LNumber:
		return float64(v), true
	case vm.LString:
		return parseNumber(string(v))
	default:
		return 0, false
	}
}

// truncate gives on every processor what x86 does for a number that does not fit.
func truncate(f float64) int64 {
	if f >= math.MinInt64 && f < math.MaxInt64 {
		return int64(f)
	}
	return math.MinInt64
}

// describe is tostring without metamethods.
func describe(value vm.LValue) string {
	if text, isText := asString(value); isText {
		return text
	}
	if value.Type() == vm.LTUserData {
		return "userdata: (nil)" // cjson.null is the only one.
	}
	return value.String()
}

func results(l *vm.LState, values ...vm.LValue) int {
	for _, value := range values {
		l.Push(value)
	}
	return len(values)
}

func (e *Engine) newList(size int) *vm.LTable { return e.root.CreateTable(min(size, maxDense), 0) }

// field returns a table with one field.
func (e *Engine) field(name string, value vm.LValue) *vm.LTable {
	table := e.root.CreateTable(0, 1)
	table.RawSetString(name, value)
	return table
}

func element(table *vm.LTable, index int) vm.LValue {
	if 0 < index && index < maxDense {
		return table.RawGetInt(index)
	}
	return table.RawGetH(vm.LNumber(index))
}

// length is the operator #. It follows a sequence past the end of the array, into the hashed part.
func length(table *vm.LTable) int {
	present := table.Len()
	if present < maxDense-1 {
		trim(table, present)
		return present
	}
	const farthest = 1 << 52
	absent := present + 1
	for step := 1; element(table, absent) != vm.LNil && absent < farthest; step *= 2 {
		present, absent = absent, absent+step
	}
	for absent-present > 1 {
		if middle := (present + absent) / 2; element(table, middle) == vm.LNil {
			absent = middle
		} else {
			present = middle
		}
	}
	return present
}

// trim drops the nils at the end of an array, which Len would otherwise walk over each time.
func trim(table *vm.LTable, present int) {
	for present > 0 {
		if last := table.Remove(0); last != vm.LNil { // Place 0 is the array's end.
			table.RawSetInt(present, last)
			return
		}
	}
}

// after is the step of pairs. gopher-lua's skips a key if the array has shrunk below the previous one.
func after(table *vm.LTable, previous vm.LValue) (key, value vm.LValue) {
	if number, isNumber := previous.(vm.LNumber); isNumber {
		if index := int(number); vm.LNumber(index) == number && 0 < index && index < maxDense && table.RawGetInt(index) == vm.LNil {
			if size := table.Len(); size == 0 {
				previous = vm.LNil
			} else if size < index {
				previous = vm.LNumber(size)
			}
		}
	}
	return table.Next(previous)
}

// entries yields a table's keys and values, in the order of pairs.
func entries(table *vm.LTable) func(func(key, value vm.LValue) bool) {
	return func(yield func(key, value vm.LValue) bool) {
		for key, value := table.Next(vm.LNil); key != vm.LNil && yield(key, value); {
			key, value = after(table, key)
		}
	}
}
