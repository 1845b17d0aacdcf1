package lua

import (
	"slices"

	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

type loop struct {
	firstLocal int
	breaks     jumps
}

func (g *generator) statements(all []ast.Stmt) {
	for _, statement := range all {
		line := g.enter(statement)
		g.statement(statement)
		g.free = len(g.locals)
		g.leave(line)
	}
}

// block runs statements in a scope of their own, which begins with the named registers.
func (g *generator) block(body []ast.Stmt, names ...string) {
	first := len(g.locals)
	g.free = first
	g.reserve(len(names))
	g.declare(names...)
	g.statements(body)
	g.endScope(first)
}

func (g *generator) statement(statement ast.Stmt) {
	switch s := statement.(type) {
	case *ast.AssignStmt:
		g.assign(s.Lhs, s.Rhs)
	case *ast.LocalAssignStmt:
		g.assignLocals(s)
	case *ast.FuncDefStmt:
		g.define(s)
	case *ast.FuncCallStmt:
		g.pushResults(s.Expr, 0)
	case *ast.DoBlockStmt:
		g.block(s.Stmts)
	case *ast.IfStmt:
		g.choose(s)
	case *ast.WhileStmt, *ast.RepeatStmt, *ast.NumberForStmt, *ast.GenericForStmt:
		g.iterate(s)
	case *ast.ReturnStmt:
		g.returnValues(s.Exprs)
	case *ast.BreakStmt:
		if g.loop == nil {
			g.refuse("no loop to break")
		}
		g.detach(g.loop.firstLocal)
		g.loop.breaks = append(g.loop.breaks, g.jump(vm.OP_JMP, 0)...)
	default: // A Redis replica could not load a library with one.
		g.refuse("Lua 5.1 has no goto")
	}
}

func (g *generator) assignLocals(s *ast.LocalAssignStmt) {
	// Only "local function f" has a last line, and only there can f see itself.
	if s.LastLine() != 0 {
		g.declare(s.Names...)
		g.into(s.Exprs[0], g.reserve(1))
		return
	}
	g.pushExactly(s.Exprs, len(s.Names))
	g.declare(s.Names...)
}

func (g *generator) define(s *ast.FuncDefStmt) {
	name := s.Name.Func
	if name == nil {
		name = &ast.AttrGetExpr{Object: s.Name.Receiver, Key: &ast.StringExpr{Value: s.Name.Method}}
		s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
	}
	g.assign([]ast.Expr{name}, []ast.Expr{s.Func})
}

// destination is a variable, or else the key of a table.
type destination struct {
	variable
	table, key int
}

// destination copies the locals that it uses if an assignment beside it might change them.
func (g *generator) destination(x ast.Expr, alone bool) destination {
	if name, isName := x.(*ast.IdentExpr); isName {
		if v := g.resolve(name.Value); v.reach != inGlobals {
			return destination{variable: v}
		}
		return destination{table: g.pushConstant(g.globals), key: g.constantOperand(vm.LString(name.Value))}
	}
	field, _ := x.(*ast.AttrGetExpr)
	if alone {
		return destination{table: g.register(field.Object), key: g.operand(field.Key)}
	}
	return destination{table: g.push(field.Object), key: g.push(field.Key)}
}

func (g *generator) assign(targets, values []ast.Expr) {
	alone := len(targets) == 1 && len(values) == 1
	destinations := make([]destination, len(targets))
	for i, target := range targets {
		destinations[i] = g.destination(target, alone)
	}
	switch first := destinations[0]; {
	case alone && first.reach == inRegister:
		g.into(values[0], first.index)
	case alone:
		g.store(first, g.register(values[0]))
	default:
		base := g.pushExactly(values, len(targets))
		for i, d := range slices.Backward(destinations) {
			g.store(d, base+i)
		}
	}
}

func (g *generator) store(d destination, register int) {
	switch d.reach {
	case inRegister:
		g.emit(vm.OP_MOVE, d.index, register, 0)
	case inUpvalue:
		g.emit(vm.OP_SETUPVAL, register, d.index, 0)
	case inGlobals:
		g.emit(vm.OP_SETTABLE, d.table, d.key, register)
	}
}

// choose walks a chain of elseif without recursion, so that its length is no nesting.
func (g *generator) choose(s *ast.IfStmt) {
	var done jumps
	for s != nil {
		otherwise, rest := g.jumpIf(s.Condition, false), s.Else
		if g.block(s.Then); len(rest) > 0 {
			done = append(done, g.jump(vm.OP_JMP, 0)...)
		}
		g.land(otherwise)
		if s = nil; len(rest) == 1 {
			s, _ = rest[0].(*ast.IfStmt)
		}
		if s == nil {
			g.block(rest)
		}
	}
	g.land(done)
}

func (g *generator) iterate(statement ast.Stmt) {
	outer, first, start := g.loop, len(g.locals), g.here()
	g.loop = &loop{firstLocal: first}
	switch s := statement.(type) {
	case *ast.WhileStmt:
		g.loop.breaks = g.jumpIf(s.Condition, false)
		g.block(s.Stmts)
		g.aim(g.jump(vm.OP_JMP, 0), start)
	case *ast.RepeatStmt:
		g.statements(s.Stmts)
		done := g.jumpIf(s.Condition, true)
		g.detach(first)
		g.aim(g.jump(vm.OP_JMP, 0), start)
		g.land(done)
	case *ast.NumberForStmt:
		g.count(s)
	case *ast.GenericForStmt:
		g.pushExactly(s.Exprs, 3)
		g.declare("(iterator)", "(state)", "(control)")
		entry := g.jump(vm.OP_JMP, 0)
		g.block(s.Stmts, s.Names...)
		g.land(entry)
		g.emit(vm.OP_TFORLOOP, first, 0, len(s.Names))
		g.aim(g.jump(vm.OP_JMP, 0), entry[0]+1)
	}
	g.endScope(first)
	g.land(g.loop.breaks)
	g.loop = outer
}

func (g *generator) count(s *ast.NumberForStmt) {
	base := g.free
	g.pushBound(s.Init, "initial value")
	g.pushBound(s.Limit, "limit")
	g.pushBound(s.Step, "step")
	g.declare("(index)", "(limit)", "(step)")
	entry := g.jump(vm.OP_FORPREP, base)
	g.block(s.Stmts, s.Name)
	g.land(entry)
	g.aim(g.jump(vm.OP_FORLOOP, base), entry[0]+1)
}

func (g *generator) pushBound(x ast.Expr, role string) {
	switch x.(type) {
	case nil:
		g.pushConstant(vm.LNumber(1))
	case *ast.NumberExpr, *ast.UnaryLenOpExpr:
		g.push(x)
	default:
		g.pushOperation(g.loopBound, x, &ast.StringExpr{Value: role})
	}
}

func (g *generator) returnValues(values []ast.Expr) {
	if len(values) == 1 {
		if call, isCall := values[0].(*ast.FuncCallExpr); isCall && !call.AdjustRet {
			g.emit(vm.OP_RETURN, g.call(call, vm.OP_TAILCALL, allResults), 0, 0)
			return
		}
	}
	base := g.free
	g.emit(vm.OP_RETURN, base, g.pushAll(values)+1, 0)
}
