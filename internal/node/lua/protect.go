package lua

import (
	"fmt"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

const (
	// maxNesting bounds the pcalls and coroutines that run inside each other.
	maxNesting = 200
	// The first deepThreads of them may each make deepFrames calls, and the
	// rest nestedFrames. All together stay well within a goroutine's stack.
	deepThreads  = 4
	deepFrames   = 16000
	nestedFrames = 400
	maxRegisters = 1 << 18
)

// threads gives each protected call a Lua thread of its own.
//
// gopher-lua's own pcall detaches the upvalues of every caller on an error,
// after which they no longer share their variables. A thread that is thrown
// away after an error has nothing to unwind, and so nothing to get wrong.
type threads struct {
	// spare has the thread for each depth, or nil.
	spare   [maxNesting]*vm.LState
	nesting int
}

// failure is what a script threw.
type failure struct {
	value vm.LValue
	// place is "source:line:", or empty.
	place string
}

// protect runs a function on an empty stack. keep, if set, then takes the results from it.
func (e *Engine) protect(run, keep func(*vm.LState)) *failure {
	depth := e.nesting
	if depth == maxNesting {
		return &failure{value: vm.LString("C stack overflow")}
	}
	l := e.spare[depth]
	if l == nil {
		l = e.newThread(depth)
	}
	e.spare[depth] = nil
	e.nesting++
	failed := e.attempt(l, run)
	if e.nesting = depth; failed != nil {
		return failed
	}
	if keep != nil {
		keep(l)
	}
	l.SetTop(0)
	e.spare[depth] = l
	return nil
}

func (e *Engine) newThread(depth int) *vm.LState {
	if depth < deepThreads {
		e.root.Options.CallStackSize = deepFrames
	}
	l, _ := e.root.NewThread()
	e.root.Options.CallStackSize = nestedFrames
	l.SetContext(&e.meter)
	l.Panic = func(l *vm.LState) { throw(l.Get(-1)) } // The default builds a trace, with a line for each tail call.
	return l
}

func (e *Engine) attempt(l *vm.LState, run func(*vm.LState)) (failed *failure) {
	defer func() {
		if e.inHost {
			return
		}
		switch thrown := recover().(type) {
		case nil:
		case *vm.ApiError:
			failed = &failure{thrown.Object, innermost(l)}
		case stop:
			failed = &failure{e.field("err", vm.LString(thrown.Error())), innermost(l)}
		default: // gopher-lua has run out of frames, or into a fault of its own.
			place := innermost(l)
			failed = &failure{vm.LString(placed(place, strings.TrimPrefix(fmt.Sprint(thrown), "lua call"))), place}
		}
	}()
	run(l)
	return nil
}

// innermost returns the place of the Lua code that is running, or has called the running builtin.
func innermost(l *vm.LState) string {
	if place := placeOf(l, 0); place != "" {
		return place
	}
	return placeOf(l, 1)
}

func placeOf(l *vm.LState, level int) string {
	frame, found := l.GetStack(level)
	if !found {
		return ""
	}
	if _, err := l.GetInfo("Sl", frame, vm.LNil); err != nil || frame.CurrentLine <= 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d:", frame.Source, frame.CurrentLine)
}

func placed(place, text string) string {
	if place == "" {
		return text
	}
	return place + " " + text
}

func throw(value vm.LValue) { panic(&vm.ApiError{Type: vm.ApiErrorRun, Object: value}) }

// raise throws a message, with the place from which the builtin was called.
func raise(l *vm.LState, text string) { throw(vm.LString(placed(placeOf(l, 1), text))) }

func luaError(l *vm.LState) int {
	value, level := l.Get(1), optionalInt(l, 2, 1)
	if text, isText := asString(value); isText && level > 0 {
		value = vm.LString(placed(placeOf(l, level), text))
	}
	throw(value)
	return 0
}

// call runs a function under protection, and pushes its results after true.
func (e *Engine) call(l *vm.LState, function vm.LValue, firstArg, lastArg int) *failure {
	failed := e.protect(func(inner *vm.LState) {
		inner.Push(function)
		for i := firstArg; i <= lastArg; i++ {
			inner.Push(l.Get(i))
		}
		inner.Call(inner.GetTop()-1, vm.MultRet)
	}, func(inner *vm.LState) {
		l.SetTop(0)
		l.Push(vm.LTrue)
		inner.XMoveTo(l, inner.GetTop())
	})
	if e.stopped != nil {
		e.halt(e.stopped)
	}
	return failed
}

// pcall gives the text of a command's error in place of its table, as scripts for older servers expect.
func (e *Engine) pcall(l *vm.LState) int {
	failed := e.call(l, anyArg(l, 1), 2, l.GetTop())
	if failed == nil {
		return l.GetTop()
	}
	if table, isTable := failed.value.(*vm.LTable); isTable {
		if text, isText := asString(table.RawGetString("err")); isText {
			return results(l, vm.LFalse, vm.LString(text))
		}
	}
	return results(l, vm.LFalse, failed.value)
}

func (e *Engine) xpcall(l *vm.LState) int {
	handler := anyArg(l, 2)
	failed := e.call(l, l.Get(1), 1, 0)
	if failed == nil {
		return l.GetTop()
	}
	l.Replace(1, failed.value)
	if e.call(l, handler, 1, 1) != nil {
		return results(l, vm.LFalse, vm.LString("error in error handling"))
	}
	return results(l, vm.LFalse, l.Get(2))
}
