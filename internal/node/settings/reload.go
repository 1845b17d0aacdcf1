package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/redisconf"
)

// parseSupervised has no choice to keep: a node reports to systemd whenever that asks for it.
func parseSupervised(given string) (string, error) {
	if strings.EqualFold(given, "upstart") {
		return "", fmt.Errorf("%w: a node reports only to systemd", redisconf.ErrUnsupported)
	}
	return choice[uint8]("no", "systemd", "auto").tidy(given)
}

// Values holds each directive's value, by name. Some are passwords.
type Values map[string]string

// Values returns what CONFIG GET would.
func (s *Settings) Values() Values {
	values := make(Values)
	for _, r := range s.table.rows {
		if !r.is(fileOnly) {
			values[r.name()] = r.value.get(s)
		}
	}
	return values
}

// Differing names the directives that have another value in other, in order.
func (v Values) Differing(other Values) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(name string) bool { return v[name] == other[name] })
}

// Reload returns s with the directives that differ between two readings of the file.
// So a run-time change holds until the file's own value changes. pending names the edits that take a restart.
func (s *Settings) Reload(filed, edited Values) (next *Settings, pending []string, err error) {
	running := s.Values()
	next = s.clone()
	for _, name := range filed.Differing(edited) {
		switch r := s.table.find(name); {
		case running[name] == edited[name]:
		case name == "durability":
			// Leaving a group deletes the member file, which a line that went missing must not cause.
			return nil, nil, errors.New("durability is changed with CONFIG SET, on the replicas first")
		case r.is(fixed|protected) || s.Durability == Majority && slices.Contains([]string{"appendonly", "appendfsync", "durability-group-size"}, name):
			pending = append(pending, name)
		default:
			if err := r.value.set(next, edited[name]); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return next, pending, nil
}

// MentionsLogin reports whether the sources say anything about the default user's password, even that it has none.
func (s *Settings) MentionsLogin() bool {
	return s.Access.File != "" || slices.ContainsFunc(s.Access.sources, func(source userSource) bool {
		return source.required != nil || slices.ContainsFunc(source.lines, func(line directive.Line) bool { return line.Args[1] == acl.DefaultName })
	})
}
