package config

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/redisconf"
)

// settlePaths makes every path absolute, and checks that the files which a
// supervisor writes are neither each other nor the config file.
func (d *draft) settlePaths(file string) (err error) {
	if d.Dir, err = redisconf.ExistingDirectory(d.Dir); err != nil {
		return d.given.last("dir").wrap(err)
	}
	defaultState := filepath.Join(d.Dir, fmt.Sprintf("picket-%d.state", d.MainPort()))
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
	for _, output := range []use{{"state-file", &d.StateFile}, {"logfile", &d.LogFile}, {"pidfile", &d.PidFile}, {"unixsocket", &d.UnixSocket}, {"aclfile", &d.ACLFile}} {
		if *output.path == "" {
			continue
		}
		*output.path = d.inDir(*output.path)
		for _, other := range taken {
			if redisconf.SameFile(*output.path, *other.path) {
				return d.given.last(output.name).wrap(fmt.Errorf("%s is already in use as %s", *output.path, other.name))
			}
		}
		taken = append(taken, output)
	}
	if d.StateFile == "" {
		d.StateFile = defaultState
	}
	for _, g := range d.Groups {
		if err := checkScripts(g, d.source.byGroup[g.Name]); err != nil {
			return err
		}
	}
	return d.readACLFile()
}

// inDir makes a path absolute, unless it is empty.
func (s Supervisor) inDir(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

func checkScripts(g Group, entries given) error {
	if err := checkExecutable(g.NotificationScript); err != nil {
		return entries.last("notification-script").wrap(err)
	}
	if err := checkExecutable(g.ReconfigScript); err != nil {
		return entries.last("client-reconfig-script").wrap(err)
	}
	return nil
}

func checkExecutable(path string) error {
	if path == "" {
		return nil
	}
	if err := unix.Access(path, unix.X_OK); err != nil {
		return fmt.Errorf("%q cannot be executed: %w", path, err)
	}
	return nil
}
