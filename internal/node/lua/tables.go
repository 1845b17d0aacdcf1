package lua

import (
	"fmt"
	"sort"

	vm "github.com/yuin/gopher-lua"
)

func (e *Engine) tableLibrary() *vm.LTable {
	return e.library(builtins{
		"insert": e.insert, "remove": e.remove, "concat": e.join, "sort": e.sort, "maxn": e.highestIndex,
		"foreach": e.forEach, "foreachi": e.forEachElement,
		"getn": func(l *vm.LState) int { return results(l, vm.LNumber(length(e.tableArg(l)))) },
	})
}

func (e *Engine) insert(l *vm.LState) int {
	table := e.writableArg(l)
	end := length(table) + 1
	switch l.GetTop() {
	case 2:
		table.RawSetInt(end, l.Get(2))
	case 3:
		place := intArg(l, 2)
		for i := end; i > place; i-- {
			e.spend(1)
			table.RawSetInt(i, element(table, i-1))
		}
		table.RawSetInt(place, l.Get(3))
	default:
		raise(l, "wrong number of arguments to 'insert'")
	}
	return 0
}

func (e *Engine) remove(l *vm.LState) int {
	table := e.writableArg(l)
	last := length(table)
	place := optionalInt(l, 2, last)
	if place < 1 || place > last {
		return 0
	}
	e.scan(last - place)
	if last < maxDense {
		return results(l, table.Remove(place))
	}
	removed := element(table, place)
	for i := place; i <= last; i++ {
		e.spend(1)
		table.RawSetInt(i, element(table, i+1))
	}
	return results(l, removed)
}

func (e *Engine) join(l *vm.LState) int {
	table, separator := e.tableArg(l), optionalString(l, 2, "")
	var joined []byte
	for i, last := optionalInt(l, 3, 1), optionalInt(l, 4, length(table)); i <= last; i++ {
		value := element(table, i)
		text, isText := asString(value)
		if !isText {
			raise(l, fmt.Sprintf("invalid value (%s) at index %d in table for 'concat'", value.Type(), i))
		}
		if joined = e.append(joined, text); i < last {
			joined = e.append(joined, separator)
		}
	}
	return e.returnBytes(l, joined)
}

func (e *Engine) sort(l *vm.LState) int {
	table, less := e.writableArg(l), l.LessThan
	if l.Get(2) != vm.LNil {
		custom := functionArg(l, 2)
		less = func(a, b vm.LValue) bool { return vm.LVAsBool(apply(l, custom, a, b)) }
	}
	var values []vm.LValue
	for i := range length(table) {
		e.spend(1)
		values = append(values, element(table, i+1))
	}
	sort.Slice(values, func(i, j int) bool {
		e.spend(1)
		return less(values[i], values[j])
	})
	for i, value := range values {
		table.RawSetInt(i+1, value)
	}
	return 0
}

func (e *Engine) highestIndex(l *vm.LState) int {
	var highest vm.LNumber
	for key := range entries(e.tableArg(l)) {
		e.spend(1)
		if index, isNumber := key.(vm.LNumber); isNumber {
			highest = max(highest, index)
		}
	}
	return results(l, highest)
}

func (e *Engine) forEach(l *vm.LState) int {
	table, visit := e.tableArg(l), functionArg(l, 2)
	for key, value := range entries(table) {
		e.spend(1)
		if result := apply(l, visit, key, value); result != vm.LNil {
			return results(l, result)
		}
	}
	return 0
}

func (e *Engine) forEachElement(l *vm.LState) int {
	table, visit := e.tableArg(l), functionArg(l, 2)
	for i := range length(table) {
		e.spend(1)
		if result := apply(l, visit, vm.LNumber(i+1), element(table, i+1)); result != vm.LNil {
			return results(l, result)
		}
	}
	return 0
}
