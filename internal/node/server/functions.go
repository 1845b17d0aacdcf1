package server

import (
	"errors"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/rdb"
)

// functionCommands answer for a node that has no libraries and can load none.
// Cluster tools copy the libraries to each primary that they add.
func (s *Server) functionCommands() []command.Command {
	const group, reading, writing = "scripting", command.NoScript | command.Dataless, command.NoScript | command.Write
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "function", Arity: -2, Group: group, Summary: "Manage function libraries, of which a node has none.",
		Subcommands: []command.Command{
			entry("function|dump", 2, reading, "Serialize the libraries, of which a node has none.", (*Server).functionDump),
			entry("function|list", -2, reading, "List the libraries, of which a node has none.", (*Server).functionList),
			entry("function|restore", -3, writing|command.DenyOOM, "Accept a payload that holds no library.", (*Server).functionRestore),
			entry("function|flush", -2, writing, "Delete the libraries, of which a node has none.", (*Server).functionFlush),
		},
	})}
}

func (*Server) functionDump(_ *client, call *command.Call) error {
	call.Reply.Bulk(rdb.NoLibraries())
	return nil
}

func (*Server) functionList(_ *client, call *command.Call) error {
	var withCode, filtered bool
	for args := call.Args[2:]; len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "withcode") && !withCode:
			withCode = true
		case !command.Is(args[0], "libraryname") || filtered:
			return command.Error("ERR Unknown argument " + printable(args[0], maxEcho))
		case len(args) == 1:
			return command.Error("ERR library name argument was not given")
		default:
			filtered, args = true, args[1:]
		}
	}
	call.Reply.Array(0)
	return nil
}

func (*Server) functionRestore(_ *client, call *command.Call) error {
	switch policy := call.Args[3:]; {
	case len(policy) > 1:
		return subcommandSyntaxError(call)
	case len(policy) == 1 && !command.Is(policy[0], "flush") && !command.Is(policy[0], "append") && !command.Is(policy[0], "replace"):
		return command.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	switch err := rdb.CheckNoLibraries(call.Args[2]); {
	case err == nil:
		return replyOK(call)
	case errors.Is(err, rdb.ErrFooter):
		return command.Error("ERR DUMP payload version or checksum are wrong")
	case errors.Is(err, rdb.ErrUnsupported):
		return command.Error("ERR a node runs no functions, and the payload holds " + err.Error())
	default:
		return command.Error("ERR given type is not a function")
	}
}

func (*Server) functionFlush(_ *client, call *command.Call) error {
	switch mode := call.Args[2:]; {
	case len(mode) > 1:
		return subcommandSyntaxError(call)
	case len(mode) == 1 && !command.Is(mode[0], "sync") && !command.Is(mode[0], "async"):
		return command.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	return replyOK(call)
}
