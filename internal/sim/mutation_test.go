package sim

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A mutation breaks one rule in a copy of the production code. The simulator must notice.
type mutation struct {
	name, file, rule, broken string
	// verdict is a pattern for the invariant that must report it.
	verdict string
}

var mutations = []mutation{
	{"vote twice", "leader/election.go", "request.Epoch > e.spent()", "request.Epoch >= e.spent()", "voted twice"},
	{"half is a majority", "quorum/voters.go", "(len(g.voters)+1)/2 + 1", "(len(g.voters) + 1) / 2", "without a majority|two leaders"},
	{"answer before saving", "leader/election.go", "return e.vote, e.voteChange", "return e.vote, 0", "unsaved vote"},
	{"forget the vote", "internal/decide/restore.go", "vote := last.Vote", "vote := model.Vote{}", "voted twice|unsaved vote"},
	{"adopt an older config", "internal/decide/hello.go", "case theirEpoch > epoch:", "case theirEpoch != epoch:", "config epoch"},
}

func TestMutationsAreCaught(t *testing.T) {
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", m.overlay(t), "-vet=off", ".",
				"-run", "^TestSeeds$", "-seeds", "3000").CombinedOutput()
			if err == nil || !regexp.MustCompile(`seed \d+: .*(`+m.verdict+`)`).Match(output) {
				t.Fatalf("the simulator did not report %q: %v\n%s", m.verdict, err, output)
			}
		})
	}
}

// overlay writes the broken copy, and the file that makes the compiler use it.
func (m mutation) overlay(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	original, err := filepath.Abs(filepath.Join("..", "..", m.file))
	must(err)
	source, err := os.ReadFile(original)
	must(err)
	if n := strings.Count(string(source), m.rule); n != 1 {
		t.Fatalf("%s has %q %d times; update the mutation", m.file, m.rule, n)
	}
	dir := t.TempDir()
	broken, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	must(os.WriteFile(broken, []byte(strings.Replace(string(source), m.rule, m.broken, 1)), 0o600))
	text, err := json.Marshal(map[string]map[string]string{"Replace": {original: broken}})
	must(err)
	must(os.WriteFile(overlay, text, 0o600))
	return overlay
}
