// Package mutant shows that a simulator can fail: it breaks one rule at a time in
// a copy of the code, and requires the simulator to notice. Production code has no switch for it.
//
// The simulator's tests take the flags -first and -seeds, and report "seed N: what is wrong".
package mutant

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Edit replaces a rule in a file, which is named from the module's root. In the
// broken text, $rule is the original, and $on is true while the mutation is.
type Edit struct{ Mutation, File, Rule, Broken string }

// Program is the tests of the current package with all mutations compiled in. Its environment switches one on.
type Program string

// Catches runs a test's seeds under a mutation, from first to before end, until one fails with a report that matches the verdict.
func (p Program) Catches(t *testing.T, mutation, test, verdict string, first, end uint64) {
	t.Helper()
	// A mutation may break other invariants too, such as recovery. Those do not count.
	for next, pattern := first, regexp.MustCompile(verdict); next < end; {
		seed, report := p.firstFailure(t, mutation, test, next, end)
		if next = max(next, seed) + 1; pattern.MatchString(report) {
			t.Logf("%s: seed %d: %s", mutation, seed, report)
			if _, report := p.firstFailure(t, "", test, seed, next); report != "" {
				t.Fatalf("the seed fails without the mutation too: %s", report)
			}
			return
		}
	}
	t.Fatalf("the simulator did not report %q", verdict)
}

// firstFailure runs the seeds up to end under a mutation. The report is empty if all pass.
func (p Program) firstFailure(t *testing.T, mutation, test string, first, end uint64) (seed uint64, report string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), string(p), "-test.run", "^"+test+"$", "-first", fmt.Sprint(first), "-seeds", fmt.Sprint(end-first))
	command.Env = append(os.Environ(), "MUTATION="+mutation, "GOMAXPROCS=1")
	output, err := command.CombinedOutput()
	if err == nil {
		return end, ""
	}
	failure := regexp.MustCompile(`seed (\d+): (.*)`).FindStringSubmatch(string(output))
	if failure == nil {
		t.Fatalf("%v\n%s", err, output)
	}
	seed, _ = strconv.ParseUint(failure[1], 10, 64) // The pattern admits only digits.
	return seed, failure[2]
}

// Build compiles the tests over edited copies of the sources. root is the way to the module's root.
func Build(t *testing.T, root string, edits []Edit) Program {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := filepath.Abs(root)
	must(err)
	sources := map[string]string{}
	for _, e := range edits {
		path := filepath.Join(root, e.File)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			must(err)
			sources[path] = string(source)
		}
		if n := strings.Count(sources[path], e.Rule); n != 1 {
			t.Fatalf("%s has %q %d times; update the mutation", e.File, e.Rule, n)
		}
		broken := strings.NewReplacer("$rule", e.Rule, "$on", fmt.Sprintf("(mutationOn == %q)", e.Mutation)).Replace(e.Broken)
		sources[path] = strings.Replace(sources[path], e.Rule, broken, 1)
		dir := filepath.Dir(path)
		sources[filepath.Join(dir, "mutant.go")] = "package " + filepath.Base(dir) + `; import "os"; var mutationOn = os.Getenv("MUTATION")`
	}
	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(os.WriteFile(replace[path], []byte(source), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutant")
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(err)
	must(os.WriteFile(overlay, text, 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-o", program, "-overlay", overlay, "-vet=off", ".").CombinedOutput(); err != nil {
		t.Fatalf("the mutations do not compile: %v\n%s", err, output)
	}
	return Program(program)
}
