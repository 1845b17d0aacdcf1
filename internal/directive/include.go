package directive

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxIncludeDepth = 16
	// maxIncludes stops a few small files that include each other many times over.
	maxIncludes = 10_000
)

// Expand replaces each include among lines with the directives that it names.
func Expand(lines []Line) ([]Line, error) {
	var e expander
	err := e.add(lines)
	return e.lines, err
}

type expander struct {
	lines []Line
	// dir is the latest dir directive. Redis changes to it at once, so it is
	// the base of the relative includes that follow.
	dir      string
	reading  []os.FileInfo
	bytes    int
	includes int
}

func (e *expander) add(lines []Line) error {
	for _, line := range lines {
		if strings.EqualFold(line.Args[0], "include") {
			if err := e.include(line); err != nil {
				return err
			}
			continue
		}
		if strings.EqualFold(line.Args[0], "dir") && len(line.Args) == 2 {
			e.dir = line.Args[1]
		}
		e.lines = append(e.lines, line)
	}
	return nil
}

func (e *expander) include(line Line) error {
	if len(line.Args) != 2 {
		return line.Place.Errorf("include takes one path")
	}
	path := line.Args[1]
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.dir, path)
	}
	paths := []string{path}
	if strings.ContainsAny(line.Args[1], "*?[") {
		matches, err := filepath.Glob(path)
		if err != nil {
			return line.Place.Errorf("include: %w", err)
		}
		// As in a shell, a wildcard does not match an editor's hidden files.
		paths = slices.DeleteFunc(matches, func(match string) bool { return isHidden(match) && !isHidden(path) })
	}
	if e.includes += max(1, len(paths)); e.includes > maxIncludes {
		return line.Place.Errorf("more than %d files are included", maxIncludes)
	}
	for _, path := range paths {
		if err := e.file(line.Place, path); err != nil {
			return err
		}
	}
	return nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func (e *expander) file(from Place, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return from.Errorf("%w", err)
	}
	if slices.ContainsFunc(e.reading, func(outer os.FileInfo) bool { return os.SameFile(outer, info) }) {
		return from.Errorf("%s includes itself", path)
	}
	if len(e.reading) > maxIncludeDepth {
		return from.Errorf("includes are nested more than %d deep", maxIncludeDepth)
	}
	text, err := ReadText(path)
	if err != nil {
		return from.Errorf("%w", err)
	}
	if e.bytes += len(text); e.bytes > MaxBytes {
		return from.Errorf("%w", errTooLarge)
	}
	lines, err := Parse(path, text)
	if err != nil {
		return err
	}
	e.reading = append(e.reading, info)
	err = e.add(lines)
	e.reading = e.reading[:len(e.reading)-1]
	return err
}
