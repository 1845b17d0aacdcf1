package lua

import (
	"cmp"
	"fmt"

	vm "github.com/yuin/gopher-lua"
)

// maxResults bounds the values that one builtin returns.
const maxResults = 8000

func badArgument(l *vm.LState, n int, problem string) {
	name := "?"
	if frame, found := l.GetStack(0); found && placeOf(l, 1) != "" {
		_, _ = l.GetInfo("n", frame, vm.LNil)
		name = cmp.Or(frame.Name, name)
	}
	raise(l, fmt.Sprintf("bad argument #%d to '%s' (%s)", n, name, problem))
}

func wrongType(l *vm.LState, n int, wanted vm.LValueType) {
	got := "no value"
	if n <= l.GetTop() {
		got = l.Get(n).Type().String()
	}
	badArgument(l, n, wanted.String()+" expected, got "+got)
}

func anyArg(l *vm.LState, n int) vm.LValue {
	if n > l.GetTop() {
		badArgument(l, n, "value expected")
	}
	return l.Get(n)
}

func stringArg(l *vm.LState, n int) string {
	text, ok := asString(l.Get(n))
	if !ok {
		wrongType(l, n, vm.LTString)
	}
	return text
}

func optionalString(l *vm.LState, n int, fallback string) string {
	if l.Get(n) == vm.LNil {
		return fallback
	}
	return stringArg(l, n)
}

func numberArg(l *vm.LState, n int) float64 {
	f, ok := asNumber(l.Get(n))
	if !ok {
		wrongType(l, n, vm.LTNumber)
	}
	return f
}

// intArg is kept far enough from the limits of int that sums of a few cannot overflow.
func intArg(l *vm.LState, n int) int {
	const farthest = 1 << 53
	return int(min(max(truncate(numberArg(l, n)), -farthest), farthest))
}

func optionalInt(l *vm.LState, n, fallback int) int {
	if l.Get(n) == vm.LNil {
		return fallback
	}
	return intArg(l, n)
}

func functionArg(l *vm.LState, n int) *vm.LFunction {
	function := l.ToFunction(n)
	if function == nil {
		wrongType(l, n, vm.LTFunction)
	}
	return function
}

// tableArg returns the first argument, a table that may only be read.
func (e *Engine) tableArg(l *vm.LState) *vm.LTable {
	table := l.ToTable(1)
	if table == nil {
		wrongType(l, 1, vm.LTTable)
	}
	return e.contents(table)
}

func (e *Engine) writableArg(l *vm.LState) *vm.LTable {
	table := e.tableArg(l)
	if table != l.Get(1) {
		throw(vm.LString(readOnlyText))
	}
	return table
}
