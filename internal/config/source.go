package config

import (
	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/directive"
)

// source is what the file, the variables and the flags say. It never changes once it is loaded.
type source struct {
	catalog *catalog
	// byGroup has the supervisor's own settings under the empty name.
	byGroup map[string]given
	// users come from the user lines and requirepass, read against rules.
	users []acl.User
	rules acl.Catalog
	// args and outline are for reading it again.
	args    []string
	outline directive.Outline
}

// given holds, by name, the entries that count for one group or for the supervisor itself.
type given map[string][]entry

// last returns a setting's last entry, which is zero if it has none.
func (g given) last(name string) entry {
	if entries := g[name]; len(entries) > 0 {
		return entries[len(entries)-1]
	}
	return entry{}
}

// text returns the value of a setting that has one.
func (g given) text(name string) string {
	if values := g.last(name).values; len(values) > 0 {
		return values[0]
	}
	return ""
}

// defaults returns the entries that count when no source has the setting.
func (s *setting) defaults() []entry {
	if s.fallback == "" {
		return nil
	}
	words, _ := directive.Split(s.fallback)
	return []entry{{setting: s, place: directive.Place{Source: "default"}, values: words}}
}
