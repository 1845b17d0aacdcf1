package server

import (
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/lua"
)

const (
	loadTimeout = 500 * time.Millisecond
	// reloadTimeout is for a library that has loaded before, and must not fail on a slower machine.
	reloadTimeout = time.Minute
)

// libraries are the keyspace's libraries, compiled. The keyspace has only their sources, which snapshots save.
type libraries struct {
	// sources are the ones that the rest was built from.
	sources []string
	byName  map[string]*lua.Library
	// functions go by their names in lower case.
	functions map[string]*lua.Script
}

func newLibraries() libraries {
	return libraries{byName: map[string]*lua.Library{}, functions: map[string]*lua.Script{}}
}

func (l *libraries) clone() libraries {
	return libraries{byName: maps.Clone(l.byName), functions: maps.Clone(l.functions)}
}

func (l *libraries) names() []string { return slices.Sorted(maps.Keys(l.byName)) }

// find returns nil if there is no such function.
func (l *libraries) find(name []byte) *lua.Script {
	if function := l.functions[string(name)]; function != nil {
		return function
	}
	return l.functions[strings.ToLower(string(name))]
}

func (l *libraries) add(library *lua.Library) error {
	for _, function := range library.Functions {
		if l.find([]byte(function.Name)) != nil {
			return command.Error("ERR Function " + function.Name + " already exists")
		}
	}
	for _, function := range library.Functions {
		l.functions[strings.ToLower(function.Name)] = function
	}
	l.byName[library.Name] = library
	return nil
}

func (l *libraries) remove(name string) (found bool) {
	library, found := l.byName[name]
	if found {
		for _, function := range library.Functions {
			delete(l.functions, strings.ToLower(function.Name))
		}
		delete(l.byName, name)
	}
	return found
}

// libraries compiles the keyspace's libraries if a file or a full copy has brought others.
// One that fails keeps its source and has no functions, so that it is neither lost nor keeps the keys from loading.
func (s *Server) libraries() *libraries {
	all, sources := &s.scripts.libraries, s.keyspace.Libraries
	if slices.Equal(all.sources, sources) {
		return all
	}
	*all = newLibraries()
	for _, source := range sources {
		library, err := s.lua().Load(source, s.settings.ScriptMemory, reloadTimeout)
		if err == nil {
			err = all.add(library)
		}
		if err != nil {
			name, _ := lua.LibraryName(source)
			if name == "" || all.byName[name] != nil {
				name = lua.Digest([]byte(source))
			}
			all.byName[name] = &lua.Library{Name: name, Source: source}
			s.logger.Error("a function library does not load; its code is kept", zap.String("library", name), zap.Error(err))
		}
	}
	all.sources = sources
	return all
}

// useLibraries makes a changed copy the node's own.
func (s *Server) useLibraries(next libraries, call *command.Call) {
	for _, name := range next.names() {
		next.sources = append(next.sources, next.byName[name].Source)
	}
	s.scripts.libraries, s.keyspace.Libraries = next, next.sources
	call.Dirtied(1)
}

func (s *Server) loadLibrary(c *client, source string) (*lua.Library, error) {
	if c.kind != normalClient {
		return s.lua().Load(source, s.settings.ScriptMemory, reloadTimeout)
	}
	return s.lua().Load(source, s.settings.ScriptMemory, loadTimeout)
}
