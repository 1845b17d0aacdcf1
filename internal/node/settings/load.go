package settings

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/redisconf"
)

// Default returns the settings of a node that has no config file and no flags.
func Default() *Settings {
	s := newTable().defaults()
	// This fails only if the working directory is gone, which the first use of Dir reports.
	if dir, err := filepath.Abs(s.Dir); err == nil {
		s.Dir = dir
	}
	return s
}

func (t *table) defaults() *Settings {
	s := &Settings{table: t, texts: make(map[string]string)}
	for _, r := range t.rows {
		if err := r.value.set(s, r.fallback); err != nil {
			panic(fmt.Sprintf("the default of %s: %v", r.name(), err))
		}
	}
	return s
}

func (s *Settings) clone() *Settings {
	next := *s
	next.texts = maps.Clone(s.texts)
	return &next
}

// Load reads the words after "picket node", [FILE] [--directive value ...], and the file that they name.
func Load(args []string) (*Settings, error) {
	path, flags, err := directive.ParseCommandLine(args)
	if err != nil {
		return nil, err
	}
	var file []directive.Line
	l := newLoader(newTable())
	if path != "" {
		if l.File, err = filepath.Abs(path); err != nil {
			return nil, fmt.Errorf("config file: %w", err)
		}
		if file, err = directive.ReadFile(path); err != nil {
			return nil, err
		}
	}
	if flags, err = directive.Expand(flags); err != nil {
		return nil, err
	}
	for _, source := range [][]directive.Line{file, flags} {
		if err := l.read(source); err != nil {
			return nil, err
		}
	}
	if err := l.finish(); err != nil {
		return nil, err
	}
	return l.Settings, nil
}

// loader is Settings in the making.
type loader struct {
	*Settings
	// last is where each directive was given last.
	last map[*row]directive.Place
	// refused has the directives whose last line asks for what a node lacks.
	refused map[*row]error
}

func newLoader(t *table) *loader {
	return &loader{Settings: t.defaults(), last: make(map[*row]directive.Place), refused: make(map[*row]error)}
}

// read applies one source.
func (l *loader) read(lines []directive.Line) error {
	for _, line := range lines {
		if err := l.apply(line); err != nil {
			return err
		}
	}
	l.Access.sources = append(l.Access.sources, newUserSource(l.table, lines))
	return nil
}

func (l *loader) apply(line directive.Line) error {
	r := l.table.find(line.Args[0])
	if r == nil {
		return l.unknown(line)
	}
	given, err := r.join(line.Args[1:])
	if _, again := l.last[r]; again && r.is(cumulative) && given != "" {
		given = r.value.get(l.Settings) + " " + given
	}
	l.last[r] = line.Place
	delete(l.refused, r)
	if err == nil {
		err = r.value.set(l.Settings, given)
	}
	if err == nil {
		return nil
	}
	hint := ""
	if slip := directive.Slip(line.Args[1:]); slip != "" && !r.is(fileOnly) {
		hint = " (" + slip + ")"
	}
	err = line.Place.Errorf("%s: %w%s", strings.ToLower(line.Args[0]), err, hint)
	if errors.Is(err, redisconf.ErrUnsupported) {
		l.refused[r] = err
		return nil
	}
	return err
}

// join makes one value of a line's words.
func (r *row) join(words []string) (string, error) {
	switch {
	case len(words) == 1:
		return words[0], nil
	case len(words) == 0 && r.is(cumulative): // A bare --save switches saving off.
		return "", nil
	case len(words) == 0:
		return "", errors.New("needs a value")
	case !r.is(list):
		return "", errors.New("takes one value")
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = directive.Quote(word)
	}
	return strings.Join(quoted, " "), nil
}

func (l *loader) unknown(line directive.Line) error {
	if strings.EqualFold(line.Args[0], "sentinel") {
		return line.Place.Errorf(`sentinel directives are for "picket supervise", not for a node`)
	}
	return directive.Unknown(line.Place, "directive", line.Args[0], append([]string{"include"}, l.table.names...))
}

// finish reports what is still refused, and settles the paths.
func (l *loader) finish() (err error) {
	for _, r := range l.table.rows {
		if err := l.refused[r]; err != nil {
			return err
		}
	}
	if l.Dir, err = redisconf.ExistingDirectory(l.Dir); err != nil {
		return l.errorAt("dir", err)
	}
	l.LogFile, l.PidFile = l.inDir(l.texts["logfile"]), l.inDir(l.texts["pidfile"])
	l.Access.File = l.inDir(l.texts["aclfile"])
	if err := l.finishTransport(); err != nil {
		return err
	}
	if err := l.finishCluster(); err != nil {
		return err
	}
	if name, err := l.sharedFile(); err != nil {
		return l.errorAt(name, err)
	}
	return nil
}

func (l *loader) errorAt(name string, err error) error {
	if place, given := l.last[l.table.find(name)]; given {
		return place.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (s *Settings) inDir(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// sharedFile finds a directive that would have the node write over another of its files.
func (s *Settings) sharedFile() (name string, err error) {
	uses := []struct{ name, path string }{
		{"the config file", s.File}, {"dbfilename", s.inDir(s.DBFilename)}, {"logfile", s.LogFile}, {"pidfile", s.PidFile},
		{"aclfile", s.Access.File},
	}
	if s.Cluster.Enabled {
		uses = append(uses, struct{ name, path string }{"cluster-config-file", s.Cluster.ConfigFile})
	}
	for i, use := range uses {
		for _, earlier := range uses[:i] {
			if use.path != "" && redisconf.SameFile(use.path, earlier.path) {
				return use.name, fmt.Errorf("%s is already in use as %s", use.path, earlier.name)
			}
		}
	}
	return "", nil
}
