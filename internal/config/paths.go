package config

import (
	"fmt"
	"path/filepath"

	"github.com/picket-ha/picket/internal/redisconf"
)

// settlePaths makes every path absolute, and checks that the files which a
// supervisor writes are neither each other nor the config file.
func (d *draft) settlePaths(file string) (err error) {
	if d.Dir, err = redisconf.ExistingDirectory(d.Dir); err != nil {
		return d.given["dir"].wrap(err)
	}
	defaultState := filepath.Join(d.Dir, fmt.Sprintf("picket-%d.state", d.Port))
	if file != "" {
		if d.File, err = filepath.Abs(file); err != nil {
			return fmt.Errorf("config file: %w", err)
		}
		defaultState = d.File + ".state"
	}
	type use struct {
		name string
		path *string
	}
	taken := []use{{"the config file", &d.File}}
	if d.StateFile == "" {
		taken = append(taken, use{"the state file", &defaultState})
	}
	for _, output := range []use{{"state-file", &d.StateFile}, {"logfile", &d.LogFile}, {"pidfile", &d.PidFile}} {
		if *output.path == "" {
			continue
		}
		if !filepath.IsAbs(*output.path) {
			*output.path = filepath.Join(d.Dir, *output.path)
		}
		for _, other := range taken {
			if redisconf.SameFile(*output.path, *other.path) {
				return d.given[output.name].wrap(fmt.Errorf("%s is already in use as %s", *output.path, other.name))
			}
		}
		taken = append(taken, output)
	}
	if d.StateFile == "" {
		d.StateFile = defaultState
	}
	return nil
}
