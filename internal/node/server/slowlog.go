package server

import (
	"fmt"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
)

const (
	// An entry keeps this much of a command.
	slowWords, slowWordBytes = 32, 128
	defaultSlowCount         = 10
)

type slowLog struct {
	// entries has the latest last.
	entries []slowEntry
	nextID  int64
}

type slowEntry struct {
	id         int64
	at         time.Time
	took       time.Duration
	words      []string
	addr, name string
}

func (l *slowLog) trim(length int) {
	excess := max(len(l.entries)-length, 0)
	clear(l.entries[:excess])
	l.entries = l.entries[excess:]
}

func (s *Server) slowLogCommands() []command.Command {
	const group, flags = "server", command.Admin | anyState | command.Dataless
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "slowlog", Arity: -2, Group: group, Summary: "Inspect the log of slow commands.",
		Subcommands: []command.Command{
			entry("slowlog|get", -2, flags, "Return the latest slow commands: 10, a given number, or all for -1.", (*Server).getSlowLog),
			entry("slowlog|len", 2, flags, "Count the entries of the slow log.", func(s *Server, _ *client, call *command.Call) error {
				call.Reply.Int(int64(len(s.observers.slowLog.entries)))
				return nil
			}),
			entry("slowlog|reset", 2, flags, "Empty the slow log.", func(s *Server, _ *client, call *command.Call) error {
				s.observers.slowLog.entries = nil
				return replyOK(call)
			}),
		},
	})}
}

func (s *Server) logSlow(c *client, r request, took time.Duration) {
	args := s.redacted(r)
	words := make([]string, min(len(args), slowWords))
	for i := range words {
		if words[i] = string(args[i][:min(len(args[i]), slowWordBytes)]); len(args[i]) > slowWordBytes {
			words[i] += fmt.Sprintf("... (%d more bytes)", len(args[i])-slowWordBytes)
		}
	}
	if len(args) > slowWords {
		words[slowWords-1] = fmt.Sprintf("... (%d more arguments)", len(args)-slowWords+1)
	}
	log := &s.observers.slowLog
	log.entries = append(log.entries, slowEntry{log.nextID, s.now, took, words, c.conn.RemoteAddr().String(), c.name})
	log.nextID++
	log.trim(s.settings.Observation.SlowEntries)
}

func (s *Server) getSlowLog(_ *client, call *command.Call) (err error) {
	entries, count, w := s.observers.slowLog.entries, int64(defaultSlowCount), call.Reply
	if len(call.Args) > 3 {
		return subcommandSyntaxError(call)
	}
	if len(call.Args) == 3 {
		if count, err = command.Int(call.Args[2]); err != nil || count < -1 {
			return command.Error("ERR count should be greater than or equal to -1")
		}
	}
	if count == -1 || count > int64(len(entries)) {
		count = int64(len(entries))
	}
	w.Array(int(count))
	for i := range int(count) {
		entry := &entries[len(entries)-1-i]
		w.Array(6)
		w.Int(entry.id)
		w.Int(entry.at.Unix())
		w.Int(entry.took.Microseconds())
		w.StringArray(entry.words)
		w.BulkStrings(entry.addr, entry.name)
	}
	return nil
}
