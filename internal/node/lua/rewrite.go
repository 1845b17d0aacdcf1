package lua

import (
	"math"
	"strconv"

	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const (
	// maxSyntaxDepth bounds the compiler's recursion.
	maxSyntaxDepth = 1000
	// maxConstantSearch bounds its time: it looks for each constant among all that the function has so far.
	maxConstantSearch = 200_000_000
)

// rewriter makes a syntax tree mean under gopher-lua what it means in Lua 5.1.
// It panics with a *vm.CompileError for one that is past a limit.
type rewriter struct {
	depth     int
	constants map[string]bool
	searched  int
}

func (r *rewriter) enter(node ast.PositionHolder) {
	if r.depth++; r.depth > maxSyntaxDepth {
		panic(&vm.CompileError{Line: node.Line(), Message: "chunk has too many syntax levels"})
	}
}

func (r *rewriter) constant(node ast.PositionHolder, text string) {
	r.constants[text] = true
	if r.searched += len(r.constants); r.searched > maxConstantSearch {
		panic(&vm.CompileError{Line: node.Line(), Message: "too many constants; pass data as arguments"})
	}
}

func (r *rewriter) function(f *ast.FunctionExpr) {
	outer := r.constants
	r.constants = map[string]bool{}
	r.block(f.Stmts)
	r.constants = outer
}

func (r *rewriter) block(statements []ast.Stmt) {
	for i, statement := range statements {
		r.enter(statement)
		statements[i] = r.statement(statement)
		r.depth--
	}
}

func (r *rewriter) statement(statement ast.Stmt) ast.Stmt {
	switch s := statement.(type) {
	case *ast.AssignStmt:
		r.list(s.Lhs)
		if r.list(s.Rhs); len(s.Lhs) > 1 {
			return assignInSteps(s)
		}
	case *ast.LocalAssignStmt:
		r.list(s.Exprs)
	case *ast.FuncCallStmt:
		r.each(&s.Expr)
	case *ast.DoBlockStmt:
		r.block(s.Stmts)
	case *ast.WhileStmt:
		r.each(&s.Condition)
		r.block(s.Stmts)
	case *ast.RepeatStmt:
		r.each(&s.Condition)
		r.block(s.Stmts)
	case *ast.IfStmt:
		r.each(&s.Condition)
		r.block(s.Then)
		r.block(s.Else)
	case *ast.NumberForStmt:
		r.each(&s.Init, &s.Limit, &s.Step)
		s.Init, s.Limit, s.Step = asBound(s.Init, "initial value"), asBound(s.Limit, "limit"), asBound(s.Step, "step")
		r.block(s.Stmts)
	case *ast.GenericForStmt:
		r.list(s.Exprs)
		r.block(s.Stmts)
	case *ast.FuncDefStmt:
		r.each(&s.Name.Func, &s.Name.Receiver)
		r.function(s.Func)
	case *ast.ReturnStmt:
		r.list(s.Exprs)
	case *ast.GotoStmt, *ast.LabelStmt: // A Redis replica could not load a library with one.
		panic(&vm.CompileError{Line: s.Line(), Message: "Lua 5.1 has no goto"})
	}
	return statement
}

func (r *rewriter) list(expressions []ast.Expr) {
	for i := range expressions {
		r.each(&expressions[i])
	}
}

func (r *rewriter) each(places ...*ast.Expr) {
	for _, place := range places {
		if *place != nil {
			r.enter(*place)
			*place = r.expression(*place)
			r.depth--
		}
	}
}

func (r *rewriter) expression(expression ast.Expr) ast.Expr {
	switch x := expression.(type) {
	case *ast.NumberExpr:
		r.constant(x, x.Value)
		x.Value = decimal(x)
	case *ast.StringExpr:
		r.constant(x, x.Value)
	case *ast.IdentExpr:
		r.constant(x, x.Value)
	case *ast.AttrGetExpr:
		r.each(&x.Object, &x.Key)
	case *ast.TableExpr:
		for _, field := range x.Fields {
			r.each(&field.Key, &field.Value)
		}
	case *ast.FuncCallExpr:
		r.constant(x, x.Method)
		r.each(&x.Func, &x.Receiver)
		r.list(x.Args)
	case *ast.LogicalOpExpr:
		r.each(&x.Lhs, &x.Rhs)
	case *ast.RelationalOpExpr:
		r.each(&x.Lhs, &x.Rhs)
	case *ast.ArithmeticOpExpr:
		r.each(&x.Lhs, &x.Rhs)
	case *ast.UnaryMinusOpExpr:
		r.each(&x.Expr)
	case *ast.UnaryNotOpExpr:
		r.each(&x.Expr)
	case *ast.FunctionExpr:
		r.function(x)
	case *ast.UnaryLenOpExpr:
		r.each(&x.Expr)
		return callHidden(x, lengthName, x.Expr)
	case *ast.StringConcatOpExpr:
		return r.concatenation(x)
	}
	return expression
}

func (r *rewriter) concatenation(x *ast.StringConcatOpExpr) ast.Expr {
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
	r.list(operands)
	return callHidden(x, concatName, operands...)
}

// decimal respells a number, since gopher-lua reads a leading zero as octal.
func decimal(x *ast.NumberExpr) string {
	f, valid := parseNumber(x.Value)
	switch {
	case !valid:
		panic(&vm.CompileError{Line: x.Line(), Message: "malformed number"})
	case math.IsInf(f, 0):
		return "inf"
	default:
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
}

func asBound(x ast.Expr, role string) ast.Expr {
	switch x.(type) {
	case nil, *ast.NumberExpr:
		return x
	default:
		return callHidden(x, boundName, x, at(x, &ast.StringExpr{Value: role}))
	}
}

// callHidden takes one value from each argument, and gives one.
func callHidden(origin ast.PositionHolder, name string, args ...ast.Expr) ast.Expr {
	switch last := args[len(args)-1].(type) {
	case *ast.FuncCallExpr:
		last.AdjustRet = true
	case *ast.Comma3Expr:
		last.AdjustRet = true
	}
	return at(origin, &ast.FuncCallExpr{Func: at(origin, &ast.IdentExpr{Value: name}), Args: args, AdjustRet: true})
}

// assignInSteps evaluates all of a multiple assignment before it assigns any. gopher-lua does not, and so cannot swap.
func assignInSteps(s *ast.AssignStmt) ast.Stmt {
	targets, values := at(s, &ast.LocalAssignStmt{}), at(s, &ast.LocalAssignStmt{Exprs: s.Rhs})
	declare := func(in *ast.LocalAssignStmt) ast.Expr {
		name := "(" + strconv.Itoa(len(targets.Names)+len(values.Names)) + ")"
		in.Names = append(in.Names, name)
		return at(s, &ast.IdentExpr{Value: name})
	}
	steps := make([]ast.Stmt, len(s.Lhs))
	for i, target := range s.Lhs {
		if index, isIndex := target.(*ast.AttrGetExpr); isIndex {
			targets.Exprs = append(targets.Exprs, index.Object, index.Key)
			index.Object, index.Key = declare(targets), declare(targets)
		}
		steps[len(steps)-1-i] = at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{declare(values)}})
	}
	return at(s, &ast.DoBlockStmt{Stmts: append([]ast.Stmt{targets, values}, steps...)})
}

// at gives a new node the line of the one that it replaces.
func at[T ast.PositionHolder](origin ast.PositionHolder, node T) T {
	node.SetLine(origin.Line())
	node.SetLastLine(origin.Line())
	return node
}
