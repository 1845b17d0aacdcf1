package style

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

const modulePath = "github.com/picket-ha/picket"

// source is one parsed Go file.
type source struct {
	path      string
	syntax    *ast.File
	positions *token.FileSet
}

// report records a broken rule at a place in a file.
type report func(at ast.Node, format string, args ...any)

func (s source) dir() string { return path.Dir(s.path) }

func (s source) line(pos token.Pos) int { return s.positions.Position(pos).Line }

// importNamed returns the path of the import that a name refers to, or "".
func (s source) importNamed(name *ast.Ident) string {
	if name.Obj != nil {
		return "" // A declaration in this file shadows any import.
	}
	for _, spec := range s.syntax.Imports {
		local := path.Base(strings.TrimSuffix(importPath(spec), "/v2"))
		if spec.Name != nil {
			local = spec.Name.Name
		}
		if local == name.Name {
			return importPath(spec)
		}
	}
	return ""
}

func importPath(spec *ast.ImportSpec) string {
	unquoted, _ := strconv.Unquote(spec.Path.Value) // The parser has checked the quotes.
	return unquoted
}

// parseTree parses every Go file whatever its build tags, in the directories that go builds.
func parseTree(tree fs.FS) ([]source, error) {
	var sources []source
	positions := token.NewFileSet()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if entry.IsDir() || path.Ext(name) != ".go" {
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		syntax, err := parser.ParseFile(positions, name, text, 0)
		sources = append(sources, source{path: name, syntax: syntax, positions: positions})
		return err
	})
	return sources, err
}

// check returns every broken rule as "file:line: cause".
func check(sources []source) []string {
	var findings []string
	globals := findGlobals(sources)
	for _, s := range sources {
		found := func(at ast.Node, format string, args ...any) {
			findings = append(findings, fmt.Sprintf("%s:%d: %s", s.path, s.line(at.Pos()), fmt.Sprintf(format, args...)))
		}
		checkShape(s, found)
		checkGlobals(s, globals, found)
		if isDecisionPackage(s.dir()) && !strings.HasSuffix(s.path, "_test.go") {
			checkPurity(s, found)
		}
	}
	return findings
}
