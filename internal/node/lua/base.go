package lua

import (
	"math"
	"strconv"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

func (e *Engine) baseBuiltins() builtins {
	next, step := e.root.NewFunction(e.next), e.root.NewFunction(e.nextElement)
	return builtins{
		"assert": assert, "error": luaError, "pcall": e.pcall, "xpcall": e.xpcall, "select": selectArgs, "unpack": e.unpack,
		"tonumber": e.toNumber, "tostring": toString, "load": e.load, "loadstring": e.loadString, "next": e.next,
		"getmetatable": e.getMetatable, "setmetatable": e.setMetatable, "collectgarbage": e.collectGarbage,
		"gcinfo":   func(l *vm.LState) int { return results(l, vm.LNumber(e.heapGrowth()>>10)) },
		"type":     func(l *vm.LState) int { return results(l, vm.LString(anyArg(l, 1).Type().String())) },
		"rawequal": func(l *vm.LState) int { return results(l, vm.LBool(anyArg(l, 1) == anyArg(l, 2))) },
		"rawget":   func(l *vm.LState) int { return results(l, e.tableArg(l).RawGet(anyArg(l, 2))) },
		"rawset": func(l *vm.LState) int {
			l.RawSet(e.writableArg(l), anyArg(l, 2), anyArg(l, 3))
			return results(l, l.Get(1))
		},
		"pairs": func(l *vm.LState) int {
			e.tableArg(l)
			return results(l, next, l.Get(1), vm.LNil)
		},
		"ipairs": func(l *vm.LState) int {
			e.tableArg(l)
			return results(l, step, l.Get(1), vm.LNumber(0))
		},
	}
}

func assert(l *vm.LState) int {
	if vm.LVIsFalse(anyArg(l, 1)) {
		raise(l, optionalString(l, 2, "assertion failed!"))
	}
	return l.GetTop()
}

func (e *Engine) next(l *vm.LState) int {
	key, value := after(e.tableArg(l), l.Get(2))
	if key == vm.LNil {
		return results(l, key)
	}
	return results(l, key, value)
}

func (e *Engine) nextElement(l *vm.LState) int {
	index := intArg(l, 2) + 1
	if value := element(e.tableArg(l), index); value != vm.LNil {
		return results(l, vm.LNumber(index), value)
	}
	return 0
}

func selectArgs(l *vm.LState) int {
	count := l.GetTop() - 1
	if l.Get(1) == vm.LString("#") {
		return results(l, vm.LNumber(count))
	}
	first := intArg(l, 1)
	if first < 0 {
		first += count + 1
	}
	if first < 1 {
		badArgument(l, 1, "index out of range")
	}
	return max(count-first+1, 0)
}

func (e *Engine) unpack(l *vm.LState) int {
	table := e.tableArg(l)
	first, last := optionalInt(l, 2, 1), optionalInt(l, 3, length(table))
	count := max(last-first+1, 0)
	if count >= maxResults {
		raise(l, "too many results to unpack")
	}
	for i := range count {
		l.Push(element(table, first+i))
	}
	return count
}

func (e *Engine) toNumber(l *vm.LState) int {
	if text, isText := anyArg(l, 1).(vm.LString); isText {
		e.scan(len(text))
	}
	base := optionalInt(l, 2, 10)
	if base == 10 {
		if f, isNumber := asNumber(l.Get(1)); isNumber {
			return results(l, vm.LNumber(f))
		}
		return results(l, vm.LNil)
	}
	digits := strings.Trim(stringArg(l, 1), spaces)
	if base < 2 || base > 36 {
		badArgument(l, 2, "base out of range")
	}
	digits, negative := strings.CutPrefix(strings.TrimPrefix(digits, "+"), "-")
	if base == 16 && len(digits) > 2 && strings.EqualFold(digits[:2], "0x") {
		digits = digits[2:]
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil && n != math.MaxUint64 { // Too large a number counts as the largest.
		return results(l, vm.LNil)
	}
	if negative {
		n = -n
	}
	return results(l, vm.LNumber(n))
}

func toString(l *vm.LState) int {
	value := anyArg(l, 1)
	if custom := l.GetMetaField(value, "__tostring"); custom != vm.LNil {
		return results(l, apply(l, custom, value))
	}
	return results(l, vm.LString(describe(value)))
}

// apply calls a function, and returns its first result.
func apply(l *vm.LState, function vm.LValue, args ...vm.LValue) vm.LValue {
	l.Push(function)
	l.Call(results(l, args...), 1)
	result := l.Get(-1)
	l.Pop(1)
	return result
}

func (e *Engine) getMetatable(l *vm.LState) int {
	switch value := anyArg(l, 1).(type) {
	case vm.LString:
		return results(l, e.stringMetatable)
	case *vm.LTable:
		if e.contents(value) == value {
			return results(l, l.GetMetatable(value))
		}
	}
	return results(l, vm.LNil)
}

func (e *Engine) setMetatable(l *vm.LState) int {
	table, metatable := e.writableArg(l), l.Get(2)
	if l.GetTop() < 2 || metatable != vm.LNil && metatable.Type() != vm.LTTable {
		badArgument(l, 2, "nil or table expected")
	}
	if l.GetMetaField(table, "__metatable") != vm.LNil {
		raise(l, "cannot change a protected metatable")
	}
	table.Metatable = metatable
	return results(l, table)
}

// collectGarbage collects nothing: the heap is the whole node's.
func (e *Engine) collectGarbage(l *vm.LState) int {
	switch option := optionalString(l, 1, "collect"); option {
	case "count":
		return results(l, vm.LNumber(e.heapGrowth())/1024)
	case "step":
		return results(l, vm.LTrue)
	case "collect", "stop", "restart", "setpause", "setstepmul":
	default:
		badArgument(l, 1, "invalid option '"+option+"'")
	}
	return results(l, vm.LNumber(0))
}

func (e *Engine) loadString(l *vm.LState) int {
	source := stringArg(l, 1)
	return e.loadChunk(l, source, optionalString(l, 2, source))
}

func (e *Engine) load(l *vm.LState) int {
	reader, name := functionArg(l, 1), optionalString(l, 2, "=(load)")
	var source []byte
	for {
		piece := apply(l, reader)
		text, isText := asString(piece)
		switch {
		case !isText && piece != vm.LNil:
			return results(l, vm.LNil, vm.LString("reader function must return a string"))
		case text == "":
			return e.loadChunk(l, string(source), name)
		}
		source = e.append(source, text)
	}
}

func (e *Engine) loadChunk(l *vm.LState, source, name string) int {
	const maxName = 43
	shown, _, cut := strings.Cut(name[:min(len(name), maxName)], "\n")
	switch {
	case strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@"):
		shown = shown[1:]
	case cut || len(name) > maxName:
		shown = `[string "` + shown + `..."]`
	default:
		shown = `[string "` + shown + `"]`
	}
	e.spend(stepsPerLook)
	function, err := e.compile(source, shown)
	if err != nil {
		return results(l, vm.LNil, vm.LString(err.Error()))
	}
	return results(l, function)
}
