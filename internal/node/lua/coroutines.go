package lua

import (
	"slices"

	vm "github.com/yuin/gopher-lua"
)

// coroutines puts gopher-lua's under the meter and the bound on nesting.
type coroutines struct {
	*Engine
	create, resume vm.LGFunction
	// active are the ones that have been resumed, and have yet to yield.
	active []*vm.LState
}

func (e *Engine) coroutineLibrary() *vm.LTable {
	stock := e.stock(vm.OpenCoroutine)
	c := &coroutines{Engine: e, create: stock("create"), resume: stock("resume")}
	library := e.library(builtins{
		"create": c.make, "resume": c.run, "wrap": c.wrap, "status": c.status, "running": c.running,
	})
	library.RawSetString("yield", e.wrapYield(stock("yield")))
	return library
}

// wrapYield calls gopher-lua's yield in the one way that works: it cannot be a
// tail call, and does not fit its results to the number that the caller wants.
func (e *Engine) wrapYield(yield vm.LGFunction) vm.LValue {
	wrapper, err := e.compile("local yield, all = ... return function(...) return all(yield(...)) end", "yield")
	if err != nil {
		panic(err)
	}
	return apply(e.root, wrapper, e.root.NewFunction(yield), e.root.NewFunction((*vm.LState).GetTop))
}

func (c *coroutines) make(l *vm.LState) int {
	if function, isFunction := l.Get(1).(*vm.LFunction); !isFunction || function.IsG {
		badArgument(l, 1, "Lua function expected")
	}
	c.root.Push(l.Get(1))
	c.create(c.root)
	thread := c.root.ToThread(-1)
	c.root.SetTop(0)
	thread.SetContext(&c.meter)
	return results(l, thread)
}

func threadArg(l *vm.LState) *vm.LState {
	thread := l.ToThread(1)
	if thread == nil {
		badArgument(l, 1, "coroutine expected")
	}
	return thread
}

func (c *coroutines) run(l *vm.LState) int {
	thread := threadArg(l)
	if status := c.statusOf(thread); status != "suspended" {
		return results(l, vm.LFalse, vm.LString("cannot resume "+status+" coroutine"))
	}
	if c.nesting == maxNesting {
		return results(l, vm.LFalse, vm.LString("C stack overflow"))
	}
	c.nesting, c.active = c.nesting+1, append(c.active, thread)
	defer func() { c.nesting, c.active = c.nesting-1, slices.Delete(c.active, len(c.active)-1, len(c.active)) }()
	count := c.resume(l)
	switch {
	case c.inHost:
		panic("a command failed inside a coroutine: " + l.Get(-1).String())
	case c.stopped != nil:
		c.halt(c.stopped)
	}
	return count
}

func (c *coroutines) wrap(l *vm.LState) int {
	c.make(l)
	thread := l.Get(-1)
	return results(l, l.NewFunction(func(l *vm.LState) int {
		l.Insert(thread, 1)
		count := c.run(l)
		if l.Get(-count) == vm.LTrue {
			return count - 1
		}
		if text, isText := asString(l.Get(-1)); isText {
			raise(l, text)
		}
		throw(l.Get(-1))
		return 0
	}))
}

func (c *coroutines) statusOf(thread *vm.LState) string {
	switch place := slices.Index(c.active, thread); {
	case thread.Dead:
		return "dead"
	case place < 0:
		return "suspended"
	case place == len(c.active)-1:
		return "running"
	default:
		return "normal"
	}
}

func (c *coroutines) status(l *vm.LState) int {
	return results(l, vm.LString(c.statusOf(threadArg(l))))
}

func (c *coroutines) running(l *vm.LState) int {
	if len(c.active) == 0 {
		return results(l, vm.LNil)
	}
	return results(l, c.active[len(c.active)-1])
}
