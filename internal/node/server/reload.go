package server

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/node/settings"
)

var errOpened = errors.New(`the file no longer asks clients for a password, so it may be half saved; if that is meant, write requirepass ""`)

// filed is what the file and the flags said when the node last took them in. An edit is whatever has differed since.
type filed struct {
	args    []string
	outline directive.Outline
	values  settings.Values
	users   acl.Users
}

// reading is the file and the flags as they are now.
type reading struct {
	filed
	settings *settings.Settings
	warnings []string
}

// noteFile follows openAccess.
func (s *Server) noteFile(args []string) {
	s.filed = filed{args: args, outline: directive.OutlineOf(s.settings.File), values: s.settings.Values(), users: maps.Clone(s.access.users)}
}

// readFile runs under the lock, as CONFIG REWRITE does, so that neither sees half of the other.
func (s *Server) readFile() (r reading, err error) {
	r.args = s.filed.args
	if r.outline, err = s.filed.outline.Next(); err != nil {
		return r, err
	}
	if r.settings, err = settings.Load(r.args); err != nil {
		return r, err
	}
	r.values = r.settings.Values()
	r.users, r.warnings, err = r.settings.Users(s.access.catalog)
	return r, err
}

// runReloads returns when the node has stopped. The lock is not held.
func (s *Server) runReloads(signals <-chan os.Signal) {
	const usual = "serving"
	s.manager.Ready(usual)
	for outline := directive.OutlineOf(s.current.Load().File); ; {
		select {
		case <-s.lifetime.Done():
			return
		case <-signals:
		}
		err := outline.AwaitRest(s.lifetime)
		s.lock()
		if s.shutdown == nil && s.lifetime.Err() == nil {
			s.manager.Reloading()
			var pending []string
			if err == nil {
				pending, err = s.reloadConfig()
			}
			s.manager.Reloaded(s.logger, usual, pending, err)
		}
		s.unlock()
	}
}

// reloadConfig does all that can fail before it changes anything.
func (s *Server) reloadConfig() (pending []string, err error) {
	file, err := s.readFile()
	if errors.Is(err, directive.ErrNoFile) {
		file, err = reading{filed: s.filed, settings: s.settings}, nil
	}
	if err != nil {
		return nil, err
	}
	next, pending, err := s.settings.Reload(s.filed.values, file.values)
	if err != nil {
		return nil, err
	}
	users, err := s.reloadedUsers(file)
	if err != nil {
		return nil, err
	}
	certificates, err := next.LoadTLS()
	if err != nil {
		return nil, fmt.Errorf("TLS: %w", err)
	}
	if err := s.changeSettings(next, certificates, users); err != nil {
		return nil, err
	}
	for _, warning := range slices.Concat(file.settings.Warnings, file.warnings) {
		s.logger.Warn(warning)
	}
	s.filed = file.keeping(s.filed, pending)
	return pending, nil
}

func (s *Server) reloadedUsers(file reading) (acl.Users, error) {
	if s.settings.Access.File != "" { // As with ACL LOAD, what was not saved is dropped.
		users, _, err := s.settings.Users(s.access.catalog)
		return users, err
	}
	if file.settings.Access.File != "" {
		return s.access.users, nil // It takes a restart.
	}
	users := withEdits(s.access.users, s.filed.users, file.users)
	if users.Open() && !s.access.open && !file.settings.MentionsLogin() {
		return nil, errOpened
	}
	return users, nil
}

// withEdits returns the running users, but for those that differ between two readings of the file.
func withEdits(running, before, after acl.Users) acl.Users {
	users := maps.Clone(running)
	for name := range before {
		if _, kept := after[name]; !kept {
			delete(users, name)
		}
	}
	for name, user := range after {
		if old, found := before[name]; !found || old.Line() != user.Line() {
			users[name] = user
		}
	}
	return users
}

// keeping returns f with the earlier values of some directives, which so go on counting as edited.
func (f filed) keeping(earlier filed, names []string) filed {
	f.values = maps.Clone(f.values)
	for _, name := range names {
		f.values[name] = earlier.values[name]
	}
	return f
}

// rewriteConfig spares the edits that await a reload or a restart. Supervisors ask for
// a rewrite whenever a role changes, as it does in the very restart that was to bring them in.
func (s *Server) rewriteConfig() error {
	users, running := s.access.users, s.settings.Values()
	var spared []string
	if file, err := s.readFile(); err == nil {
		spared = slices.DeleteFunc(s.filed.values.Differing(file.values), func(name string) bool {
			return name == "replicaof" || running[name] != s.filed.values[name]
		})
		users = withEdits(users, s.filed.users, file.users)
	}
	err := s.settings.Rewrite(s.access.catalog, users, spared...)
	if file, readErr := s.readFile(); readErr == nil {
		// The file's users, less the edits that were spared.
		file.users = withEdits(file.users, users, s.access.users)
		s.filed = file.keeping(s.filed, spared)
	}
	return err
}
