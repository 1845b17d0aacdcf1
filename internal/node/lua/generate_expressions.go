package lua

import (
	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// allResults is a count that only the running program knows.
const allResults = -1

// literal returns nil for an expression that is not one.
func (g *generator) literal(expression ast.Expr) vm.LValue {
	switch x := expression.(type) {
	case *ast.NilExpr:
		return vm.LNil
	case *ast.TrueExpr:
		return vm.LTrue
	case *ast.FalseExpr:
		return vm.LFalse
	case *ast.StringExpr:
		return vm.LString(x.Value)
	case *ast.NumberExpr:
		f, valid := parseNumber(x.Value)
		if !valid {
			g.refuse("malformed number")
		}
		return vm.LNumber(f)
	}
	return nil
}

func (g *generator) push(x ast.Expr) int {
	g.into(x, g.free)
	return g.reserve(1)
}

func (g *generator) pushConstant(value vm.LValue) int {
	g.emitWide(vm.OP_LOADK, g.free, g.constant(value))
	return g.reserve(1)
}

// register is push, but leaves a local where it is.
func (g *generator) register(x ast.Expr) int {
	if name, isName := x.(*ast.IdentExpr); isName {
		if v := g.resolve(name.Value); v.reach == inRegister {
			return v.index
		}
	}
	return g.push(x)
}

// operand is register, for the instructions that also take constants.
func (g *generator) operand(x ast.Expr) int {
	if value := g.literal(x); value != nil {
		return g.constantOperand(value)
	}
	return g.register(x)
}

func (g *generator) constantOperand(value vm.LValue) int {
	if index := g.constant(value); index < constantBit {
		return index | constantBit
	}
	return g.pushConstant(value)
}

// into evaluates an expression. Only its last instruction writes to a target that is a local.
func (g *generator) into(expression ast.Expr, target int) {
	line, free := g.enter(expression), g.free
	switch x := expression.(type) {
	case *ast.NilExpr, *ast.TrueExpr, *ast.FalseExpr, *ast.StringExpr, *ast.NumberExpr:
		g.emitWide(vm.OP_LOADK, target, g.constant(g.literal(x)))
	case *ast.IdentExpr:
		g.load(x.Value, target)
	case *ast.AttrGetExpr:
		g.emit(vm.OP_GETTABLE, target, g.register(x.Object), g.operand(x.Key))
	case *ast.ArithmeticOpExpr:
		g.calculate(x, target)
	case *ast.UnaryMinusOpExpr:
		g.emit(vm.OP_UNM, target, g.operand(x.Expr), 0)
	case *ast.UnaryNotOpExpr:
		g.emit(vm.OP_NOT, target, g.register(x.Expr), 0)
	case *ast.UnaryLenOpExpr:
		g.move(target, g.pushOperation(g.length, x.Expr))
	case *ast.StringConcatOpExpr:
		g.move(target, g.pushOperation(g.concatenate, concatenated(x)...))
	case *ast.RelationalOpExpr:
		holds := g.compare(x, true)
		g.emit(vm.OP_LOADBOOL, target, 0, 1)
		g.land(holds)
		g.emit(vm.OP_LOADBOOL, target, 1, 0)
	case *ast.LogicalOpExpr:
		decided := g.test(g.push(x.Lhs), x.Operator == "or")
		g.free = free
		g.push(x.Rhs)
		g.land(decided)
		g.move(target, free)
	case *ast.FunctionExpr:
		g.closure(x, target)
	case *ast.TableExpr:
		g.move(target, g.pushTable(x.Fields))
	default:
		g.move(target, g.pushResults(x, 1))
	}
	g.free = free
	g.leave(line)
}

func (g *generator) move(target, source int) {
	if target != source {
		g.emit(vm.OP_MOVE, target, source, 0)
	}
}

func (g *generator) load(name string, target int) {
	switch v := g.resolve(name); v.reach {
	case inRegister:
		g.move(target, v.index)
	case inUpvalue:
		g.emit(vm.OP_GETUPVAL, target, v.index, 0)
	case inGlobals:
		g.emit(vm.OP_GETTABLE, target, g.pushConstant(g.globals), g.constantOperand(vm.LString(name)))
	}
}

func (g *generator) calculate(x *ast.ArithmeticOpExpr, target int) {
	var op int
	switch x.Operator {
	case "+":
		op = vm.OP_ADD
	case "-":
		op = vm.OP_SUB
	case "*":
		op = vm.OP_MUL
	case "/":
		op = vm.OP_DIV
	case "^":
		op = vm.OP_POW
	default:
		g.move(target, g.pushOperation(g.modulo, x.Lhs, x.Rhs))
		return
	}
	g.emit(op, target, g.operand(x.Lhs), g.operand(x.Rhs))
}

// concatenated flattens a chain, so that it builds one string.
func concatenated(x *ast.StringConcatOpExpr) []ast.Expr {
	const maxOperands = 32 // Each takes a register.
	operands := []ast.Expr{x.Lhs, x.Rhs}
	for len(operands) < maxOperands {
		last := len(operands) - 1
		rest, continues := operands[last].(*ast.StringConcatOpExpr)
		if !continues {
			break
		}
		operands = append(operands[:last], rest.Lhs, rest.Rhs)
	}
	return operands
}

func (g *generator) pushOperation(operator *vm.LFunction, operands ...ast.Expr) int {
	base := g.pushConstant(operator)
	for _, operand := range operands {
		g.push(operand)
	}
	g.emit(vm.OP_CALL, base, len(operands)+1, 2)
	g.free = base + 1
	return base
}

// jumpIf jumps when a condition's truth is the given one, and otherwise falls through.
func (g *generator) jumpIf(condition ast.Expr, truth bool) (taken jumps) {
	line, free := g.enter(condition), g.free
	switch x := condition.(type) {
	case *ast.UnaryNotOpExpr:
		taken = g.jumpIf(x.Expr, !truth)
	case *ast.RelationalOpExpr:
		taken = g.compare(x, truth)
	case *ast.LogicalOpExpr:
		deciding := x.Operator == "or"
		early := g.jumpIf(x.Lhs, deciding)
		if taken = g.jumpIf(x.Rhs, truth); deciding == truth {
			taken = append(early, taken...)
		} else {
			g.land(early)
		}
	default:
		taken = g.test(g.register(x), truth)
	}
	g.free = free
	g.leave(line)
	return taken
}

func (g *generator) test(register int, truth bool) jumps {
	g.emit(vm.OP_TEST, register, 0, flagOf(truth))
	return g.jump(vm.OP_JMP, 0)
}

func (g *generator) compare(x *ast.RelationalOpExpr, truth bool) jumps {
	left, right := g.operand(x.Lhs), g.operand(x.Rhs)
	switch x.Operator {
	case "==":
		g.emit(vm.OP_EQ, flagOf(truth), left, right)
	case "~=":
		g.emit(vm.OP_EQ, flagOf(!truth), left, right)
	case "<":
		g.emit(vm.OP_LT, flagOf(truth), left, right)
	case ">":
		g.emit(vm.OP_LT, flagOf(truth), right, left)
	case "<=":
		g.emit(vm.OP_LE, flagOf(truth), left, right)
	default:
		g.emit(vm.OP_LE, flagOf(truth), right, left)
	}
	return g.jump(vm.OP_JMP, 0)
}

func flagOf(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (g *generator) closure(x *ast.FunctionExpr, target int) {
	inner := g.generate(g, x)
	g.emitWide(vm.OP_CLOSURE, target, len(g.proto.FunctionPrototypes))
	g.proto.FunctionPrototypes = append(g.proto.FunctionPrototypes, inner.proto)
	for _, source := range inner.upvalues {
		if source.reach == inRegister {
			g.emit(vm.OP_MOVE, 0, source.index, 0)
		} else {
			g.emit(vm.OP_GETUPVAL, 0, source.index, 0)
		}
	}
}

func (g *generator) pushTable(fields []*ast.Field) int {
	table, creation := g.reserve(1), g.here()
	g.emit(vm.OP_NEWTABLE, table, 0, 0)
	listed, waiting, batches := 0, 0, 0
	flush := func() {
		if batches++; batches <= maxOperand {
			g.emit(vm.OP_SETLIST, table, max(waiting, 0), batches)
		} else {
			g.emit(vm.OP_SETLIST, table, max(waiting, 0), 0)
			g.emitWord(batches)
		}
		waiting, g.free = 0, table+1
	}
	for i, field := range fields {
		switch free := g.free; {
		case field.Key != nil:
			g.emit(vm.OP_SETTABLE, table, g.operand(field.Key), g.operand(field.Value))
			g.free = free
			continue
		case i == len(fields)-1 && isOpenEnded(field.Value):
			g.pushResults(field.Value, allResults)
			waiting = allResults
		default:
			g.push(field.Value)
			waiting++
		}
		if listed++; waiting == vm.FieldsPerFlush {
			flush()
		}
	}
	if waiting != 0 {
		flush()
	}
	keyed := len(fields) - listed
	if len(fields) == 0 {
		keyed = 1 // Or its first field would make room for 32.
	}
	g.proto.Code[creation] |= uint32(min(keyed, maxOperand)<<9 | min(listed, maxOperand))
	return table
}
