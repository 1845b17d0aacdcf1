package style

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// decisionPackages are directories. Each entry here and in impureImports covers
// what lies below it too.
var decisionPackages = []string{
	"monitor",
	"quorum",
	"leader",
	"promote",
	"internal/model", "internal/fleet",
	"internal/decide", "internal/node/member", "internal/node/backlog",
	"internal/slot", "internal/nodetable", "internal/clusteradmin/plan",
	"internal/diagnosis", "internal/operator/snapshot",
	"internal/node/bus", "internal/node/cluster", "internal/node/shardlog",
}

var impureImports = []string{
	"context", "crypto/rand", "io/ioutil", "log", "net", "os", "sync", "syscall",
	"github.com/hashicorp/memberlist",
	"github.com/redis/go-redis",
	"github.com/spf13/viper",
	"go.uber.org/zap",
	"golang.org/x/sync",
	"golang.org/x/sys",
}

var clockFunctions = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTicker", "NewTimer", "Ticker", "Timer"}

// seededRandomness is the part of math/rand that leaves the global source alone.
var seededRandomness = []string{"New", "NewSource", "NewPCG", "NewChaCha8", "NewZipf", "Rand", "Source", "Source64", "PCG", "ChaCha8", "Zipf"}

func within(name string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
}

func isDecisionPackage(dir string) bool { return within(dir, decisionPackages) }

func isPureImport(name string) bool {
	if dir, ours := strings.CutPrefix(name, modulePath+"/"); ours {
		return isDecisionPackage(dir)
	}
	return name == "net/netip" || !within(name, impureImports)
}

func checkPurity(s source, found report) {
	ast.Inspect(s.syntax, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			if !isPureImport(importPath(node)) {
				found(node, "decision code imports %s", importPath(node))
			} else if node.Name != nil && node.Name.Name == "." {
				found(node, "decision code hides its calls behind a dot import")
			}
		case *ast.SelectorExpr:
			checkPureCall(s, node, found)
		case *ast.GoStmt:
			found(node, "decision code starts a goroutine")
		case *ast.ChanType, *ast.SendStmt, *ast.SelectStmt:
			found(node, "decision code uses a channel")
		case *ast.UnaryExpr:
			if node.Op == token.ARROW {
				found(node, "decision code uses a channel")
			}
		}
		return true
	})
}

func checkPureCall(s source, selector *ast.SelectorExpr, found report) {
	qualifier, ok := selector.X.(*ast.Ident)
	if !ok {
		return
	}
	switch name := selector.Sel.Name; s.importNamed(qualifier) {
	case "time":
		if slices.Contains(clockFunctions, name) {
			found(selector, "decision code uses the clock through time.%s", name)
		}
	case "math/rand", "math/rand/v2":
		if !slices.Contains(seededRandomness, name) {
			found(selector, "decision code uses global randomness through rand.%s", name)
		}
	}
}
