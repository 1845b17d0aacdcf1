package server

import (
	"errors"

	"github.com/picket-ha/picket/internal/glob"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/lua"
	"github.com/picket-ha/picket/internal/rdb"
	"github.com/picket-ha/picket/internal/resp"
)

const engineName = "LUA"

func (s *Server) functionCommands() []command.Command {
	const group, writing = "scripting", command.NoScript | command.Write
	const urgent = command.NoScript | command.Dataless | command.WhileBusy
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "function", Arity: -2, Group: group, Summary: "Manage function libraries.",
		Subcommands: []command.Command{
			entry("function|load", -3, writing|command.DenyOOM, "Add or replace a library.", (*Server).functionLoad),
			entry("function|delete", 3, writing, "Delete a library.", (*Server).functionDelete),
			entry("function|flush", -2, writing, "Delete all libraries.", (*Server).functionFlush),
			entry("function|list", -2, command.NoScript, "List the libraries and their functions.", (*Server).functionList),
			entry("function|dump", 2, command.NoScript, "Serialize the libraries.", (*Server).functionDump),
			entry("function|restore", -3, writing|command.DenyOOM, "Load serialized libraries.", (*Server).functionRestore),
			entry("function|stats", 2, urgent, "Describe the running function, and count them all.", (*Server).functionStats),
			entry("function|kill", 2, urgent, "Stop a long function that has not written.", (*Server).functionKill),
		},
	})}
}

func (s *Server) callFunction(c *client, call *command.Call) error {
	function := s.libraries().find(call.Args[1])
	if function == nil {
		return command.Error("ERR Function not found")
	}
	keys, err := keyCount(call, command.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	return s.runScript(c, function, keys)
}

func (s *Server) functionLoad(c *client, call *command.Call) error {
	options, source := call.Args[2:len(call.Args)-1], string(call.Args[len(call.Args)-1])
	for _, option := range options {
		if !command.Is(option, "replace") {
			return command.Error("ERR Unknown option given: " + printable(option, maxEcho))
		}
	}
	name, err := lua.LibraryName(source)
	if err != nil {
		return err
	}
	next := s.libraries().clone()
	if next.remove(name) && len(options) == 0 {
		return command.Error("ERR Library '" + name + "' already exists")
	}
	library, err := s.loadLibrary(c, source)
	if err == nil {
		err = next.add(library)
	}
	if err != nil {
		return err
	}
	s.useLibraries(next, call)
	call.Reply.BulkString(name)
	return nil
}

func (s *Server) functionDelete(_ *client, call *command.Call) error {
	next := s.libraries().clone()
	if !next.remove(string(call.Args[2])) {
		return command.Error("ERR Library not found")
	}
	s.useLibraries(next, call)
	return replyOK(call)
}

func (s *Server) functionFlush(_ *client, call *command.Call) error {
	switch mode := call.Args[2:]; {
	case len(mode) > 1:
		return subcommandSyntaxError(call)
	case len(mode) == 1 && !isFlushMode(mode[0]):
		return command.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	s.useLibraries(newLibraries(), call)
	return replyOK(call)
}

func (s *Server) functionDump(_ *client, call *command.Call) error {
	call.Reply.Bulk(rdb.DumpLibraries(s.keyspace.Libraries))
	return nil
}

func (s *Server) functionRestore(c *client, call *command.Call) error {
	next, replace := s.libraries().clone(), false
	switch policy := call.Args[3:]; {
	case len(policy) > 1:
		return subcommandSyntaxError(call)
	case len(policy) == 0, command.Is(policy[0], "append"):
	case command.Is(policy[0], "replace"):
		replace = true
	case command.Is(policy[0], "flush"):
		next = newLibraries()
	default:
		return command.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	sources, err := rdb.ReadLibraries(call.Args[2])
	if errors.Is(err, rdb.ErrFooter) {
		return command.Error("ERR DUMP payload version or checksum are wrong")
	} else if err != nil {
		return command.Error("ERR " + err.Error())
	}
	restored := map[string]*lua.Library{}
	for _, source := range sources {
		library, err := s.loadLibrary(c, source)
		if err != nil {
			return err
		}
		if restored[library.Name] != nil || next.remove(library.Name) && !replace {
			return command.Error("ERR Library " + library.Name + " already exists")
		}
		restored[library.Name] = library
	}
	for _, library := range restored {
		if err := next.add(library); err != nil {
			return err
		}
	}
	s.useLibraries(next, call)
	return replyOK(call)
}

func (s *Server) functionList(_ *client, call *command.Call) error {
	var withCode bool
	var pattern []byte
	for args := call.Args[2:]; len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "withcode") && !withCode:
			withCode = true
		case !command.Is(args[0], "libraryname") || pattern != nil:
			return command.Error("ERR Unknown argument " + printable(args[0], maxEcho))
		case len(args) == 1:
			return command.Error("ERR library name argument was not given")
		default:
			pattern, args = append([]byte{}, args[1]...), args[1:]
		}
	}
	all, start, count := s.libraries(), call.Reply.Begin(), 0
	for _, name := range all.names() {
		if pattern == nil || glob.MatchFold(pattern, name) {
			describeLibrary(call.Reply, all.byName[name], withCode)
			count++
		}
	}
	call.Reply.EndArray(start, count)
	return nil
}

func describeLibrary(w *resp.Writer, library *lua.Library, withCode bool) {
	start, fields := w.Begin(), 3
	w.BulkStrings("library_name", library.Name, "engine", engineName, "functions")
	w.Array(len(library.Functions))
	for _, function := range library.Functions {
		w.Map(3)
		if w.BulkStrings("name", function.Name, "description"); function.Description == nil {
			w.Null()
		} else {
			w.BulkString(*function.Description)
		}
		w.BulkString("flags")
		writeSimpleSet(w, "", function.Flags.Names())
	}
	if withCode {
		w.BulkStrings("library_code", library.Source)
		fields++
	}
	w.EndMap(start, fields)
}

func (s *Server) functionStats(_ *client, call *command.Call) error {
	w, run := call.Reply, &s.scripts.run
	if run.client != nil && !run.script.IsFunction() {
		return run.busyError()
	}
	w.Map(2)
	if w.BulkString("running_script"); run.client == nil {
		w.Null()
	} else {
		w.Map(3)
		w.BulkStrings("name", run.script.Name, "command")
		w.Array(len(run.args))
		for _, arg := range run.args {
			w.Bulk(arg)
		}
		w.BulkString("duration_ms")
		w.Int(run.running.Milliseconds())
	}
	w.BulkString("engines")
	w.Map(1)
	w.BulkString(engineName)
	w.Map(2)
	w.BulkString("libraries_count")
	w.Int(int64(len(s.libraries().byName)))
	w.BulkString("functions_count")
	w.Int(int64(len(s.libraries().functions)))
	return nil
}
