package config

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
)

const noGroupWarning = "the configuration names no group to monitor"

// LoadSupervisor reads the words after "picket supervise", the file that they
// name, and the process's PICKET_* variables.
func LoadSupervisor(args []string) (Supervisor, error) {
	path, flagLines, err := directive.ParseCommandLine(args)
	if err != nil {
		return Supervisor{}, err
	}
	c := newCatalog()
	file, err := c.fromFile(path)
	if err != nil {
		return Supervisor{}, err
	}
	if flagLines, err = directive.Expand(flagLines); err != nil {
		return Supervisor{}, err
	}
	flags, err := c.fromLines(flagLines)
	if err != nil {
		return Supervisor{}, err
	}
	d, err := build(c, file, flags)
	if err != nil {
		return Supervisor{}, err
	}
	if err := d.settlePaths(path); err != nil {
		return Supervisor{}, err
	}
	d.Warnings = append(d.Warnings, misspeltVariables(c)...)
	if len(d.Groups) == 0 {
		d.Warnings = append(d.Warnings, noGroupWarning)
	}
	return d.Supervisor, nil
}

func (c *catalog) fromFile(path string) ([]entry, error) {
	if path == "" {
		return nil, nil
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		text, err := directive.ReadText(path)
		if err != nil {
			return nil, fmt.Errorf("config file: %w", err)
		}
		return c.fromYAML(path, text)
	}
	lines, err := directive.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return c.fromLines(lines)
}
