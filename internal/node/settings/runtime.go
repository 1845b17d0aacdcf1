package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/glob"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

// Get answers CONFIG GET with pairs of name and value. As in Redis, a name
// that was asked for without a wildcard comes back as it was spelt.
func (s *Settings) Get(patterns ...string) [][2]string {
	var pairs [][2]string
	seen := make(map[string]bool)
	add := func(name string, r *row) {
		if key := strings.ToLower(name); r != nil && !r.is(fileOnly) && !seen[key] {
			seen[key] = true
			pairs = append(pairs, [2]string{name, r.value.get(s)})
		}
	}
	for _, pattern := range patterns {
		if !strings.ContainsAny(pattern, "*?[") {
			add(pattern, s.table.find(pattern))
			continue
		}
		for _, name := range s.table.names {
			if r := s.table.byName[name]; !r.is(hidden) && glob.MatchFold(pattern, name) {
				add(name, r)
			}
		}
	}
	return pairs
}

// Set answers CONFIG SET: it returns new settings with every pair applied, or
// an error whose text is the whole reply.
func (s *Settings) Set(pairs [][2]string, mayChangeProtected bool) (*Settings, error) {
	if err := s.table.checkNames(pairs, mayChangeProtected); err != nil {
		return nil, err
	}
	next := s.clone()
	for _, pair := range pairs {
		if err := s.table.find(pair[0]).value.set(next, pair[1]); err != nil {
			return nil, setFailed(strings.ToLower(pair[0]), err)
		}
	}
	if err := next.TLS.Check(); err != nil {
		return nil, setFailed(tlsName(pairs), tlsFailed(err))
	}
	if next.Dir == s.Dir && next.DBFilename == s.DBFilename {
		return next, nil
	}
	var err error
	if next.Dir, err = redisconf.ExistingDirectory(s.inDir(next.Dir)); err != nil {
		return nil, setFailed("dir", err)
	}
	if _, err := next.sharedFile(); err != nil {
		return nil, setFailed("dbfilename", err)
	}
	return next, nil
}

func (t *table) checkNames(pairs [][2]string, mayChangeProtected bool) error {
	seen := make(map[string]bool)
	for _, pair := range pairs {
		name := pair[0]
		switch r := t.find(name); {
		case r == nil || r.is(fileOnly):
			return fmt.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", directive.SafeName(name))
		case r.is(fixed):
			return setFailed(name, errors.New("can't set immutable config"))
		case r.is(protected) && !mayChangeProtected:
			return setFailed(name, errors.New("can't set protected config"))
		case seen[strings.ToLower(name)]:
			return setFailed(name, errors.New("duplicate parameter"))
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

func setFailed(name string, cause error) error {
	return fmt.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %w", name, cause)
}

// WithReplicaOf returns new settings that follow addr, or no one if it is zero.
func (s *Settings) WithReplicaOf(addr model.Addr) *Settings {
	next := s.clone()
	next.ReplicaOf = addr
	return next
}
