package lua

import (
	"bytes"

	vm "github.com/yuin/gopher-lua"

	"github.com/picket-ha/picket/internal/resp"
)

// maxReplyDepth also ends a table that contains itself.
const maxReplyDepth = 1000

// readReply converts the first of the server's own replies, which are well formed.
func (e *Engine) readReply(data []byte) (value vm.LValue, rest []byte) {
	e.spend(1)
	end := bytes.IndexByte(data, '\r')
	kind, line, rest := data[0], data[1:end], data[end+2:]
	number, _ := resp.ParseInt(line)
	switch size := int(number); {
	case kind == ':':
		return vm.LNumber(number), rest
	case kind == '+':
		return e.field("ok", vm.LString(line)), rest
	case kind == '-':
		return e.errorTable(string(line)), rest
	case kind == '_':
		return vm.LNil, rest
	case kind == '#':
		return vm.LBool(line[0] == 't'), rest
	case kind == ',':
		f, _ := parseNumber(string(line))
		return e.field("double", vm.LNumber(f)), rest
	case kind == '(':
		return e.field("big_number", vm.LString(line)), rest
	case size < 0:
		return vm.LFalse, rest
	case kind == '$':
		return vm.LString(rest[:size]), rest[size+2:]
	case kind == '=':
		verbatim := e.field("string", vm.LString(rest[len("txt:"):size]))
		verbatim.RawSetString("format", vm.LString(rest[:len("txt")]))
		return e.field("verbatim_string", verbatim), rest[size+2:]
	default:
		return e.readAggregate(kind, size, rest)
	}
}

func (e *Engine) readAggregate(kind byte, size int, data []byte) (_ vm.LValue, rest []byte) {
	var key, value vm.LValue
	if kind != '%' && kind != '~' {
		list := e.newList(size)
		for i := range size {
			value, data = e.readReply(data)
			list.RawSetInt(i+1, value)
		}
		return list, data
	}
	table, name := e.root.CreateTable(0, size), "set"
	for range size {
		key, data = e.readReply(data)
		if value = vm.LTrue; kind == '%' {
			value, data = e.readReply(data)
		}
		table.RawSet(key, value)
	}
	if kind == '%' {
		name = "map"
	}
	return e.field(name, table), data
}

// writeResult returns, and does not write, a result that is an error.
func (e *Engine) writeResult(w *resp.Writer, result vm.LValue) error {
	if table, isTable := result.(*vm.LTable); isTable {
		if text, isError := table.RawGetString("err").(vm.LString); isError {
			return Error(text)
		}
	}
	e.writeValue(w, result, 0)
	return nil
}

func (e *Engine) writeValue(w *resp.Writer, value vm.LValue, depth int) {
	e.spend(1)
	switch v := value.(type) {
	case vm.LString:
		e.makeRoom(w, v)
		w.BulkString(string(v))
	case vm.LNumber:
		w.Int(truncate(float64(v)))
	case vm.LBool:
		if v || e.reply.Protocol == resp.RESP3 {
			e.writeBool(w, bool(v))
		} else {
			w.Null()
		}
	case *vm.LTable:
		if depth == maxReplyDepth {
			w.Error("ERR reached lua stack limit")
		} else if table := e.contents(v); !e.writeTagged(w, table, depth+1) {
			count := 0
			for element(table, count+1) != vm.LNil {
				count++
			}
			w.Array(count)
			for i := range count {
				e.writeValue(w, element(table, i+1), depth+1)
			}
		}
	default:
		w.Null()
	}
}

func (e *Engine) writeBool(w *resp.Writer, value bool) {
	if e.reply.Protocol == resp.RESP3 {
		w.Bool(value)
	} else {
		w.Int(1)
	}
}

func (e *Engine) makeRoom(w *resp.Writer, text vm.LString) {
	const framing = 32
	w.Buf = e.grow(w.Buf, len(text)+framing)
}

// writeTagged writes a table that names its type by a field, and reports whether it does.
func (e *Engine) writeTagged(w *resp.Writer, table *vm.LTable, depth int) bool {
	writeText := func(name string, write func(string)) bool {
		text, found := table.RawGetString(name).(vm.LString)
		if found {
			e.makeRoom(w, text)
			write(string(text))
		}
		return found
	}
	if writeText("err", w.Error) || writeText("ok", w.Simple) {
		return true
	}
	if f, found := table.RawGetString("double").(vm.LNumber); found {
		w.Double(float64(f))
		return true
	}
	return writeText("big_number", w.BigNumber) || e.writeVerbatim(w, table) || e.writeUnordered(w, table, depth)
}

func (e *Engine) writeVerbatim(w *resp.Writer, table *vm.LTable) bool {
	verbatim, found := table.RawGetString("verbatim_string").(*vm.LTable)
	if !found {
		return false
	}
	format, hasFormat := verbatim.RawGetString("format").(vm.LString)
	text, hasText := verbatim.RawGetString("string").(vm.LString)
	if hasFormat && hasText {
		e.makeRoom(w, text)
		w.Verbatim(string(format), string(text))
	}
	return hasFormat && hasText
}

func (e *Engine) writeUnordered(w *resp.Writer, table *vm.LTable, depth int) bool {
	items, isMap := table.RawGetString("map").(*vm.LTable)
	if !isMap {
		if items, _ = table.RawGetString("set").(*vm.LTable); items == nil {
			return false
		}
	}
	count := 0
	for range entries(e.contents(items)) {
		count++
	}
	if isMap {
		w.Map(count)
	} else {
		w.Set(count)
	}
	for key, value := range entries(e.contents(items)) {
		if e.writeValue(w, key, depth); isMap {
			e.writeValue(w, value, depth)
		}
	}
	return true
}
