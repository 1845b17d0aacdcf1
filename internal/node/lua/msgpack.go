package lua

import (
	"encoding/binary"
	"math"

	vm "github.com/yuin/gopher-lua"
)

// The first bytes of MessagePack's types. Each sized one is followed by those of twice the width.
const (
	packFixMap    = 0x80
	packFixArray  = 0x90
	packFixString = 0xa0
	packNil       = 0xc0
	packFalse     = 0xc2
	packTrue      = 0xc3
	packFloat32   = 0xca
	packFloat64   = 0xcb
	packUint8     = 0xcc
	packInt8      = 0xd0
	packString8   = 0xd9
	packArray16   = 0xdc
	packMap16     = 0xde
	packNegative  = 0xe0

	// packedDepth is the nesting past which a table is packed as nil, which also ends a cycle.
	packedDepth = 16
)

func (e *Engine) msgpackLibrary() *vm.LTable {
	library := e.library(builtins{
		"pack":         e.packAll,
		"unpack":       func(l *vm.LState) int { return e.unpackSome(l, 0, 0) },
		"unpack_one":   func(l *vm.LState) int { return e.unpackSome(l, 1, optionalInt(l, 2, 0)) },
		"unpack_limit": func(l *vm.LState) int { return e.unpackSome(l, intArg(l, 2), optionalInt(l, 3, 0)) },
	})
	library.RawSetString("_NAME", vm.LString("cmsgpack"))
	return library
}

func (e *Engine) packAll(l *vm.LState) int {
	if l.GetTop() == 0 {
		badArgument(l, 0, "MessagePack pack needs input.")
	}
	var out []byte
	for i := 1; i <= l.GetTop(); i++ {
		out = e.pack(out, l.Get(i), 0)
	}
	return e.returnBytes(l, out)
}

func (e *Engine) pack(out []byte, value vm.LValue, depth int) []byte {
	const longestHeader = 9
	out = e.grow(out, longestHeader)
	switch v := value.(type) {
	case vm.LString:
		if len(v) < packNil-packFixString {
			return e.append(append(out, packFixString|byte(len(v))), string(v))
		}
		return e.append(packSized(out, packString8, 1, uint64(len(v)), uint64(len(v))), string(v))
	case vm.LNumber:
		return packNumber(out, float64(v))
	case vm.LBool:
		if v {
			return append(out, packTrue)
		}
		return append(out, packFalse)
	case *vm.LTable:
		if depth < packedDepth {
			return e.packTable(out, e.contents(v), depth+1)
		}
	}
	return append(out, packNil)
}

// packSized writes value in the narrowest type, from one of the given width on, that holds magnitude.
func packSized(out []byte, kind byte, width int, magnitude, value uint64) []byte {
	for ; width < 8 && magnitude>>(8*width) != 0; width *= 2 {
		kind++
	}
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], value)
	return append(append(out, kind), whole[8-width:]...)
}

func packNumber(out []byte, f float64) []byte {
	switch n := truncate(f); {
	case float64(n) != f && float64(float32(f)) == f:
		return binary.BigEndian.AppendUint32(append(out, packFloat32), math.Float32bits(float32(f)))
	case float64(n) != f:
		return binary.BigEndian.AppendUint64(append(out, packFloat64), math.Float64bits(f))
	case n >= packNegative-256 && n < packFixMap:
		return append(out, byte(n))
	case n > 0:
		return packSized(out, packUint8, 1, uint64(n), uint64(n))
	default:
		return packSized(out, packInt8, 1, uint64(^n)<<1, uint64(n))
	}
}

func (e *Engine) packTable(out []byte, table *vm.LTable, depth int) []byte {
	header := func(fixed, sized byte, count int) []byte {
		if count < packFixArray-packFixMap {
			return append(out, fixed|byte(count))
		}
		return packSized(out, sized, 2, uint64(count), uint64(count))
	}
	if highest, count, indexed := e.arrayShape(table); indexed && highest == count {
		out = header(packFixArray, packArray16, count)
		for i := range count {
			out = e.pack(out, element(table, i+1), depth)
		}
		return out
	}
	count := 0
	for range entries(table) {
		count++
	}
	out = header(packFixMap, packMap16, count)
	for key, value := range entries(table) {
		out = e.pack(e.pack(out, key, depth), value, depth)
	}
	return out
}

// unpackSome returns up to limit values, after the offset of the next one. With neither limit nor offset it returns just all values.
func (e *Engine) unpackSome(l *vm.LState, limit, offset int) int {
	input, all := stringArg(l, 1), limit == 0 && offset == 0
	switch {
	case limit < 0 || offset < 0:
		raise(l, "Invalid request to unpack with offset of "+describe(vm.LNumber(offset))+" and limit of "+describe(vm.LNumber(len(input)))+".")
	case offset > len(input):
		raise(l, "Start offset "+describe(vm.LNumber(offset))+" greater than input length "+describe(vm.LNumber(len(input)))+".")
	}
	u := unpacker{Engine: e, l: l, rest: input[offset:]}
	for l.SetTop(0); u.rest != "" && (all || l.GetTop() < limit); l.Push(u.value(0)) {
		if l.GetTop() == maxResults {
			raise(l, "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
	}
	switch {
	case all:
	case u.rest == "":
		l.Insert(vm.LNumber(-1), 1)
	default:
		l.Insert(vm.LNumber(len(input)-len(u.rest)), 1)
	}
	return l.GetTop()
}

type unpacker struct {
	*Engine
	l    *vm.LState
	rest string
}

func (u *unpacker) take(size uint64) string {
	if size > uint64(len(u.rest)) {
		raise(u.l, "Missing bytes in input.")
	}
	taken := u.rest[:size]
	u.rest = u.rest[size:]
	return taken
}

func (u *unpacker) unsigned(width uint64) (n uint64) {
	for _, b := range []byte(u.take(width)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (u *unpacker) value(depth int) vm.LValue {
	if u.spend(1); depth > maxDataDepth {
		raise(u.l, "stack overflow (MessagePack is nested too deeply)")
	}
	switch kind := u.unsigned(1); {
	case kind < packFixMap, kind >= packNegative:
		return vm.LNumber(int8(kind))
	case kind < packFixArray:
		return u.pairs(kind-packFixMap, depth)
	case kind < packFixString:
		return u.list(kind-packFixArray, depth)
	case kind < packNil:
		return vm.LString(u.take(kind - packFixString))
	case kind == packNil:
		return vm.LNil
	case kind == packFalse, kind == packTrue:
		return vm.LBool(kind == packTrue)
	case kind == packFloat32:
		return vm.LNumber(math.Float32frombits(uint32(u.unsigned(4))))
	case kind == packFloat64:
		return vm.LNumber(math.Float64frombits(u.unsigned(8)))
	case kind >= packMap16:
		return u.pairs(u.unsigned(2<<(kind-packMap16)), depth)
	case kind >= packArray16:
		return u.list(u.unsigned(2<<(kind-packArray16)), depth)
	case kind >= packString8:
		return vm.LString(u.take(u.unsigned(1 << (kind - packString8))))
	case kind >= packUint8 && kind < packInt8:
		return vm.LNumber(u.unsigned(1 << (kind - packUint8)))
	case kind >= packInt8 && kind < packInt8+4:
		width := uint64(1) << (kind - packInt8)
		return vm.LNumber(signExtend(u.unsigned(width), int(width)))
	default:
		raise(u.l, "Bad data format in input.")
		return nil
	}
}

func signExtend(n uint64, width int) int64 {
	unused := 64 - 8*min(width, 8)
	return int64(n<<unused) >> unused
}

func (u *unpacker) list(count uint64, depth int) vm.LValue {
	const trusted = 16 // The count is only a claim.
	list := u.newList(int(min(count, trusted)))
	for i := range int(count) {
		list.RawSetInt(i+1, u.value(depth+1))
	}
	return list
}

func (u *unpacker) pairs(count uint64, depth int) vm.LValue {
	table := u.root.CreateTable(0, 1)
	for range count {
		key := u.value(depth + 1)
		u.l.RawSet(table, key, u.value(depth+1))
	}
	return table
}
