package lua

import (
	"math"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

// operators are called by generated code where gopher-lua's instructions depart from Lua 5.1, or escape the meter.
type operators struct{ concatenate, length, modulo, loopBound *vm.LFunction }

func (e *Engine) newOperators() operators {
	function := e.root.NewFunction
	return operators{function(e.concatenate), function(lengthOf), function(arithmetic("__mod", modulo)), function(loopBound)}
}

// concatenate is a chain of the operator .., which groups to the right.
func (e *Engine) concatenate(l *vm.LState) int {
	for top := l.GetTop(); top > 1; top = l.GetTop() {
		first, size := top+1, 0
		for ; first > 1 && vm.LVCanConvToString(l.Get(first-1)); first-- {
			text, _ := l.Get(first - 1).(vm.LString)
			size += len(text)
		}
		if first >= top {
			l.Replace(top-1, concatenateOthers(l, l.Get(top-1), l.Get(top)))
			l.Pop(1)
			continue
		}
		const roomForNumbers = 16
		e.allocate(size)
		var joined strings.Builder
		joined.Grow(size + roomForNumbers)
		for i := first; i <= top; i++ {
			text, _ := asString(l.Get(i))
			joined.WriteString(text)
		}
		l.SetTop(first)
		l.Replace(first, vm.LString(joined.String()))
	}
	return 1
}

func concatenateOthers(l *vm.LState, left, right vm.LValue) vm.LValue {
	for _, operand := range []vm.LValue{left, right} {
		if custom := l.GetMetaField(operand, "__concat"); custom != vm.LNil {
			return apply(l, custom, left, right)
		}
	}
	if vm.LVCanConvToString(left) {
		left = right
	}
	raise(l, "attempt to concatenate a "+left.Type().String()+" value")
	return nil
}

func lengthOf(l *vm.LState) int {
	switch value := l.Get(1).(type) {
	case vm.LString:
		return results(l, vm.LNumber(len(value)))
	case *vm.LTable:
		return results(l, vm.LNumber(length(value)))
	default:
		raise(l, "attempt to get length of a "+value.Type().String()+" value")
		return 0
	}
}

// loopBound lets a numeric for take numbers as strings, as all of ARGV are.
func loopBound(l *vm.LState) int {
	f, isNumber := asNumber(l.Get(1))
	if !isNumber {
		raise(l, "'for' "+stringArg(l, 2)+" must be a number")
	}
	return results(l, vm.LNumber(f))
}

func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

// stringArithmetic keeps gopher-lua from reading "010" as octal.
func stringArithmetic() builtins {
	return builtins{
		"__add": arithmetic("__add", func(a, b float64) float64 { return a + b }),
		"__sub": arithmetic("__sub", func(a, b float64) float64 { return a - b }),
		"__mul": arithmetic("__mul", func(a, b float64) float64 { return a * b }),
		"__div": arithmetic("__div", func(a, b float64) float64 { return a / b }),
		"__unm": arithmetic("__unm", func(a, _ float64) float64 { return -a }),
		"__pow": arithmetic("__pow", math.Pow),
	}
}

func arithmetic(event string, operator func(a, b float64) float64) vm.LGFunction {
	return func(l *vm.LState) int {
		left, right := l.Get(1), l.Get(l.GetTop())
		a, leftIsNumber := asNumber(left)
		b, rightIsNumber := asNumber(right)
		if leftIsNumber && rightIsNumber {
			return results(l, vm.LNumber(operator(a, b)))
		}
		for _, operand := range []vm.LValue{left, right} {
			if custom := l.GetMetaField(operand, event); custom != vm.LNil && operand.Type() == vm.LTTable {
				return results(l, apply(l, custom, left, right))
			}
		}
		if leftIsNumber {
			left = right
		}
		raise(l, "attempt to perform arithmetic on a "+left.Type().String()+" value")
		return 0
	}
}
