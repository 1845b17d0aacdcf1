package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"github.com/picket-ha/picket/internal/directive"
)

const variablePrefix = "PICKET_"

// layers holds every source in one viper. The values are entries, not bare
// text, so that the one which wins still knows its place.
type layers struct {
	viper *viper.Viper
	// groups are in the order of their first monitor line.
	groups []string
}

// key spells a group's name in hexadecimal, as viper folds case and splits at dots.
func key(s *setting, group string) string { return fmt.Sprintf("%d:%s:%x", s.scope, s.name, group) }

// variable returns the name of the setting's environment variable, if it has one.
// PICKET_USER would read as a login name, so the user directive has none.
func (s *setting) variable() (name string, exists bool) {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_")), s.scope != groupScope && s.name != "user"
}

func stackLayers(c *catalog, file, flags []entry) (*layers, error) {
	groups, err := declaredGroups(slices.Concat(file, flags))
	if err != nil {
		return nil, err
	}
	fromFile, fileErr := byKey(file, fileLayer)
	fromFlags, flagErr := byKey(flags, flagLayer)
	if err := errors.Join(fileErr, flagErr); err != nil {
		return nil, err
	}
	l := &layers{viper: viper.New(), groups: groups}
	for i := range c.settings {
		if err := l.declare(&c.settings[i]); err != nil {
			return nil, err
		}
	}
	for key, entries := range fromFlags {
		l.viper.Set(key, entries)
	}
	config := make(map[string]any, len(fromFile))
	for key, entries := range fromFile {
		config[key] = entries
	}
	return l, l.viper.MergeConfigMap(config)
}

// declare gives viper a setting's default and its variable.
func (l *layers) declare(s *setting) error {
	owners := []string{""}
	if s.scope == groupScope {
		owners = l.groups
	}
	if s.fallback != "" {
		fallback := []entry{{setting: s, place: directive.Place{Source: "default"}, values: strings.Fields(s.fallback)}}
		for _, group := range owners {
			l.viper.SetDefault(key(s, group), fallback)
		}
	}
	if name, exists := s.variable(); exists {
		return l.viper.BindEnv(key(s, ""), name)
	}
	return nil
}

// winners returns the entries of the highest layer that has the setting.
func (l *layers) winners(s *setting, group string) ([]entry, error) {
	switch value := l.viper.Get(key(s, group)).(type) {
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

func byKey(entries []entry, from layer) (map[string][]entry, error) {
	keyed := make(map[string][]entry)
	for _, e := range entries {
		e.layer = from
		k := key(e.setting, e.group)
		switch earlier := keyed[k]; {
		case e.setting.repeat == adds:
			keyed[k] = append(earlier, e)
		case e.setting.repeat == conflicts && earlier != nil:
			return nil, e.wrap(fmt.Errorf("duplicate name: it is already defined at %s", earlier[0].place))
		default:
			keyed[k] = []entry{e}
		}
	}
	return keyed, nil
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
