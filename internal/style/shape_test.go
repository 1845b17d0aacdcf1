package style

import "go/ast"

const (
	maxFunctionLines = 70
	maxFileLines     = 600
)

func checkShape(s source, found report) {
	if lines := s.positions.File(s.syntax.Pos()).LineCount(); lines > maxFileLines {
		found(s.syntax, "file has %d lines, over the limit of %d", lines, maxFileLines)
	}
	if name := s.syntax.Name.Name; name == "util" || name == "utils" {
		found(s.syntax, "package %s must be named for its job", name)
	}
	ast.Inspect(s.syntax, func(node ast.Node) bool {
		if function, ok := node.(*ast.FuncDecl); ok && function.Recv == nil && function.Name.Name == "init" {
			found(node, "init function hides work from its callers")
		}
		switch node.(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			if lines := s.line(node.End()) - s.line(node.Pos()) + 1; lines > maxFunctionLines {
				found(node, "function has %d lines, over the limit of %d", lines, maxFunctionLines)
			}
			return false
		}
		return true
	})
}
