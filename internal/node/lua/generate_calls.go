package lua

import (
	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// isOpenEnded reports whether an expression may give any number of values.
func isOpenEnded(expression ast.Expr) bool {
	switch x := expression.(type) {
	case *ast.FuncCallExpr:
		return !x.AdjustRet
	case *ast.Comma3Expr:
		return !x.AdjustRet
	}
	return false
}

// pushResults takes some values from a call or from "...".
func (g *generator) pushResults(x ast.Expr, count int) int {
	if call, isCall := x.(*ast.FuncCallExpr); isCall {
		g.free = g.call(call, vm.OP_CALL, count)
	} else {
		if g.proto.IsVarArg == 0 {
			g.refuse("cannot use '...' outside a vararg function")
		}
		g.proto.IsVarArg &^= vm.VarArgNeedsArg
		g.emit(vm.OP_VARARG, g.free, count+1, 0)
	}
	return g.reserve(max(count, 0))
}

// pushAll returns how many values it pushed, or allResults.
func (g *generator) pushAll(values []ast.Expr) int {
	for i, value := range values {
		if i == len(values)-1 && isOpenEnded(value) {
			g.pushResults(value, allResults)
			return allResults
		}
		g.push(value)
	}
	return len(values)
}

// pushExactly evaluates all the values, then drops some or adds nils.
func (g *generator) pushExactly(values []ast.Expr, count int) int {
	base := g.free
	for i, value := range values {
		if i == len(values)-1 && isOpenEnded(value) {
			g.pushResults(value, max(count-i, 0))
		} else {
			g.push(value)
		}
	}
	if missing := base + count - g.free; missing > 0 {
		g.emit(vm.OP_LOADNIL, g.reserve(missing), base+count-1, 0)
	}
	g.free = base + count
	return base
}

// call returns the register of the first result.
func (g *generator) call(x *ast.FuncCallExpr, op, results int) int {
	line, base, name := g.enter(x), g.free, x.Method
	if x.Func != nil {
		g.push(x.Func)
		name = calleeName(x.Func)
	} else {
		g.push(x.Receiver)
		g.move(g.reserve(1), base)
		g.emit(vm.OP_GETTABLE, base, base, g.constantOperand(vm.LString(x.Method)))
		g.free = base + 2
	}
	slots := 0
	if g.pushAll(x.Args) != allResults {
		slots = g.free - base
	}
	g.proto.DbgCalls = append(g.proto.DbgCalls, vm.DbgCall{Name: name, Pc: g.here()})
	g.emit(op, base, slots, results+1)
	g.leave(line)
	return base
}

// calleeName is what a builtin calls itself when it refuses an argument.
func calleeName(callee ast.Expr) string {
	switch x := callee.(type) {
	case *ast.IdentExpr:
		return x.Value
	case *ast.AttrGetExpr:
		if key, isText := x.Key.(*ast.StringExpr); isText {
			return key.Value
		}
	}
	return "?"
}
