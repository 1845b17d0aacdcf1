package style

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// global names a package-level variable.
type global struct{ dir, name string }

// globals maps each package-level variable to its declarations, of which build
// tags and external test packages allow several.
type globals map[global][]ast.Spec

var mutatingBuiltins = []string{"clear", "copy", "delete"}

func findGlobals(sources []source) globals {
	all := globals{}
	for _, s := range sources {
		for _, decl := range s.syntax.Decls {
			vars, ok := decl.(*ast.GenDecl)
			if !ok || vars.Tok != token.VAR {
				continue
			}
			for _, spec := range vars.Specs {
				for _, name := range spec.(*ast.ValueSpec).Names {
					key := global{s.dir(), name.Name}
					all[key] = append(all[key], spec)
				}
			}
		}
	}
	return all
}

func checkGlobals(s source, all globals, found report) {
	ast.Inspect(s.syntax, func(node ast.Node) bool {
		for _, target := range writtenBy(node) {
			if name := all.rootOf(s, target); name != "" {
				found(target, "package variable %s is changed or has its address taken", name)
			}
		}
		return true
	})
}

// writtenBy returns the expressions that a node changes or lets others change.
func writtenBy(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		if node.Tok != token.DEFINE {
			return node.Lhs
		}
	case *ast.RangeStmt:
		if node.Tok == token.ASSIGN {
			return []ast.Expr{node.Key, node.Value}
		}
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.UnaryExpr:
		if node.Op == token.AND {
			return []ast.Expr{node.X}
		}
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok && name.Obj == nil && slices.Contains(mutatingBuiltins, name.Name) {
			return node.Args[:min(1, len(node.Args))]
		}
	}
	return nil
}

// rootOf returns the package-level variable that an expression is part of, or "".
func (all globals) rootOf(s source, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		if all.declares(s, expr) {
			return expr.Name
		}
	case *ast.SelectorExpr:
		if qualifier, ok := expr.X.(*ast.Ident); ok && strings.HasPrefix(s.importNamed(qualifier), modulePath+"/") {
			return qualifier.Name + "." + expr.Sel.Name
		}
		return all.rootOf(s, expr.X)
	case *ast.IndexExpr:
		return all.rootOf(s, expr.X)
	case *ast.SliceExpr:
		return all.rootOf(s, expr.X)
	case *ast.StarExpr:
		return all.rootOf(s, expr.X)
	case *ast.ParenExpr:
		return all.rootOf(s, expr.X)
	}
	return ""
}

// declares relies on the parser, which resolves names within one file: a name it
// left unresolved is declared at package level in another file, if anywhere.
func (all globals) declares(s source, name *ast.Ident) bool {
	return name.Name != "_" && slices.ContainsFunc(all[global{s.dir(), name.Name}], func(spec ast.Spec) bool {
		return name.Obj == nil || name.Obj.Decl == spec
	})
}
