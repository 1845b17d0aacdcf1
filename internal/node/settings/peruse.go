package settings

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
)

// Peruse checks directives for a node that is not to run here. It looks at no path that
// they name, and passes over what only Redis supports.
func Peruse(lines []directive.Line) (*Settings, error) {
	l := newLoader(newTable())
	return l.Settings, l.read(slices.DeleteFunc(slices.Clone(lines), func(line directive.Line) bool {
		return strings.EqualFold(line.Args[0], "loadmodule") || strings.EqualFold(line.Args[0], "rename-command")
	}))
}
