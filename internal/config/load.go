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
	in, err := readInput(args)
	if err != nil {
		return Supervisor{}, err
	}
	s, err := in.settle(nil)
	if err == nil {
		s.source.outline = directive.OutlineOf(s.File)
	}
	return s, err
}

// input is one reading of the file and the flags.
type input struct {
	args        []string
	path        string
	catalog     *catalog
	file, flags []entry
}

func readInput(args []string) (in input, err error) {
	path, flagLines, err := directive.ParseCommandLine(args)
	if err != nil {
		return in, err
	}
	in = input{args: args, path: path, catalog: newCatalog()}
	if in.file, err = in.catalog.fromFile(path); err != nil {
		return in, err
	}
	if flagLines, err = directive.Expand(flagLines); err != nil {
		return in, err
	}
	in.flags, err = in.catalog.fromLines(flagLines)
	return in, err
}

// settle uses the supervisor's own settings that are in held in place of the input's.
func (in input) settle(held given) (Supervisor, error) {
	d, err := build(in.catalog, in.file, in.flags, held)
	if err != nil {
		return Supervisor{}, err
	}
	if err := d.settlePaths(in.path); err != nil {
		return Supervisor{}, err
	}
	d.source.args = in.args
	d.Warnings = append(d.Warnings, misspeltVariables(in.catalog)...)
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
