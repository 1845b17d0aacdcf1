package server

import (
	"encoding/hex"
	"slices"
	"strconv"
	"time"

	"github.com/picket-ha/picket/internal/node/codec"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/store"
)

const errDebugDisabled command.Error = "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", " +
	"you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server."

func (s *Server) debugCommands() []command.Command {
	const group, flags = "server", command.Admin | command.NoScript | command.Stale
	entry := func(name string, arity int, extra command.Flags, summary string, run func(*Server, *command.Call) error) command.Command {
		return s.entries(group)("debug|"+name, arity, flags|extra, summary, func(s *Server, c *client, call *command.Call) error {
			if !c.passes(s.settings.DebugCommand) {
				return errDebugDisabled
			}
			return run(s, call)
		})
	}
	return []command.Command{withHelp(command.Command{
		Name: "debug", Arity: -2, Flags: flags | command.Loading, Group: group, Summary: "Tools for tests, behind enable-debug-command.",
		Subcommands: []command.Command{
			entry("sleep", 3, command.Loading, "Stop the node for some seconds.", (*Server).debugSleep),
			entry("populate", -3, 0, "Create string keys, which are not replicated.", (*Server).populate),
			entry("reload", -2, command.NoMulti, "Save the RDB file and load it again.", (*Server).reload),
			entry("loadaof", 2, command.NoMulti, "Load the AOF again.", func(s *Server, call *command.Call) error {
				return replyReloaded(call, s.disk.LoadAOF())
			}),
			entry("digest", 2, 0, "Return a hash of the whole dataset.", func(s *Server, call *command.Call) error {
				digest := codec.Digest(s.keyspace)
				call.Reply.Simple(hex.EncodeToString(digest[:]))
				return nil
			}),
			entry("digest-value", -2, 0, "Return a hash of each key's value.", (*Server).digestValues),
			entry("drop-cluster-packet-filter", 3, command.Dataless, "Ignore a type of bus packet: -1 is none, and -2 all.", (*Server).dropPackets),
			entry("set-active-expire", 3, 0, "Turn the search for expired keys off (0) or on.", func(s *Server, call *command.Call) error {
				s.expiry.disabled = string(call.Args[2]) == "0"
				return replyOK(call)
			}),
		},
	})}
}

func (s *Server) dropPackets(call *command.Call) (err error) {
	if s.cluster == nil {
		return errNoCluster
	}
	kind, err := command.Int(call.Args[2])
	if err == nil {
		s.cluster.bus.dropped = kind
	}
	return okUnless(call, err)
}

func (s *Server) debugSleep(call *command.Call) error {
	seconds, err := command.Float(call.Args[2])
	if err != nil {
		return err
	}
	time.Sleep(time.Duration(min(seconds, 1e9) * float64(time.Second)))
	return replyOK(call)
}

func (s *Server) populate(call *command.Call) error {
	args, prefix, size := call.Args[2:], "key", int64(0)
	if len(args) > 3 {
		return subcommandSyntaxError(call)
	}
	count, err := command.Int(args[0])
	if len(args) > 1 {
		prefix = string(args[1])
	}
	if len(args) > 2 && err == nil {
		size, err = command.Int(args[2])
	}
	if err != nil || count < 0 || size < 0 || size > int64(call.MaxString) {
		return command.Error("ERR value is out of range, must be positive")
	}
	var key, value []byte
	for i := range count {
		key = strconv.AppendInt(append(append(key[:0], prefix...), ':'), i, 10)
		if _, found := call.DB.Find(key); found {
			continue
		}
		if value = strconv.AppendInt(append(value[:0], "value:"...), i, 10); size > 0 {
			value = append(value, make([]byte, max(0, int(size)-len(value)))...)[:size]
		}
		call.DB.SetString(key, value, store.NoExpiry)
		call.Host.Modified(call.DB.Index(), key)
	}
	return replyOK(call)
}

func (s *Server) reload(call *command.Call) error {
	options := call.Args[2:]
	if slices.ContainsFunc(options, func(option []byte) bool { return !command.Is(option, "nosave") }) {
		return command.Error("ERR DEBUG RELOAD only supports the NOSAVE option.")
	}
	return replyReloaded(call, s.disk.Reload(len(options) == 0))
}

func replyReloaded(call *command.Call, err error) error {
	if call.Settle(); err != nil {
		return err
	}
	return replyOK(call)
}

func (s *Server) digestValues(call *command.Call) error {
	call.Reply.Array(len(call.Args) - 2)
	for _, key := range call.Args[2:] {
		var digest [20]byte
		if entry, found := call.DB.Find(key); found {
			digest = codec.DigestValue(entry)
		}
		call.Reply.Simple(hex.EncodeToString(digest[:]))
	}
	return nil
}
