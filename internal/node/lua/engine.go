package lua

import (
	"cmp"
	"strings"
	"sync"
	"time"

	vm "github.com/yuin/gopher-lua"

	"github.com/picket-ha/picket/internal/resp"
)

// Error is the text of an error reply, from its code on.
type Error string

func (e Error) Error() string { return string(e) }

// Host is the server, as a running script sees it.
type Host interface {
	// Call runs a command, and writes one reply. It must not keep args.
	Call(args [][]byte, reply *resp.Writer)
	// Permits reports whether the script's user may run a command, or why that is no command.
	Permits(args [][]byte) (bool, error)
	// SetReplicating says whether the effects of later commands are to be passed on.
	SetReplicating(on bool)
	Log(level LogLevel, text string)
	// Continue is called every few milliseconds of a long run. An error ends the script.
	Continue(running time.Duration) error
}

// Script is a compiled script, or a function of a library.
type Script struct {
	// Name is a script's SHA-1, or a function's name.
	Name  string
	Flags Flags
	// Description is nil unless a function was registered with one.
	Description *string

	body       *vm.LFunction
	isFunction bool
}

// IsFunction reports whether it belongs to a library.
func (s *Script) IsFunction() bool { return s.isFunction }

// Engine compiles and runs scripts.
type Engine struct {
	host Host
	// root runs nothing. It makes functions and threads.
	root *vm.LState
	sandbox
	meter
	threads
	operators operators

	// These last for one run.
	reply   resp.Writer
	json    jsonOptions
	random  random
	loading *Library
	// inHost tells a panic of the server, which must not be survived, from one of a script.
	inHost bool

	args     [][]byte
	argBytes []byte
}

// maxDense bounds the part of a table that is an array, which gopher-lua
// fills up to the highest index in use. Higher indexes are hashed.
const maxDense = 1 << 17

var boundArrays = sync.OnceFunc(func() { vm.MaxArrayIndex = maxDense })

// New returns an engine whose scripts see redisVersion as the server's version.
func New(host Host, redisVersion string) *Engine {
	boundArrays()
	e := &Engine{host: host, root: vm.NewState(vm.Options{
		SkipOpenLibs: true, MinimizeStackMemory: true, CallStackSize: nestedFrames,
		RegistrySize: 128, RegistryMaxSize: maxRegisters, RegistryGrowStep: 2048,
	})}
	e.init()
	e.openSandbox(redisVersion)
	return e
}

// Run runs a script and writes its result, or returns the error that is its reply.
// memoryLimit bounds how far it may make the heap grow.
func (e *Engine) Run(script *Script, keys, args [][]byte, memoryLimit int, w *resp.Writer) error {
	e.begin(memoryLimit, e.host.Continue)
	var replied error
	failed := e.protect(func(l *vm.LState) {
		keyList, argList := e.stringList(keys), e.stringList(args)
		if l.Push(script.body); script.isFunction {
			e.showGlobals(e.functionGlobals)
			l.Push(keyList)
			l.Push(argList)
		} else {
			e.showGlobals(e.scriptGlobals)
			e.scriptGlobals.RawSetString("KEYS", keyList)
			e.scriptGlobals.RawSetString("ARGV", argList)
		}
		l.Call(l.GetTop()-1, 1)
		replied = e.writeResult(w, l.Get(-1))
	}, nil)
	e.end()
	if failed == nil {
		return replied
	}
	text := failed.text()
	if source, line, _ := strings.Cut(failed.place, ":"); source != "" {
		text += " script: " + script.Name + ", on @" + source + ":" + strings.TrimSuffix(line, ":") + "."
	}
	return Error(text)
}

func (e *Engine) begin(memoryLimit int, proceed func(time.Duration) error) {
	e.start(memoryLimit, proceed)
	e.reply.Protocol, e.json, e.random = resp.RESP2, defaultJSON(), random{}
}

// end lets go of what the run held.
func (e *Engine) end() {
	e.scriptGlobals.RawSetString("KEYS", vm.LFalse)
	e.scriptGlobals.RawSetString("ARGV", vm.LFalse)
	e.reply.Reset()
	const keptBytes, keptArgs = 64 << 10, 1024
	if cap(e.argBytes) > keptBytes || cap(e.args) > keptArgs {
		e.args, e.argBytes = nil, nil
	}
}

func (e *Engine) stringList(items [][]byte) *vm.LTable {
	list := e.newList(len(items))
	for i, item := range items {
		list.RawSetInt(i+1, vm.LString(item))
	}
	return list
}

// text is the error reply for what a script threw.
func (f *failure) text() string {
	if table, isTable := f.value.(*vm.LTable); isTable {
		text, _ := asString(table.RawGetString("err"))
		return cmp.Or(text, "ERR unknown error")
	}
	return "ERR " + describe(f.value)
}
