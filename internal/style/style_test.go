package style

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestRepository(t *testing.T) {
	sources, err := parseTree(os.DirFS("../.."))
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range decisionPackages {
		if !slices.ContainsFunc(sources, func(s source) bool { return s.dir() == dir }) {
			t.Errorf("decision package %s has no files: was it moved?", dir)
		}
	}
	for _, finding := range check(sources) {
		t.Error(finding)
	}
}

// fixture is a file and the one finding that it must cause, or "" for none.
type fixture struct{ path, code, want string }

func function(lines int) string { return "func f() {" + strings.Repeat("\n", lines-1) + "}" }

func TestShapeRules(t *testing.T) {
	checkFixtures(t, []fixture{
		{"api/a.go", "package p;" + function(70), ""},
		{"api/a_test.go", "package p;" + function(71), "a_test.go:1: function has 71 lines"},
		{"api/a.go", "package p; var f = func() {" + strings.Repeat("\n", 70) + "}", "function has 71 lines"},
		{"api/a.go", "package p" + strings.Repeat("\n", 600), ""},
		{"api/a.go", "package p" + strings.Repeat("\n", 601), "file has 601 lines"},
		{"api/a.go", "package p; func init() {}", "init function"},
		{"api/a.go", "package p; func (T) init() {}", ""},
		{"util/a.go", "package util", "package util"},
		{".tools/a.go", "package util", ""},
	})
}

func TestPurityRules(t *testing.T) {
	checkFixtures(t, []fixture{
		{"leader/a.go", `package p; import "net"`, "imports net"},
		{"leader/a.go", `package p; import "net/netip"`, ""},
		{"monitor/a.go", `package p; import "sync/atomic"`, "imports sync/atomic"},
		{"quorum/a.go", `package p; import "github.com/redis/go-redis/v9"`, "imports github.com/redis"},
		{"promote/a.go", `package p; import "` + modulePath + `/api"`, "imports " + modulePath + "/api"},
		{"promote/a.go", `package p; import "` + modulePath + `/internal/model"`, ""},
		{"internal/model/a.go", `package p; import "time"; var now = time.Now`, "time.Now"},
		{"internal/decide/a.go", `package p; import clock "time"; func f() { clock.Sleep(1) }`, "time.Sleep"},
		{"leader/a.go", `package p; import . "time"`, "dot import"},
		{"leader/a.go", `package p; import "time"; func f(time T) { time.After(1) }`, ""},
		{"leader/a.go", `package p; import "math/rand/v2"; var n = rand.IntN(2)`, "rand.IntN"},
		{"leader/a.go", `package p; import "math/rand/v2"; func f(r *rand.Rand) { r.IntN(2) }`, ""},
		{"leader/a.go", "package p; func f() { go f() }", "goroutine"},
		{"leader/a.go", "package p; type T chan int", "channel"},
		{"leader/a.go", "package p; func f(c C) { <-c }", "channel"},
		{"leader/a.go", "package p; func f(c C) { c <- 1 }", "channel"},
		{"leader/a_test.go", `package p; import "os"; func f() { go f() }`, ""},
		{"leaderboard/a.go", `package p; import "os"; func f() { go f() }`, ""},
	})
}

func TestPackageStateRules(t *testing.T) {
	checkFixtures(t, []fixture{
		{"api/a.go", "package p; var n int; func f() { n = 1 }", "variable n"},
		{"api/a.go", "package p; var n int; func f() { n++ }", "variable n"},
		{"api/a.go", "package p; var n int; var p = &n", "variable n"},
		{"api/a.go", "package p; var n int; func f() { for n = range 3 {} }", "variable n"},
		{"api/a.go", "package p; func f() { table[0].field = 1 }", "variable table"},
		{"api/a.go", "package p; func f() { delete(table, 0) }", "variable table"},
		{"cmd/a.go", `package p; import "` + modulePath + `/api"; func f() { api.Limit = 1 }`, "variable api.Limit"},
		{"api/a.go", "package p; func f() { table := table[0]; table.field = 1 }", ""},
		{"api/a.go", "package p; var n int; func f(n int) { n = 1 }", ""},
		{"api/a.go", "package p; var _ I = T{}; func f() { _ = table }", ""},
		{"api/a_test.go", `package p; import "flag"; var seeds = flag.Int("seeds", 1, ""); func f() int { return *seeds }`, ""},
	})
}

func checkFixtures(t *testing.T, fixtures []fixture) {
	t.Helper()
	for _, f := range fixtures {
		sources, err := parseTree(fstest.MapFS{
			f.path:         {Data: []byte(f.code)},
			"api/table.go": {Data: []byte("package p; var table = map[int]*T{}")},
		})
		if err != nil {
			t.Fatal(err)
		}
		got := check(sources)
		if f.want == "" && len(got) != 0 || f.want != "" && (len(got) != 1 || !strings.Contains(got[0], f.want)) {
			t.Errorf("%s: %q\ngot %q, want %q", f.path, f.code, got, f.want)
		}
	}
}
