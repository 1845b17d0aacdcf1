package server

import (
	"strings"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

// anyState are the flags of a command that runs whatever state the node is in.
const anyState = command.Loading | command.Stale

// clientHandler runs a command that needs the server and the client, and not only keys.
type clientHandler = func(*Server, *client, *command.Call) error

// entries returns a function that makes table entries for a group.
func (s *Server) entries(group string) func(string, int, command.Flags, string, clientHandler) command.Command {
	return func(name string, arity int, flags command.Flags, summary string, run clientHandler) command.Command {
		return command.Command{Name: name, Arity: arity, Flags: flags, Group: group, Summary: summary, Run: s.handler(run)}
	}
}

// withHelp adds a HELP subcommand that lists the others.
func withHelp(parent command.Command) command.Command {
	lines := []string{strings.ToUpper(parent.Name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"}
	parent.Subcommands = append(parent.Subcommands, command.Command{
		Name: parent.Name + "|help", Arity: 2, Flags: anyState | command.Dataless, Group: parent.Group, Summary: "List the subcommands.",
		Run: func(call *command.Call) error {
			call.Reply.Array(len(lines))
			for _, line := range lines {
				call.Reply.Simple(line)
			}
			return nil
		},
	})
	for _, sub := range parent.Subcommands {
		lines = append(lines, strings.ToUpper(sub.Name[len(parent.Name)+1:]), "    "+sub.Summary)
	}
	return parent
}

func subcommandSyntaxError(call *command.Call) error {
	return session.TooManyArguments(call.Args[0], call.Args[1])
}

func replyOK(call *command.Call) error {
	call.Reply.Simple("OK")
	return nil
}

func okUnless(call *command.Call, err error) error {
	if err != nil {
		return err
	}
	return replyOK(call)
}

func texts(args [][]byte) (words []string) {
	for _, arg := range args {
		words = append(words, string(arg))
	}
	return words
}

func writeSimpleSet(w *resp.Writer, prefix string, words []string) {
	w.Set(len(words))
	for _, word := range words {
		w.Simple(prefix + word)
	}
}
