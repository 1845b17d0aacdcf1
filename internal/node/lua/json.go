package lua

import (
	"fmt"
	"math"
	"slices"

	vm "github.com/yuin/gopher-lua"
)

// maxDataDepth bounds the nesting of JSON and MessagePack, whatever a script configures.
const maxDataDepth = 10_000

// toggle is a setting of cjson. Only encode_invalid_numbers can be asNull.
type toggle uint8

const (
	off toggle = iota
	on
	asNull
)

// jsonOptions are what the functions of one cjson table configure.
type jsonOptions struct {
	encodeDepth, decodeDepth, precision int
	// An array is too sparse if its highest index is above sparseSafe, and above sparseRatio times its values.
	sparseRatio, sparseSafe int

	sparseAsObject, encodeInvalid, decodeInvalid, keepBuffer toggle
}

func defaultJSON() jsonOptions {
	return jsonOptions{
		encodeDepth: 1000, decodeDepth: 1000, precision: printedDigits, sparseRatio: 2, sparseSafe: 10, decodeInvalid: on, keepBuffer: on,
	}
}

func (e *Engine) jsonLibrary(o *jsonOptions) *vm.LTable {
	library := e.library(builtins{
		"encode": func(l *vm.LState) int { return e.encodeJSON(l, o) },
		"decode": func(l *vm.LState) int { return e.decodeJSON(l, o) },
		"new":    func(l *vm.LState) int { return results(l, e.jsonLibrary(new(defaultJSON()))) },

		"encode_max_depth":        configure(bounded(&o.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":        configure(bounded(&o.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision": configure(bounded(&o.precision, 1, printedDigits)),
		"encode_keep_buffer":      configure(o.keepBuffer.upTo(on)),
		"encode_invalid_numbers":  configure(o.encodeInvalid.upTo(asNull)),
		"decode_invalid_numbers":  configure(o.decodeInvalid.upTo(on)),
		"encode_sparse_array": configure(o.sparseAsObject.upTo(on),
			bounded(&o.sparseRatio, 0, math.MaxInt32), bounded(&o.sparseSafe, 0, math.MaxInt32)),
	})
	library.RawSetString("null", e.null)
	library.RawSetString("_NAME", vm.LString("cjson"))
	library.RawSetString("_VERSION", vm.LString("2.1.0"))
	return library
}

// option takes a new value from an argument, unless that is nil, and returns the value that it then has.
type option func(l *vm.LState, n int) vm.LValue

func configure(options ...option) vm.LGFunction {
	return func(l *vm.LState) int {
		if l.GetTop() > len(options) {
			badArgument(l, len(options)+1, "found too many arguments")
		}
		values := make([]vm.LValue, len(options))
		for i, o := range options {
			values[i] = o(l, i+1)
		}
		return results(l, values...)
	}
}

func bounded(setting *int, lowest, highest int) option {
	return func(l *vm.LState, n int) vm.LValue {
		value := optionalInt(l, n, *setting)
		if value < lowest || value > highest {
			badArgument(l, 1, fmt.Sprintf("expected integer between %d and %d", lowest, highest))
		}
		*setting = value
		return vm.LNumber(value)
	}
}

func (t *toggle) upTo(last toggle) option {
	return func(l *vm.LState, n int) vm.LValue {
		switch arg := l.Get(n); arg {
		case vm.LNil:
		case vm.LTrue:
			*t = on
		case vm.LFalse:
			*t = off
		default:
			place := slices.Index([]string{"off", "on", "null"}[:last+1], stringArg(l, n))
			if place < 0 {
				badArgument(l, n, "invalid option '"+stringArg(l, n)+"'")
			}
			*t = toggle(place)
		}
		return []vm.LValue{off: vm.LFalse, on: vm.LTrue, asNull: vm.LString("null")}[*t]
	}
}
