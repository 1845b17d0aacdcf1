package lua

import (
	"slices"

	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const (
	// maxSyntaxDepth bounds the generator's recursion. The other limits are those of Lua 5.1.
	maxSyntaxDepth = 1000
	maxLocals      = 200
	maxFrameSize   = 250
	maxUpvalues    = 60

	// These describe an instruction's fields.
	constantBit = 1 << 8
	maxOperand  = 1<<9 - 1
	maxWide     = 1<<18 - 1
	jumpBias    = maxWide >> 1
)

// chunk is what the functions of one source share while they are generated.
type chunk struct {
	name    string
	globals *vm.LTable
	operators
	depth int
}

// generator turns one function's syntax tree into gopher-lua's instructions.
// It panics with a *vm.CompileError for a tree that is not Lua 5.1, or is past a limit.
//
// Registers are used strictly as a stack, with the locals at its bottom, because
// the machine clears everything above the results of a call.
type generator struct {
	*chunk
	outer     *generator
	proto     *vm.FunctionProto
	constants map[vm.LValue]int
	locals    []local
	upvalues  []variable
	loop      *loop
	// free is the first register that holds nothing.
	free int
	line int
}

type local struct {
	name     string
	captured bool
}

type reach uint8

const (
	inGlobals reach = iota
	inRegister
	inUpvalue
)

type variable struct {
	reach reach
	index int
}

// jumps are the places of jump instructions whose target is still to come.
type jumps []int

func (c *chunk) generate(outer *generator, f *ast.FunctionExpr) *generator {
	g := &generator{chunk: c, outer: outer, constants: map[vm.LValue]int{}, line: f.Line(), proto: &vm.FunctionProto{
		SourceName: c.name, LineDefined: f.Line(), LastLineDefined: f.LastLine(), NumParameters: uint8(len(f.ParList.Names)),
	}}
	parameters := f.ParList.Names
	if f.ParList.HasVargs {
		if g.proto.IsVarArg = vm.VarArgIsVarArg; outer != nil {
			g.proto.IsVarArg |= vm.VarArgHasArg | vm.VarArgNeedsArg
			parameters = append(slices.Clip(parameters), "arg")
		}
	}
	g.reserve(len(parameters))
	g.declare(parameters...)
	g.statements(f.Stmts)
	g.line = f.LastLine()
	g.emit(vm.OP_RETURN, 0, 1, 0)
	g.proto.NumUpvalues = uint8(len(g.upvalues))
	g.proto.NumUsedRegisters += 2 // A tail call drops the last register of the new frame.
	return g
}

func (g *generator) refuse(why string) { panic(&vm.CompileError{Line: g.line, Message: why}) }

// enter attributes what follows to a node's line, until leave is given its result.
func (g *generator) enter(node ast.PositionHolder) (outerLine int) {
	outerLine, g.line = g.line, node.Line()
	if g.depth++; g.depth > maxSyntaxDepth {
		g.refuse("chunk has too many syntax levels")
	}
	return outerLine
}

func (g *generator) leave(outerLine int) {
	g.line = outerLine
	g.depth--
}

func (g *generator) here() int { return len(g.proto.Code) }

func (g *generator) emitWord(word int) {
	g.proto.Code = append(g.proto.Code, uint32(word))
	g.proto.DbgSourcePositions = append(g.proto.DbgSourcePositions, g.line)
}

func (g *generator) emit(op, a, b, c int) { g.emitWide(op, a, c<<9|b) }

func (g *generator) emitWide(op, a, wide int) {
	if wide > maxWide {
		g.refuse("function is too large")
	}
	g.emitWord(op<<26 | a<<18 | wide)
}

func (g *generator) jump(op, a int) jumps {
	g.emitWide(op, a, 0)
	return jumps{g.here() - 1}
}

func (g *generator) aim(from jumps, target int) {
	for _, place := range from {
		biased := target - place - 1 + jumpBias
		if biased < 0 || biased > maxWide {
			g.refuse("control structure too long")
		}
		g.proto.Code[place] |= uint32(biased)
	}
}

func (g *generator) land(from jumps) { g.aim(from, g.here()) }

func (g *generator) constant(value vm.LValue) int {
	index, known := g.constants[value]
	if !known {
		index = len(g.proto.Constants)
		g.constants[value], g.proto.Constants = index, append(g.proto.Constants, value)
	}
	return index
}

// reserve returns the first of the registers that it takes.
func (g *generator) reserve(count int) int {
	if g.free += count; g.free > maxFrameSize {
		g.refuse("function or expression too complex")
	}
	g.proto.NumUsedRegisters = max(g.proto.NumUsedRegisters, uint8(g.free))
	return g.free - count
}

// declare names the registers that follow the locals.
func (g *generator) declare(names ...string) {
	if len(g.locals)+len(names) > maxLocals {
		g.refuse("function has more than 200 local variables")
	}
	for _, name := range names {
		g.locals = append(g.locals, local{name: name})
	}
}

// detach gives closures their own copy of the locals from first on.
func (g *generator) detach(first int) {
	if slices.ContainsFunc(g.locals[first:], func(l local) bool { return l.captured }) {
		g.emit(vm.OP_CLOSE, first, 0, 0)
	}
}

func (g *generator) endScope(first int) {
	g.detach(first)
	g.locals, g.free = g.locals[:first], first
}

func (g *generator) resolve(name string) variable {
	for i, candidate := range slices.Backward(g.locals) {
		if candidate.name == name {
			return variable{inRegister, i}
		}
	}
	if g.outer == nil {
		return variable{}
	}
	source := g.outer.resolve(name)
	switch source.reach {
	case inGlobals:
		return source
	case inRegister:
		g.outer.locals[source.index].captured = true
	case inUpvalue:
	}
	if known := slices.Index(g.upvalues, source); known >= 0 {
		return variable{inUpvalue, known}
	}
	if g.upvalues = append(g.upvalues, source); len(g.upvalues) > maxUpvalues {
		g.refuse("function has more than 60 upvalues")
	}
	return variable{inUpvalue, len(g.upvalues) - 1}
}
