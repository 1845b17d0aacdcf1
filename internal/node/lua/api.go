package lua

import (
	"fmt"
	"strings"

	vm "github.com/yuin/gopher-lua"

	"github.com/picket-ha/picket/internal/resp"
)

// LogLevel is the first argument of redis.log.
type LogLevel uint8

// The levels.
const (
	LogDebug LogLevel = iota
	LogVerbose
	LogNotice
	LogWarning
)

// The arguments of redis.set_repl.
const (
	toNone = iota
	toAOF
	toReplicas
	toAll
)

const (
	// stepsPerCommand has the meter look at the clock after every few commands, any of which may be slow.
	stepsPerCommand = stepsPerLook / 8

	errReplyArgument = "ERR wrong number or type of arguments"
)

// commonAPI adds to a table called redis what it has wherever it is seen.
func (e *Engine) commonAPI(version string, functions builtins) *vm.LTable {
	functions["log"] = e.log
	api := e.library(functions)
	for level, name := range []string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"} {
		api.RawSetString(name, vm.LNumber(level))
	}
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	api.RawSetString("REDIS_VERSION", vm.LString(version))
	api.RawSetString("REDIS_VERSION_NUM", vm.LNumber(major<<16|minor<<8|patch))
	return api
}

func (e *Engine) loaderAPI(version string) *vm.LTable {
	return e.commonAPI(version, builtins{"register_function": e.register})
}

func (e *Engine) functionAPI(version string) *vm.LTable {
	api := e.commonAPI(version, builtins{
		"call": e.callCommand, "pcall": e.tryCommand, "acl_check_cmd": e.checkCommand, "sha1hex": e.sha1Hex,
		"error_reply": e.errorReply, "status_reply": e.statusReply, "setresp": e.setProtocol, "set_repl": e.setReplication,
	})
	for targets, name := range []string{toNone: "REPL_NONE", toAOF: "REPL_AOF", toReplicas: "REPL_REPLICA", toAll: "REPL_ALL"} {
		api.RawSetString(name, vm.LNumber(targets))
	}
	api.RawSetString("REPL_SLAVE", vm.LNumber(toReplicas))
	return api
}

// scriptAPI adds what scripts for older servers call, and what does nothing outside a debugger.
func (e *Engine) scriptAPI(version string) *vm.LTable {
	api := e.functionAPI(version)
	api.RawSetString("replicate_commands", e.root.NewFunction(func(l *vm.LState) int { return results(l, vm.LTrue) }))
	api.RawSetString("breakpoint", e.root.NewFunction(func(l *vm.LState) int { return results(l, vm.LFalse) }))
	api.RawSetString("debug", e.root.NewFunction(func(*vm.LState) int { return 0 }))
	return api
}

// refuse throws an error as a failed command does.
func (e *Engine) refuse(text Error) { throw(e.errorTable(string(text))) }

// errorTable gives an error of one word the code ERR.
func (e *Engine) errorTable(text string) *vm.LTable {
	code, message, hasCode := strings.Cut(text, " ")
	if !hasCode {
		code, message = "ERR", text
	}
	return e.field("err", vm.LString(code+" "+strings.Trim(message, "\r\n")))
}

// commandArgs fills e.args from the stack.
func (e *Engine) commandArgs(l *vm.LState) error {
	count, size := l.GetTop(), 0
	if count == 0 {
		return Error("ERR Please specify at least one argument for this redis lib call")
	}
	for i := 1; i <= count; i++ {
		const longestNumber = 32
		switch arg := l.Get(i).(type) {
		case vm.LString:
			size += len(arg)
		case vm.LNumber:
			size += longestNumber
		default:
			return Error("ERR Lua redis lib command arguments must be strings or integers")
		}
	}
	buf := e.grow(e.argBytes[:0], size)
	clear(e.args)
	e.args, e.argBytes = e.args[:0], buf
	for i := 1; i <= count; i++ {
		start := len(buf)
		switch arg := l.Get(i).(type) {
		case vm.LString:
			buf = append(buf, arg...)
		case vm.LNumber:
			buf = resp.AppendDouble(buf, float64(arg)+0) // Adding makes -0 a plain 0.
		}
		e.args = append(e.args, buf[start:len(buf):len(buf)])
	}
	return nil
}

func (e *Engine) command(l *vm.LState) (result vm.LValue, failed bool) {
	if err := e.commandArgs(l); err != nil {
		return e.errorTable(err.Error()), true
	}
	e.spend(stepsPerCommand)
	e.reply.Reset()
	e.inHost = true
	e.host.Call(e.args, &e.reply)
	e.inHost = false
	if len(e.reply.Buf) == 0 {
		return vm.LFalse, false
	}
	e.allocate(len(e.reply.Buf))
	result, _ = e.readReply(e.reply.Buf)
	return result, e.reply.Buf[0] == '-'
}

func (e *Engine) callCommand(l *vm.LState) int {
	result, failed := e.command(l)
	if failed {
		throw(result)
	}
	return results(l, result)
}

func (e *Engine) tryCommand(l *vm.LState) int {
	result, _ := e.command(l)
	return results(l, result)
}

func (e *Engine) checkCommand(l *vm.LState) int {
	if err := e.commandArgs(l); err != nil {
		e.refuse(Error(err.Error()))
	}
	permitted, err := e.host.Permits(e.args)
	if err != nil {
		e.refuse(Error(err.Error()))
	}
	return results(l, vm.LBool(permitted))
}

func (e *Engine) sha1Hex(l *vm.LState) int {
	if l.GetTop() != 1 {
		e.refuse("ERR wrong number of arguments")
	}
	text, _ := asString(l.Get(1))
	e.allocate(len(text))
	return results(l, vm.LString(Digest([]byte(text))))
}

func (e *Engine) errorReply(l *vm.LState) int {
	text, isText := l.Get(1).(vm.LString)
	if !isText || l.GetTop() != 1 {
		text = errReplyArgument
	}
	e.allocate(len(text))
	return results(l, e.errorTable(strings.TrimPrefix(string(text), "-")))
}

func (e *Engine) statusReply(l *vm.LState) int {
	if l.GetTop() != 1 || l.Get(1).Type() != vm.LTString {
		return results(l, e.errorTable(errReplyArgument))
	}
	return results(l, e.field("ok", l.Get(1)))
}

func (e *Engine) setProtocol(l *vm.LState) int {
	if l.GetTop() != 1 {
		e.refuse("ERR redis.setresp() requires one argument.")
	}
	version, _ := asNumber(l.Get(1))
	if version != 2 && version != 3 {
		e.refuse("ERR RESP version must be 2 or 3.")
	}
	e.reply.Protocol = resp.Protocol(version)
	return 0
}

func (e *Engine) setReplication(l *vm.LState) int {
	if l.GetTop() != 1 {
		e.refuse("ERR redis.set_repl() requires one argument.")
	}
	targets, _ := asNumber(l.Get(1))
	if targets < toNone || targets > toAll {
		e.refuse("ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	e.host.SetReplicating(targets != toNone)
	return 0
}

func (e *Engine) log(l *vm.LState) int {
	level, isNumber := asNumber(l.Get(1))
	switch {
	case l.GetTop() < 2:
		e.refuse("ERR redis.log() requires two arguments or more.")
	case !isNumber:
		e.refuse("ERR First argument must be a number (log level).")
	case !(level >= float64(LogDebug) && level <= float64(LogWarning)):
		e.refuse("ERR Invalid log level.")
	}
	const maxLogged = 1024
	var line []byte
	for i := 2; i <= l.GetTop() && len(line) < maxLogged; i++ {
		if text, isText := asString(l.Get(i)); isText {
			line = append(append(line, text[:min(len(text), maxLogged-len(line))]...), ' ')
		}
	}
	e.host.Log(LogLevel(level), strings.TrimSuffix(string(line), " "))
	return 0
}
