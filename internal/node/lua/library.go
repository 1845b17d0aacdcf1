package lua

import (
	"slices"
	"strings"
	"time"

	vm "github.com/yuin/gopher-lua"
)

// Library is a set of functions that were loaded together.
type Library struct {
	Name, Source string
	Functions    []*Script
}

// Load runs a library's code, which registers its functions and can do nothing else.
func (e *Engine) Load(source string, memoryLimit int, timeout time.Duration) (*Library, error) {
	name, err := LibraryName(source)
	if err != nil {
		return nil, err
	}
	_, body, _ := splitHeader(source)
	code, err := e.compile(body, "user_function")
	if err != nil {
		return nil, Error("ERR Error compiling function: " + err.Error())
	}
	library := &Library{Name: name, Source: source}
	e.begin(memoryLimit, func(running time.Duration) error {
		if running > timeout {
			return Error("ERR FUNCTION LOAD timeout")
		}
		return nil
	})
	e.showGlobals(e.loaderGlobals)
	e.loading = library
	failed := e.protect(func(l *vm.LState) { apply(l, code) }, nil)
	e.loading = nil
	switch {
	case failed != nil:
		return nil, Error("ERR Error registering functions: " + failed.text())
	case len(library.Functions) == 0:
		return nil, Error("ERR No functions registered")
	}
	return library, nil
}

func (e *Engine) register(l *vm.LState) int {
	if e.loading == nil {
		e.refuse("ERR redis.register_function can only be called on FUNCTION LOAD command")
	}
	function := &Script{isFunction: true}
	switch l.GetTop() {
	case 1:
		e.readRegistration(function, l.ToTable(1))
	case 2:
		function.Name = e.registeredText(l.Get(1), "first argument")
		function.body = e.registeredBody(l.Get(2), "second argument")
	default:
		e.refuse("ERR wrong number of arguments to redis.register_function")
	}
	if !isName(function.Name) {
		e.refuse(errBadName)
	}
	e.spend(len(e.loading.Functions))
	if slices.ContainsFunc(e.loading.Functions, func(other *Script) bool { return strings.EqualFold(other.Name, function.Name) }) {
		e.refuse("ERR Function already exists in the library")
	}
	e.loading.Functions = append(e.loading.Functions, function)
	return 0
}

func (e *Engine) readRegistration(function *Script, options *vm.LTable) {
	if options == nil {
		e.refuse("ERR calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	named := false
	for key, value := range entries(options) {
		switch option, isText := asString(key); strings.ToLower(option) {
		case "function_name":
			function.Name, named = e.registeredText(value, "function_name argument given"), true
		case "description":
			function.Description = new(e.registeredText(value, "description argument given"))
		case "callback":
			function.body = e.registeredBody(value, "callback argument given")
		case "flags":
			function.Flags = e.registeredFlags(value)
		default:
			if !isText {
				e.refuse("ERR named argument key given to redis.register_function is not a string")
			}
			e.refuse("ERR unknown argument given to redis.register_function")
		}
	}
	switch {
	case !named:
		e.refuse("ERR redis.register_function must get a function name argument")
	case function.body == nil:
		e.refuse("ERR redis.register_function must get a callback argument")
	}
}

func (e *Engine) registeredText(value vm.LValue, role Error) string {
	text, isText := asString(value)
	if !isText {
		e.refuse("ERR " + role + " to redis.register_function must be a string")
	}
	return text
}

func (e *Engine) registeredBody(value vm.LValue, role Error) *vm.LFunction {
	body, isFunction := value.(*vm.LFunction)
	if !isFunction {
		e.refuse("ERR " + role + " to redis.register_function must be a function")
	}
	return body
}

func (e *Engine) registeredFlags(value vm.LValue) (flags Flags) {
	names, isTable := value.(*vm.LTable)
	if !isTable {
		e.refuse("ERR flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; element(names, i) != vm.LNil; i++ {
		if name, _ := asString(element(names, i)); !flags.add(strings.ToLower(name)) {
			e.refuse("ERR unknown flag given")
		}
	}
	return flags
}
