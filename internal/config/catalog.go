package config

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/redisconf"
)

// catalog finds settings by name.
type catalog struct {
	settings []setting
	// foreign, which is sorted, names the directives that a supervisor accepts and has no use for.
	foreign []string
	// skipped collects the foreign lines as they are read, for an export.
	skipped []directive.Line
}

func newCatalog() *catalog {
	return &catalog{settings: settings(), foreign: redisconf.DataDirectives()}
}

// find knows the names that a file may use.
func (c *catalog) find(name string, scopes ...scope) *setting {
	for i := range c.settings {
		if s := &c.settings[i]; slices.Contains(scopes, s.scope) && s.isNamed(name) {
			return s
		}
	}
	return nil
}

func (s *setting) isNamed(name string) bool {
	return strings.EqualFold(s.name, name) || (s.alias != "" && strings.EqualFold(s.alias, name))
}

// of returns the settings of a group, or with no name the supervisor's own.
func (c *catalog) of(group string) (rows []*setting) {
	for i := range c.settings {
		if s := &c.settings[i]; (s.scope >= groupScope) == (group != "") {
			rows = append(rows, s)
		}
	}
	return rows
}

// amendable finds a setting that may change at run time.
func (c *catalog) amendable(group, name string) *setting {
	for _, s := range c.of(group) {
		if s.live && s.isNamed(name) {
			return s
		}
	}
	return nil
}

func (c *catalog) isForeign(name string) bool {
	_, found := slices.BinarySearch(c.foreign, strings.ToLower(name))
	return found && c.find(name, serverScope) == nil
}

func (c *catalog) names(scopes ...scope) []string {
	var names []string
	for _, s := range c.settings {
		if slices.Contains(scopes, s.scope) {
			names = append(names, s.name)
		}
	}
	return names
}

// fromLines reads directives in the syntax of sentinel.conf.
func (c *catalog) fromLines(lines []directive.Line) ([]entry, error) {
	var entries []entry
	for _, line := range lines {
		name := line.Args[0]
		// A bare --sentinel only selects the mode of redis-server.
		if strings.EqualFold(name, "sentinel") && len(line.Args) == 1 {
			continue
		}
		if c.isForeign(name) {
			c.skipped = append(c.skipped, line)
			continue
		}
		e, err := c.fromLine(line)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (c *catalog) fromLine(line directive.Line) (entry, error) {
	name, values := line.Args[0], line.Args[1:]
	if strings.EqualFold(name, "sentinel") {
		return c.fromPrefixedLine(line.Place, values)
	}
	if s := c.find(name, serverScope); s != nil {
		return newEntry(s, line.Place, "", values)
	}
	if s := c.find(name, supervisorScope, groupScope); s != nil {
		return entry{}, line.Place.Errorf("unknown directive %q; did you mean %q?", s.name, s.form())
	}
	return entry{}, directive.Unknown(line.Place, "directive", name, slices.Concat([]string{"sentinel", "include"}, c.names(serverScope), c.foreign))
}

// fromPrefixedLine reads the words after "sentinel".
func (c *catalog) fromPrefixedLine(place directive.Place, words []string) (entry, error) {
	if len(words) == 1 { // As in --sentinel "monitor GROUP HOST PORT QUORUM".
		if split, err := directive.Split(words[0]); err == nil && len(split) > 0 {
			words = split
		}
	}
	name, values := words[0], words[1:]
	s, cluster := c.find(name, supervisorScope, groupScope), strings.EqualFold(name, monitorCluster)
	if cluster {
		s = c.find("monitor", groupScope)
	}
	switch {
	case s == nil && c.find(name, serverScope) != nil:
		return entry{}, place.Errorf(`%s is written without "sentinel" in front`, name)
	case s == nil:
		return entry{}, directive.Unknown(place, "sentinel directive", name, append(c.names(supervisorScope, groupScope), monitorCluster))
	case s.scope == supervisorScope:
		return newEntry(s, place, "", values)
	case len(values) == 0:
		return entry{}, entry{setting: s, place: place, cluster: cluster}.usageError()
	}
	return entry{setting: s, place: place, group: values[0], values: values[1:], cluster: cluster}.opened()
}
