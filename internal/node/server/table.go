package server

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/glob"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
)

var flagNames = []struct {
	flag command.Flags
	name string
}{
	{command.Write, "write"}, {command.ReadOnly, "readonly"}, {command.DenyOOM, "denyoom"}, {command.Admin, "admin"},
	{command.PubSub, "pubsub"}, {command.NoScript, "noscript"}, {command.Blocking, "blocking"}, {command.Loading, "loading"},
	{command.Stale, "stale"}, {command.Fast, "fast"}, {command.NoAuth, "no_auth"}, {command.NoMulti, "no_multi"},
	{command.Asking, "asking"}, {command.WhileBusy, "allow_busy"},
}

func (s *Server) tableCommands() []command.Command {
	const group, flags = "server", anyState | command.Dataless
	entry := s.entries(group)
	parent := entry("command", -1, flags, "Describe the commands.", (*Server).describeCommands)
	parent.Subcommands = []command.Command{
		entry("command|count", 2, flags, "Count the commands.", func(s *Server, _ *client, call *command.Call) error {
			call.Reply.Int(int64(len(s.table.Commands())))
			return nil
		}),
		entry("command|info", -2, flags, "Return commands' arity, flags and key positions.", (*Server).describeCommands),
		entry("command|docs", -2, flags, "Return commands' summaries.", (*Server).documentCommands),
		entry("command|list", -2, flags, "List the commands' names.", (*Server).listCommands),
		entry("command|getkeys", -3, flags, "Pick the keys out of a command.", (*Server).getKeys),
		entry("command|getkeysandflags", -3, flags, "Pick the keys out of a command, each with what is done to it.", (*Server).getKeysAndFlags),
	}
	return []command.Command{withHelp(parent)}
}

// named returns the commands that the arguments name, with nil for an unknown one, or else all.
func (s *Server) named(call *command.Call) (commands []*command.Command) {
	if len(call.Args) <= 2 {
		return slices.DeleteFunc(slices.Clone(s.table.All()), func(cmd *command.Command) bool { return strings.Contains(cmd.Name, "|") })
	}
	for _, arg := range call.Args[2:] {
		name, child, isChild := strings.Cut(string(arg), "|")
		cmd := s.table.Find([]byte(name))
		if cmd != nil && isChild {
			cmd = cmd.Subcommand([]byte(child))
		}
		commands = append(commands, cmd)
	}
	return commands
}

func (s *Server) describeCommands(_ *client, call *command.Call) error {
	commands := s.named(call)
	call.Reply.Array(len(commands))
	for _, cmd := range commands {
		describeCommand(call.Reply, cmd)
	}
	return nil
}

func describeCommand(w *resp.Writer, cmd *command.Command) {
	if cmd == nil {
		w.Null()
		return
	}
	var flags []string
	for _, known := range flagNames {
		if cmd.Flags&known.flag != 0 {
			flags = append(flags, known.name)
		}
	}
	// The patterns of SORT_RO name keys too.
	if cmd.Keys.CountAt > 0 || cmd.Keys.OptionsAt > 0 || cmd.Keys.StreamsAt > 0 || cmd.Keys.StoreFrom > 0 || cmd.Name == "sort_ro" {
		flags = append(flags, "movablekeys")
	}
	w.Array(10)
	w.BulkString(cmd.Name)
	w.Int(int64(cmd.Arity))
	writeSimpleSet(w, "", flags)
	w.Int(int64(cmd.Keys.First))
	w.Int(int64(cmd.Keys.Last))
	w.Int(int64(cmd.Keys.Step * min(cmd.Keys.First, 1))) // Counted keys have a step only in their key spec.
	writeSimpleSet(w, "@", categories(cmd))
	w.Set(0) // Tips.
	writeKeySpecs(w, cmd)
	w.Array(len(cmd.Subcommands))
	for i := range cmd.Subcommands {
		describeCommand(w, &cmd.Subcommands[i])
	}
}

func writeKeySpecs(w *resp.Writer, cmd *command.Command) {
	keys, access := cmd.Keys, []string{"RO"}
	if cmd.Flags&command.Write != 0 {
		access = []string{"RW"}
	} else if cmd.Flags&command.PubSub != 0 {
		access = []string{"not_key"}
	}
	start, count := w.Begin(), 0
	// A search starts at an index, or at a keyword that is looked for from that index.
	spec := func(keyword string, index int, kind string, names [3]string, values [3]int) {
		count++
		w.Map(3)
		w.BulkString("flags")
		writeSimpleSet(w, "", access)
		w.BulkString("begin_search")
		w.Map(2)
		if keyword == "" {
			w.BulkStrings("type", "index", "spec")
			w.Map(1)
			w.BulkString("index")
		} else {
			w.BulkStrings("type", "keyword", "spec")
			w.Map(2)
			w.BulkStrings("keyword", keyword, "startfrom")
		}
		w.Int(int64(index))
		w.BulkString("find_keys")
		w.Map(2)
		w.BulkStrings("type", kind, "spec")
		w.Map(len(names))
		for i, name := range names {
			w.BulkString(name)
			w.Int(int64(values[i]))
		}
	}
	if last := keys.Last; keys.First > 0 {
		if last > 0 {
			last -= keys.First
		}
		spec("", keys.First, "range", [3]string{"lastkey", "keystep", "limit"}, [3]int{last, keys.Step, 0})
	}
	if keys.CountAt > 0 {
		spec("", keys.CountAt, "keynum", [3]string{"keynumidx", "firstkey", "keystep"}, [3]int{0, 1, max(keys.Step, 1)})
	}
	if keys.StreamsAt > 0 {
		spec("STREAMS", keys.StreamsAt, "range", [3]string{"lastkey", "keystep", "limit"}, [3]int{-1, 1, 2})
	}
	if keys.StoreFrom > 0 {
		spec("STORE", keys.StoreFrom, "range", [3]string{"lastkey", "keystep", "limit"}, [3]int{0, 1, 0})
	}
	if keys.StoreFrom > 0 && cmd.Group == "geo" {
		spec("STOREDIST", keys.StoreFrom, "range", [3]string{"lastkey", "keystep", "limit"}, [3]int{0, 1, 0})
	}
	if keys.OptionsAt > 0 {
		access = append(access, "incomplete") // A key may itself be called KEYS.
		spec("KEYS", -2, "range", [3]string{"lastkey", "keystep", "limit"}, [3]int{-1, 1, 0})
	}
	w.EndSet(start, count)
}

func (s *Server) documentCommands(_ *client, call *command.Call) error {
	commands := slices.DeleteFunc(s.named(call), func(cmd *command.Command) bool { return cmd == nil })
	call.Reply.Map(len(commands))
	for _, cmd := range commands {
		documentCommand(call.Reply, cmd)
	}
	return nil
}

func documentCommand(w *resp.Writer, cmd *command.Command) {
	w.BulkString(cmd.Name)
	if w.Map(2 + min(len(cmd.Subcommands), 1)); len(cmd.Subcommands) == 0 {
		w.BulkStrings("summary", cmd.Summary, "group", cmd.Group)
		return
	}
	w.BulkStrings("summary", cmd.Summary, "group", cmd.Group, "subcommands")
	w.Map(len(cmd.Subcommands))
	for i := range cmd.Subcommands {
		documentCommand(w, &cmd.Subcommands[i])
	}
}

func (s *Server) listCommands(_ *client, call *command.Call) error {
	wanted := func(*command.Command) bool { return true }
	switch filter := call.Args[2:]; {
	case len(filter) == 0:
	case len(filter) != 3 || !command.Is(filter[0], "filterby"):
		return command.ErrSyntax
	case command.Is(filter[1], "module"):
		wanted = func(*command.Command) bool { return false }
	case command.Is(filter[1], "aclcat"):
		wanted = func(cmd *command.Command) bool {
			return slices.Contains(categories(cmd), strings.ToLower(string(filter[2])))
		}
	case command.Is(filter[1], "pattern"):
		wanted = func(cmd *command.Command) bool { return glob.MatchFold(filter[2], cmd.Name) }
	default:
		return command.ErrSyntax
	}
	start, count := call.Reply.Begin(), 0
	for _, cmd := range s.table.All() {
		if wanted(cmd) {
			call.Reply.BulkString(cmd.Name)
			count++
		}
	}
	call.Reply.EndArray(start, count)
	return nil
}

// findKeys resolves a command that is only asked about, and returns the places of its keys.
func (s *Server) findKeys(args [][]byte) (r request, places []int, _ error) {
	cmd, err := resolve(request{s.table.Find(args[0]), args})
	switch {
	case cmd == nil:
		return r, nil, command.Error("ERR Invalid command specified")
	case cmd.Keys == command.Keys{}, cmd.Flags&command.PubSub != 0:
		return r, nil, command.Error("ERR The command has no key arguments")
	case err != nil:
		return r, nil, command.Error("ERR Invalid number of arguments specified for command")
	}
	places, ok := cmd.KeyPlaces(nil, args)
	if !ok && !cmd.Keys.MayBeNone {
		return r, nil, command.Error("ERR Invalid arguments specified for command")
	}
	return request{cmd, args}, places, nil
}

func (s *Server) getKeys(_ *client, call *command.Call) error {
	r, places, err := s.findKeys(call.Args[2:])
	if err != nil {
		return err
	}
	call.Reply.Array(len(places))
	for _, place := range places {
		call.Reply.Bulk(r.args[place])
	}
	return nil
}
