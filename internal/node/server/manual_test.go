package server_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/server"
)

var updateManual = flag.Bool("update", false, "rewrite docs/commands.md")

const manualIntroduction = `# Commands

<!-- Generated: go test ./internal/node/server -run TestCommandsPage -update -->

These are all the commands of a [data node](node.md). Those that Redis 7.2 has take its options, apart from the [differences](node.md#differences-from-redis).
A *write* is refused by a read-only replica and held by a write pause.
`

func commandsPage() string {
	rows := map[string]string{}
	for _, parent := range server.Commands() {
		for _, cmd := range append([]command.Command{parent}, parent.Subcommands...) {
			if cmd.Run == nil {
				continue
			}
			var traits []string
			if cmd.Flags&command.Write != 0 {
				traits = append(traits, "write")
			}
			if cmd.Flags&command.Blocking != 0 {
				traits = append(traits, "blocking")
			}
			name := strings.ToUpper(strings.ReplaceAll(cmd.Name, "|", " "))
			rows[parent.Group] += fmt.Sprintf("| `%s` | %s | %s |\n", name, cmd.Summary, strings.Join(traits, ", "))
		}
	}
	page := manualIntroduction
	for _, group := range slices.Sorted(maps.Keys(rows)) {
		page += fmt.Sprintf("\n## `%s`\n\n| Command | What it does | Kind |\n|---|---|---|\n%s", group, rows[group])
	}
	return page
}

func TestCommandsPageIsCurrent(t *testing.T) {
	const path = "../../../docs/commands.md"
	if *updateManual {
		if err := os.WriteFile(path, []byte(commandsPage()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != commandsPage() {
		t.Errorf("docs/commands.md is stale (%v); run this test with -update", err)
	}
}
