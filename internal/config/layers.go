package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"github.com/picket-ha/picket/internal/directive"
)

const variablePrefix = "PICKET_"

// layers holds the sources of one group's settings, or of the supervisor's own.
// The values are entries, not bare text, so that the winner still knows its place.
//
// Each group has a viper to itself: as part of a key, its name would lose its
// case and be split at dots, and viper merges keys in quadratic time.
type layers struct {
	viper               *viper.Viper
	settings            []*setting
	fromFile, fromFlags map[string][]entry
}

// variable returns the name of the setting's environment variable, if it has one.
// PICKET_USER would read as a login name, so the user directive has none.
func (s *setting) variable() (name string, exists bool) {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_")), s.scope < groupScope && s.name != "user"
}

// stackLayers takes the entries of one group, or with no name those outside the groups.
func stackLayers(c *catalog, group string, file, flags []entry) (*layers, error) {
	fromFile, fileErr := byName(file, fileLayer)
	fromFlags, flagErr := byName(flags, flagLayer)
	if err := cmp.Or(fileErr, flagErr); err != nil {
		return nil, err
	}
	l := &layers{viper: viper.New(), settings: c.of(group), fromFile: fromFile, fromFlags: fromFlags}
	config := make(map[string]any, len(fromFile))
	for _, s := range l.settings {
		if s.fallback != "" {
			l.viper.SetDefault(s.name, s.defaults())
		}
		if entries, given := fromFile[s.name]; given && s.repeat != accumulates {
			config[s.name] = entries
		}
		if name, exists := s.variable(); exists {
			if err := l.viper.BindEnv(s.name, name); err != nil {
				return nil, err
			}
		}
		if entries, given := fromFlags[s.name]; given && s.repeat != accumulates {
			l.viper.Set(s.name, entries)
		}
	}
	return l, l.viper.MergeConfigMap(config)
}

// winningEntries picks among the sources for one group, or with no name for the supervisor itself.
func winningEntries(c *catalog, group string, file, flags []entry) (given, error) {
	stack, err := stackLayers(c, group, file, flags)
	if err != nil {
		return nil, err
	}
	entries := make(given)
	for _, s := range stack.settings {
		winners, err := stack.winners(s)
		if err != nil {
			return nil, err
		}
		if s.repeat == accumulates {
			winners = slices.Concat(stack.fromFile[s.name], winners, stack.fromFlags[s.name])
		}
		if len(winners) > 0 {
			entries[s.name] = winners
		}
	}
	if group != "" {
		quorum := entries.last("monitor")
		quorum.setting, quorum.values = c.find("quorum", monitorScope), quorum.values[2:]
		entries["quorum"] = []entry{quorum}
	}
	return entries, nil
}

// winners returns the entries of the highest layer that has the setting.
func (l *layers) winners(s *setting) ([]entry, error) {
	switch value := l.viper.Get(s.name).(type) {
	case []entry:
		return value, nil
	case string:
		name, _ := s.variable()
		e, err := newEntry(s, directive.Place{Source: "variable " + name}, "", []string{value})
		e.layer = environmentLayer
		return []entry{e}, err
	default:
		return nil, nil
	}
}

func byName(entries []entry, from layer) (map[string][]entry, error) {
	named := make(map[string][]entry)
	for _, e := range entries {
		e.layer = from
		switch earlier := named[e.setting.name]; {
		case e.setting.isRepeated():
			named[e.setting.name] = append(earlier, e)
		case e.setting.repeat == conflicts && earlier != nil:
			return nil, e.wrap(fmt.Errorf("duplicate name: it is already defined at %s", earlier[0].place))
		default:
			named[e.setting.name] = []entry{e}
		}
	}
	return named, nil
}

func byGroup(entries []entry) map[string][]entry {
	grouped := make(map[string][]entry)
	for _, e := range entries {
		grouped[e.group] = append(grouped[e.group], e)
	}
	return grouped
}

// declaredGroups lists the monitored groups, and checks that no entry is about another.
func declaredGroups(entries []entry) ([]string, error) {
	var groups []string
	declared := make(map[string]bool)
	for _, e := range entries {
		if e.setting.name == "monitor" && !declared[e.group] {
			groups, declared[e.group] = append(groups, e.group), true
		}
	}
	for _, e := range entries {
		if e.setting.scope != groupScope || declared[e.group] {
			continue
		}
		if e.setting.secret {
			return nil, e.wrap(fmt.Errorf("no monitor line has this group; the form is %q", e.setting.form()))
		}
		return nil, e.wrap(fmt.Errorf("no monitor line has the group %.64q; names are case-sensitive", e.group))
	}
	return groups, nil
}

// misspeltVariables warns, and does not fail, since other programs may share the prefix.
func misspeltVariables(c *catalog) []string {
	var known, warnings []string
	for _, s := range c.settings {
		if name, exists := s.variable(); exists {
			known = append(known, strings.ToLower(strings.TrimPrefix(name, variablePrefix)))
		}
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		suffix, ours := strings.CutPrefix(name, variablePrefix)
		if !ours {
			continue
		}
		if nearest, found := directive.Nearest(suffix, known); found && strings.ToUpper(nearest) != suffix {
			warnings = append(warnings, fmt.Sprintf("variable %s is ignored; did you mean %s?", name, variablePrefix+strings.ToUpper(nearest)))
		}
	}
	return warnings
}
