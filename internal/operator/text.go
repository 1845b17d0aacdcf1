package operator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

func line(format string, args ...any) string { return Escape(fmt.Sprintf(format, args...)) + "\n" }

// String is for a terminal.
func (s Status) String() string {
	var parts []string
	for _, g := range s.Groups {
		parts = append(parts, g.text())
	}
	text := strings.Join(append(parts, s.clusterSummaries()...), "\n")
	for _, asked := range s.Asked {
		if asked.Error != "" {
			text += line("warning: no answer from supervisor %s: %s", asked.Addr, asked.Error)
		}
	}
	return text
}

func (s Status) clusterSummaries() (summaries []string) {
	type tally struct{ shards, working, slots int }
	clusters := map[string]tally{}
	for _, g := range s.Groups {
		sum := clusters[g.Cluster]
		if sum.shards++; g.Working {
			sum.working, sum.slots = sum.working+1, sum.slots+g.SlotCount
		}
		clusters[g.Cluster] = sum
	}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		if sum := clusters[name]; name != "" {
			summaries = append(summaries, line("cluster %s: %d of the %d shards shown are working, with %d slots", name, sum.working, sum.shards, sum.slots))
		}
	}
	return summaries
}

func (g Group) text() string {
	mode, health := string(g.Mode), "ok"
	switch {
	case g.CommittedMembers > 0:
		mode += fmt.Sprintf(" (committed members: %d)", g.CommittedMembers)
	case len(g.Members) > 0:
		mode += fmt.Sprintf(" (last known members: %d)", len(g.Members))
	}
	if !g.Working {
		health = "NO WORKING PRIMARY"
	}
	if g.Switching {
		health += ", switching over"
	}
	if g.Paused {
		health += ", PAUSED (no failover until picket group resume)"
	}
	text := line("%s: %s", g.Name, health)
	if g.Cluster != "" {
		text += line("  shard of %s, slots %s", g.Cluster, cmp.Or(g.Slots, "none"))
	}
	text += line("  primary %s, epoch %v, durability %s", g.Primary, g.Epoch, mode) + g.table()
	text += line("  supervisors (quorum %d):", g.Quorum) + voterLines(g.Supervisors)
	if g.Problem != "" {
		text += line("  problem: %s", g.Problem)
	}
	for _, warning := range g.Warnings {
		text += line("  warning: %s", warning)
	}
	return text
}

func voterLines(voters []snapshot.Peer) (text string) {
	for _, voter := range voters {
		if voter.Down {
			voter.Addr += " (down)"
		}
		text += line("    %s  %s", voter.ID, voter.Addr)
	}
	return text
}

func (g Group) table() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		if g.Mode != modeMajority {
			cells = cells[:len(cells)-3]
		}
		for i, cell := range cells {
			cells[i] = Escape(cell)
		}
		_, _ = fmt.Fprintln(table, "  "+strings.Join(cells, "\t")) // A Builder never fails.
	}
	row("NODE", "ROLE", "STATE", "OFFSET", "AS OF", "MEMBER", "INTACT", "ID")
	yesNo := map[bool]string{false: "no", true: "yes"}
	for _, node := range g.Nodes {
		offset, age, member, intact, id := "-", "-", "-", "-", "-"
		if node.Role != snapshot.Unknown {
			offset, member = strconv.FormatInt(int64(node.Offset), 10), yesNo[node.Member]
			age = (time.Duration(node.InfoAgeMS) * time.Millisecond).Round(time.Second).String() + " ago"
		}
		if own := node.Durability; own.Node != "" {
			intact, id = yesNo[own.Intact], string(own.Node)
		}
		if node.Down {
			intact = "-" // That depends on how it comes back.
		}
		row(node.Addr, string(node.Role), g.state(node), offset, age, member, intact, id)
	}
	_ = table.Flush()
	return text.String()
}

func (g Group) state(node Node) string {
	switch {
	case node.Down:
		return "down"
	case node.Role == snapshot.Unknown:
		return "unknown"
	case node.Loading:
		return "loading"
	case node.Role == snapshot.Replica && !node.LinkUp:
		return "link down"
	case node.Role == snapshot.Replica && node.Upstream != g.Primary:
		return "follows " + node.Upstream
	default:
		return "up"
	}
}
