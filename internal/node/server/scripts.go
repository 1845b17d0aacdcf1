package server

import (
	"container/list"
	"strings"
	"sync"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/lua"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

const (
	// maxEvalScripts bounds the cached scripts that came by EVAL alone, since some programs build a new one for each call.
	maxEvalScripts = 500

	errNoScript command.Error = "NOSCRIPT No matching script. Please use EVAL."
)

// scripts is the state of Lua.
type scripts struct {
	// engine is nil until it is first needed.
	engine *lua.Engine
	cache  map[string]cachedScript
	// recent has the digests of the scripts that may be dropped, the least recently used first.
	recent      list.List
	cachedBytes int
	libraries   libraries

	run scriptRun
	// busy is set while a long script has let go of the lock, and idle is signalled when one ends.
	busy bool
	idle sync.Cond
}

type cachedScript struct {
	*lua.Script
	size int
	// place is nil for a script that SCRIPT LOAD has asked to keep.
	place *list.Element
}

func (s *Server) scriptCommands() []command.Command {
	const group, base = "scripting", command.NoScript | command.Stale | command.Dataless
	entry := s.entries(group)
	runner := func(name string, flags command.Flags, summary string, run clientHandler) command.Command {
		cmd := entry(name, -3, base|command.Script|flags, summary, run)
		cmd.Keys = command.Keys{CountAt: 2, MayBeNone: true}
		return cmd
	}
	return []command.Command{
		runner("eval", command.MayReplicate, "Run a Lua script.", (*Server).eval),
		runner("eval_ro", command.ReadOnly, "Run a Lua script that only reads.", (*Server).eval),
		runner("evalsha", command.MayReplicate, "Run a cached script.", (*Server).evalCached),
		runner("evalsha_ro", command.ReadOnly, "Run a cached script that only reads.", (*Server).evalCached),
		runner("fcall", command.MayReplicate, "Call a function of a library.", (*Server).callFunction),
		runner("fcall_ro", command.ReadOnly, "Call a function that only reads.", (*Server).callFunction),
		withHelp(command.Command{
			Name: "script", Arity: -2, Group: group, Summary: "Manage the cache of scripts.",
			Subcommands: []command.Command{
				entry("script|load", 3, base, "Compile a script, and keep it until a flush or a restart.", (*Server).scriptLoad),
				entry("script|exists", -3, base&^command.Stale, "Say which scripts are cached.", (*Server).scriptExists),
				entry("script|flush", -2, base&^command.Stale, "Empty the cache.", (*Server).scriptFlush),
				entry("script|kill", 2, base&^command.Stale|command.WhileBusy, "Stop a long script that has not written.", (*Server).scriptKill),
				entry("script|debug", 3, base&^command.Stale, "Accept NO. There is no debugger.", (*Server).scriptDebug),
			},
		}),
	}
}

func (s *Server) lua() *lua.Engine {
	if s.scripts.engine == nil {
		s.scripts.engine = lua.New(scriptHost{s}, session.RedisVersion)
	}
	return s.scripts.engine
}

// find returns nil for a script that is not cached.
func (all *scripts) find(digest []byte) *lua.Script {
	cached, found := all.cache[string(digest)]
	if !found && len(digest) == lua.DigestLength {
		cached = all.cache[strings.ToLower(string(digest))]
	}
	if cached.place != nil {
		all.recent.MoveToBack(cached.place)
	}
	return cached.Script
}

// compile compiles a script unless it is cached.
func (s *Server) compile(source []byte) (*lua.Script, error) {
	all := &s.scripts
	if script := all.find([]byte(lua.Digest(source))); script != nil {
		return script, nil
	}
	script, err := s.lua().Compile(source)
	if err != nil {
		return nil, err
	}
	if all.recent.Len() == maxEvalScripts {
		oldest, _ := all.recent.Remove(all.recent.Front()).(string)
		all.cachedBytes -= all.cache[oldest].size
		delete(all.cache, oldest)
	}
	all.cache[script.Name] = cachedScript{script, len(source), all.recent.PushBack(script.Name)}
	all.cachedBytes += len(source)
	return script, nil
}

// keyCount reads the argument after a script or its name.
func keyCount(call *command.Call, notNumber error) (int, error) {
	switch count, isNumber := resp.ParseInt(call.Args[2]); {
	case !isNumber:
		return 0, notNumber
	case count > int64(len(call.Args)-3):
		return 0, command.Error("ERR Number of keys can't be greater than number of args")
	case count < 0:
		return 0, command.Error("ERR Number of keys can't be negative")
	default:
		return int(count), nil
	}
}

func (s *Server) eval(c *client, call *command.Call) error {
	keys, err := keyCount(call, command.ErrNotInteger)
	if err != nil {
		return err
	}
	script, err := s.compile(call.Args[1])
	if err != nil {
		return err
	}
	return s.runScript(c, script, keys)
}

func (s *Server) evalCached(c *client, call *command.Call) error {
	keys, err := keyCount(call, command.ErrNotInteger)
	if err != nil && len(call.Args[1]) == lua.DigestLength {
		return err
	}
	script := s.scripts.find(call.Args[1])
	if script == nil {
		return errNoScript
	}
	return s.runScript(c, script, keys)
}

// flagsOf returns a command's flags, with what its script declares if it runs one.
func (s *Server) flagsOf(r request) command.Flags {
	flags := r.command.Flags
	if flags&command.Script == 0 {
		return flags
	}
	declared := s.declaredFlags(r)
	if declared&lua.AllowStale == 0 {
		flags &^= command.Stale
	}
	switch {
	case declared&lua.Undeclared != 0:
		return flags
	case declared&lua.NoWrites != 0, flags&command.ReadOnly != 0:
		return flags&^command.MayReplicate | command.ReadOnly
	case declared&lua.AllowOOM != 0:
		return flags | command.Write
	default:
		return flags | command.Write | command.DenyOOM
	}
}

// declaredFlags takes a script that is missing or malformed for one that declares nothing.
func (s *Server) declaredFlags(r request) lua.Flags {
	var script *lua.Script
	switch r.command.Name {
	case "eval", "eval_ro":
		return lua.FlagsOf(r.args[1])
	case "evalsha", "evalsha_ro":
		script = s.scripts.find(r.args[1])
	default:
		script = s.libraries().find(r.args[1])
	}
	if script == nil {
		return lua.Undeclared
	}
	return script.Flags
}

func (s *Server) scriptLoad(_ *client, call *command.Call) error {
	script, err := s.compile(call.Args[2])
	if err != nil {
		return err
	}
	if cached := s.scripts.cache[script.Name]; cached.place != nil {
		s.scripts.recent.Remove(cached.place)
		cached.place = nil
		s.scripts.cache[script.Name] = cached
	}
	call.Reply.BulkString(script.Name)
	return nil
}

func (s *Server) scriptExists(_ *client, call *command.Call) error {
	call.Reply.Array(len(call.Args) - 2)
	for _, digest := range call.Args[2:] {
		if s.scripts.find(digest) == nil {
			call.Reply.Int(0)
		} else {
			call.Reply.Int(1)
		}
	}
	return nil
}

func isFlushMode(arg []byte) bool { return command.Is(arg, "sync") || command.Is(arg, "async") }

func (s *Server) scriptFlush(_ *client, call *command.Call) error {
	if mode := call.Args[2:]; len(mode) > 1 || len(mode) == 1 && !isFlushMode(mode[0]) {
		return command.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	s.scripts.cache, s.scripts.cachedBytes = map[string]cachedScript{}, 0
	s.scripts.recent.Init()
	return replyOK(call)
}

func (*Server) scriptDebug(_ *client, call *command.Call) error {
	switch mode := call.Args[2]; {
	case command.Is(mode, "no"):
		return replyOK(call)
	case command.Is(mode, "yes"), command.Is(mode, "sync"):
		return command.Error("ERR a Picket node has no Lua debugger")
	default:
		return command.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	}
}

// scriptInfo counts sources only. Lua has no heap of its own.
func (s *Server) scriptInfo(r *report) {
	all, libraryBytes := s.libraries(), 0
	for _, source := range all.sources {
		libraryBytes += len(source)
	}
	r.count("used_memory_scripts_eval", s.scripts.cachedBytes)
	r.count("used_memory_functions", libraryBytes)
	r.count("used_memory_scripts", s.scripts.cachedBytes+libraryBytes)
	r.count("number_of_cached_scripts", len(s.scripts.cache))
	r.count("number_of_functions", len(all.functions))
	r.count("number_of_libraries", len(all.byName))
}
