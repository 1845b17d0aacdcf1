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

These are all the commands of a [data node](node.md). Those that Redis 7.2 has take its options, apart from the [differences](node.md#differences-from-redis). The last section lists what is [absent](#absent).
A *write* is refused by a read-only replica and held by a write pause.
`

// absences lists commands of Redis that the node lacks.
func absences() []struct{ feature, commands string } {
	return []struct{ feature, commands string }{
		{"Modules, and so all of their commands, such as `JSON.*`, `FT.*`, `TS.*` and `BF.*`", "module|load module|loadex module|unload"},
		{"Redis 8's vector sets", "vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim"},
		{"Redis 8's arrays", `arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset arnext arop
			arring arscan arseek arset`},
		{"Redis 8's additions to strings and hashes", "delex digest increx hgetex"},
		{"Redis 8's additions to streams", "xackdel xcfgset xdelex xidmprecord xnack"},
		{"Redis 8's atomic slot migration and statistics", "cluster|migration cluster|syncslots trimslots cluster|slot-stats hotkeys"},
	}
}

func spelled(name string) string {
	return "`" + strings.ToUpper(strings.ReplaceAll(name, "|", " ")) + "`"
}

func absentSection() string {
	section := "\n## Absent\n\n| Feature | Commands |\n|---|---|\n"
	for _, absence := range absences() {
		var names []string
		for name := range strings.FieldsSeq(absence.commands) {
			names = append(names, spelled(name))
		}
		section += fmt.Sprintf("| %s | %s |\n", absence.feature, strings.Join(names, ", "))
	}
	return section + "\n`DEBUG` has only the subcommands above.\n"
}

func TestManualCallsNoCommandAbsentThatExists(t *testing.T) {
	absent := absentSection()
	for _, parent := range server.Commands() {
		for _, cmd := range append([]command.Command{parent}, parent.Subcommands...) {
			if cmd.Name != "debug" && strings.Contains(absent, spelled(cmd.Name)) {
				t.Errorf("%s exists", cmd.Name)
			}
		}
	}
}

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
			rows[parent.Group] += fmt.Sprintf("| %s | %s | %s |\n", spelled(cmd.Name), cmd.Summary, strings.Join(traits, ", "))
		}
	}
	page := manualIntroduction
	for _, group := range slices.Sorted(maps.Keys(rows)) {
		page += fmt.Sprintf("\n## `%s`\n\n| Command | What it does | Kind |\n|---|---|---|\n%s", group, rows[group])
	}
	return page + absentSection()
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
