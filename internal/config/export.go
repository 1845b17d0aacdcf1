package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
)

// SentinelConf returns a file from which Redis Sentinel or Valkey Sentinel
// carries on. It holds passwords. The state must have s's groups, in their order.
func (s Supervisor) SentinelConf(state model.State) (text string, warnings []string) {
	out := exporter{Supervisor: s, addresses: make(map[string]string)}
	for _, host := range state.Hosts {
		out.addresses[host.Name] = host.IP
	}
	out.text.WriteString("# Written by picket config export. Settings that only Picket knows are comments.\n")
	out.settings("")
	out.users()
	for _, line := range s.source.catalog.skipped {
		out.line(line.Args...)
	}
	if state.ID != "" {
		out.line("sentinel", "myid", string(state.ID))
	}
	out.line("sentinel", "current-epoch", state.CurrentEpoch.String())
	for i, group := range state.Groups {
		if group.Cluster != nil {
			out.warnings = append(out.warnings, fmt.Sprintf("the cluster %q is left out, as Sentinel cannot supervise one", group.Name))
			continue
		}
		out.group(group, s.Groups[i].Quorum)
	}
	return out.text.String(), out.warnings
}

type exporter struct {
	Supervisor
	addresses map[string]string
	text      strings.Builder
	warnings  []string
}

func (x *exporter) line(words ...string) { x.text.WriteString(directive.Join(words) + "\n") }

// settings writes what was given, as it was given: a relative path stays relative.
func (x *exporter) settings(group string) {
	entries := x.current(group)
	for _, row := range x.source.catalog.of(group) {
		if row.exportedApart {
			continue
		}
		for _, e := range entries[row.name] {
			// Sentinel would take an empty password or script for a real one.
			if e.layer == defaultLayer || (row.scope != serverScope && slices.Equal(e.values, []string{""})) {
				continue
			}
			if row.picketOnly {
				x.text.WriteString("# ")
			}
			x.line(e.words()...)
		}
	}
}

// words spells an entry as Redis and Valkey both read it.
func (e entry) words() []string {
	values := e.values
	switch usage := e.setting.usage; {
	case len(values) == 0:
		values = []string{""}
	case strings.HasPrefix(usage, "yes|no"), usage == ignoredUsage && len(values) == 1:
		values = []string{strictSwitch(values[0])}
	case usage == "PORT", usage == "COUNT":
		n, _ := strconv.ParseInt(values[0], 10, 64) // It has been checked. Redis takes no sign or leading zero.
		values = []string{strconv.FormatInt(n, 10)}
	}
	switch e.setting.scope {
	case serverScope:
		return append([]string{e.setting.name}, values...)
	case supervisorScope:
		return append([]string{"sentinel", e.setting.name}, values...)
	default:
		return append([]string{"sentinel", e.setting.name, e.group}, values...)
	}
}

func (x *exporter) users() {
	for _, user := range x.Users {
		x.checkRules(user)
	}
	if x.ACLFile != "" {
		return
	}
	implied := passwordUser(x.source.byGroup[""].text("requirepass"))
	for _, user := range x.Users {
		if user.Name() != acl.DefaultName || user.Line() != implied.Line() {
			x.line(append([]string{"user"}, withoutPicketRules(user.Words())...)...)
		}
	}
}

// checkRules warns of the rules that stop a Sentinel and that an export cannot leave out.
func (x *exporter) checkRules(user acl.User) {
	for _, selector := range user.Selectors() {
		for _, rule := range selector.Commands() {
			switch {
			case x.ACLFile != "" && isPicketRule(rule):
				x.warnings = append(x.warnings, fmt.Sprintf("Sentinel will not start: the user %.64q of the aclfile has the rule %s", user.Name(), rule))
			case strings.HasPrefix(rule[1:], "sentinel|") && strings.Contains(rule, "primar"):
				x.warnings = append(x.warnings, fmt.Sprintf("Redis Sentinel will not start: the user %.64q has the rule %s, which is Valkey's", user.Name(), rule))
			}
		}
	}
}

// withoutPicketRules takes a user's name and rules. A dropped rule leaves behind the parenthesis that ends its selector.
func withoutPicketRules(words []string) (kept []string) {
	for i, word := range words {
		switch {
		case i == 0 || !isPicketRule(word):
			kept = append(kept, word)
		case strings.HasSuffix(word, ")"):
			kept[len(kept)-1] += ")"
		}
	}
	return kept
}

// isPicketRule finds a rule about one of Picket's own subcommands, which Sentinel would refuse.
func isPicketRule(rule string) bool {
	return strings.HasPrefix(rule, "+sentinel|picket-") || strings.HasPrefix(rule, "-sentinel|picket-")
}

func (x *exporter) group(g model.GroupState, quorum int) {
	x.text.WriteString("\n")
	x.line("sentinel", "monitor", g.Name, x.host(g.Primary), g.Primary.PortText(), fmt.Sprint(quorum))
	x.settings(g.Name)
	x.line("sentinel", "config-epoch", g.Name, g.ConfigEpoch.String())
	x.line("sentinel", "leader-epoch", g.Name, g.Vote.Epoch.String())
	// Sentinel will not start with one replica under two names.
	seen := map[model.Addr]bool{x.locate(g.Primary): true}
	for _, replica := range g.Replicas {
		if at := x.locate(replica.Addr); !seen[at] {
			seen[at] = true
			x.line("sentinel", "known-replica", g.Name, x.host(replica.Addr), replica.Addr.PortText())
		}
	}
	for _, voter := range g.Voters {
		x.line("sentinel", "known-sentinel", g.Name, x.host(voter.Addr), voter.Addr.PortText(), string(voter.ID))
	}
	if g.Durable != "" {
		x.warnings = append(x.warnings, fmt.Sprintf("the group %q has majority durability, and Sentinel cannot fail it over", g.Name))
	}
}

func (x *exporter) locate(addr model.Addr) model.Addr {
	if ip, known := x.addresses[addr.Host]; known {
		addr.Host = ip
	}
	return addr
}

// host keeps a name only where Sentinel may look it up.
func (x *exporter) host(addr model.Addr) string {
	if !x.ResolveNames {
		addr = x.locate(addr)
	}
	if err := x.checkHost(addr); err != nil {
		x.warnings = append(x.warnings, "Sentinel will not start: "+err.Error())
	}
	return addr.Host
}
