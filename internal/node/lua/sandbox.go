package lua

import (
	"maps"
	"slices"
	"time"

	vm "github.com/yuin/gopher-lua"
)

const readOnlyText = "Attempt to modify a readonly table"

type builtins map[string]vm.LGFunction

// sandbox is all that a script can name.
//
// Scripts hold only empty stand-ins for the shared tables. Reads fall through
// a stand-in's metatable, and the builtins that ignore metatables ask contents.
type sandbox struct {
	behind map[*vm.LTable]*vm.LTable
	// globals stands in for one of the three that follow it.
	globals                                       *vm.LTable
	scriptGlobals, functionGlobals, loaderGlobals *vm.LTable
	shown                                         *vm.LTable
	// stringMetatable is what getmetatable gives for a string.
	stringMetatable *vm.LTable
	null            *vm.LUserData
}

func (e *Engine) openSandbox(redisVersion string) {
	e.behind, e.null = map[*vm.LTable]*vm.LTable{}, e.root.NewUserData()
	e.globals = e.readOnly(e.root.NewTable())
	e.operators = e.newOperators()
	text := e.stringLibrary()
	libraries := map[string]*vm.LTable{
		"string": text, "table": e.tableLibrary(), "math": e.mathLibrary(), "coroutine": e.coroutineLibrary(),
		"cjson": e.jsonLibrary(&e.json), "cmsgpack": e.msgpackLibrary(), "bit": e.bitLibrary(), "struct": e.structLibrary(),
		"os": e.library(builtins{"clock": clock(time.Now())}),
	}
	globals := func(redis *vm.LTable) *vm.LTable {
		table := e.strict(e.library(e.baseBuiltins()))
		for _, name := range slices.Sorted(maps.Keys(libraries)) {
			table.RawSetString(name, e.readOnly(libraries[name]))
		}
		table.RawSetString("redis", e.readOnly(redis))
		table.RawSetString("_G", e.globals)
		table.RawSetString("_VERSION", vm.LString("Lua 5.1"))
		return table
	}
	e.scriptGlobals, e.functionGlobals = globals(e.scriptAPI(redisVersion)), globals(e.functionAPI(redisVersion))
	e.loaderGlobals = e.strict(e.field("redis", e.readOnly(e.strict(e.loaderAPI(redisVersion)))))

	metatable := e.library(stringArithmetic())
	metatable.RawSetString("__index", text)
	e.root.SetMetatable(vm.LString(""), metatable)
	e.stringMetatable = e.readOnly(e.field("__index", e.scriptGlobals.RawGetString("string")))
	e.root.Env, e.root.G.MainThread = e.globals, e.root
}

func (e *Engine) library(functions builtins) *vm.LTable {
	table := e.root.CreateTable(0, len(functions))
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		table.RawSetString(name, e.root.NewFunction(functions[name]))
	}
	return table
}

// stock opens one of gopher-lua's libraries out of scripts' sight, to take functions from it.
func (e *Engine) stock(open vm.LGFunction) func(name string) vm.LGFunction {
	open(e.root)
	table := e.root.ToTable(-1)
	e.root.SetTop(0)
	return func(name string) vm.LGFunction {
		function, _ := table.RawGetString(name).(*vm.LFunction)
		return function.GFunction
	}
}

// readOnly returns a stand-in for a table.
func (e *Engine) readOnly(table *vm.LTable) *vm.LTable {
	standIn := e.root.CreateTable(0, 0)
	metatable := e.library(builtins{"__newindex": func(l *vm.LState) int {
		raise(l, readOnlyText)
		return 0
	}})
	metatable.RawSetString("__index", table)
	standIn.Metatable, e.behind[standIn] = metatable, table
	return standIn
}

// strict makes it an error to read what a table lacks.
func (e *Engine) strict(table *vm.LTable) *vm.LTable {
	table.Metatable = e.library(builtins{"__index": func(l *vm.LState) int {
		raise(l, "Script attempted to access nonexistent global variable '"+describe(l.Get(2))+"'")
		return 0
	}})
	return table
}

// contents returns the table that a stand-in stands for, and any other itself.
func (s *sandbox) contents(table *vm.LTable) *vm.LTable {
	if table.Metatable != vm.LNil {
		if real := s.behind[table]; real != nil {
			return real
		}
	}
	return table
}

func (s *sandbox) showGlobals(table *vm.LTable) {
	if s.shown != table {
		metatable, _ := s.globals.Metatable.(*vm.LTable)
		metatable.RawSetString("__index", table)
		s.shown, s.behind[s.globals] = table, table
	}
}

func clock(origin time.Time) vm.LGFunction {
	return func(l *vm.LState) int { return results(l, vm.LNumber(time.Since(origin).Seconds())) }
}
