package server

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
)

func (s *Server) memoryCommands() []command.Command {
	const group = "server"
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "memory", Arity: -2, Group: group, Summary: "Report and reclaim memory.",
		Subcommands: []command.Command{
			entry("memory|doctor", 2, command.Dataless, "Describe what looks wrong with the node's memory.", (*Server).memoryDoctor),
			entry("memory|malloc-stats", 2, command.Dataless, "Report the state of the slabs and the Go heap.", (*Server).allocatorStats),
			entry("memory|purge", 2, command.Dataless, "Start giving all free memory back to the system.", func(s *Server, _ *client, call *command.Call) error {
				s.memory.purging = true
				return replyOK(call)
			}),
			entry("memory|stats", 2, command.Dataless, "Report what the memory is used for.", (*Server).memoryStats),
			{
				Name: "memory|usage", Arity: -3, Flags: command.ReadOnly, Keys: command.Keys{First: 2, Last: 2, Step: 1},
				Group: group, Summary: "Return the bytes that a key and its value take.", Run: memoryUsage,
			},
		},
	})}
}

// memoryUsage checks SAMPLES and has no use for it, as every value knows its size.
func memoryUsage(call *command.Call) error {
	for args := call.Args[3:]; len(args) > 0; args = args[2:] {
		if len(args) < 2 || !command.Is(args[0], "samples") {
			return command.ErrSyntax
		}
		if samples, err := command.Int(args[1]); err != nil {
			return err
		} else if samples < 0 {
			return command.ErrSyntax
		}
	}
	if entry, found := call.DB.Find(call.Args[2]); found && !call.IsExpired(entry) {
		call.Reply.Int(entry.Footprint())
	} else {
		call.Reply.Null()
	}
	return nil
}

func (s *Server) memoryStats(_ *client, call *command.Call) error {
	f, keys := s.measureMemory(), int64(s.keyCount())
	body, fields := resp.Writer{Protocol: call.Reply.Protocol}, 0
	field := func(name string) *resp.Writer {
		fields++
		body.BulkString(name)
		return &body
	}
	field("peak.allocated").Int(f.peak)
	field("total.allocated").Int(f.used)
	field("startup.allocated").Int(0)
	field("replication.backlog").Int(int64(s.history.Len()))
	field("clients.slaves").Int(f.replicas)
	field("clients.normal").Int(f.clients)
	field("aof.buffer").Int(f.aof)
	for i := range s.keyspace.Databases() {
		if db := s.keyspace.DB(i); db.Len() > 0 {
			index, expiry := db.Overhead()
			field("db." + strconv.Itoa(i)).Map(2)
			body.BulkString("overhead.hashtable.main")
			body.Int(index)
			body.BulkString("overhead.hashtable.expires")
			body.Int(expiry)
		}
	}
	field("overhead.total").Int(f.used - f.dataset)
	field("keys.count").Int(keys)
	field("keys.bytes-per-key").Int(min(keys, 1) * f.used / max(keys, 1))
	field("dataset.bytes").Int(f.dataset)
	field("dataset.percentage").Double(100 * ratio(f.dataset, f.used))
	field("peak.percentage").Double(100 * ratio(f.used, f.peak))
	field("allocator.allocated").Int(f.allocated)
	field("allocator.active").Int(f.active)
	field("allocator.resident").Int(f.held)
	excess := func(ratioName, name string, part, whole int64) {
		field(ratioName).Double(ratio(part, whole))
		field(name + ".bytes").Int(part - whole)
	}
	excess("allocator-fragmentation.ratio", "allocator-fragmentation", f.active, f.allocated)
	excess("allocator-rss.ratio", "allocator-rss", f.held, f.active)
	excess("rss-overhead.ratio", "rss-overhead", f.resident, f.held)
	excess("fragmentation", "fragmentation", f.resident, f.used)
	call.Reply.Map(fields)
	call.Reply.Buf = append(call.Reply.Buf, body.Buf...)
	return nil
}

func (s *Server) allocatorStats(_ *client, call *command.Call) error {
	f := s.measureMemory()
	var r report
	r.number("slabs_in_use", f.slabs.Slabs)
	r.number("slabs_free", f.slabs.Slack)
	r.number("heap_live_at_last_collection", f.heap.Live)
	r.number("heap_objects", f.heap.Objects)
	r.number("heap_gaps", f.heap.Gaps)
	r.number("heap_free", f.heap.Free)
	r.number("stacks_and_runtime", f.heap.Other)
	call.Reply.Verbatim("txt", r.String())
	return nil
}

func (s *Server) memoryDoctor(_ *client, call *command.Call) error {
	const notable = 32 << 20
	f, limit, backlog := s.measureMemory(), s.settings.Eviction.MaxMemory, int64(s.settings.BacklogSize)
	var text strings.Builder
	note := func(applies bool, format string, first, second int64) {
		if applies {
			fmt.Fprintf(&text, format+"\n", humanBytes(first), humanBytes(second))
		}
	}
	note(s.outOfMemory(), "Writes are refused: %s is in use, maxmemory is %s, and maxmemory-policy finds no key to evict.", f.used, limit)
	note(limit > 0 && backlog-freeBacklog > limit/4, "The replication backlog may take %s of the %s of maxmemory. See repl-backlog-size.", backlog, limit)
	note(f.resident > 2*f.used+notable, "The process holds %s, and only %s is in use. MEMORY PURGE gives back what is free.", f.resident, f.used)
	note(f.clients > max(notable, f.used/4), "Clients take %s of %s. CLIENT LIST shows which.", f.clients, f.used)
	note(f.replicas > notable, "Replicas have yet to take %s of the stream, while %s is in use. They or their links are slow.", f.replicas, f.used)
	if text.Len() == 0 {
		text.WriteString("Nothing looks wrong with this node's memory.\n")
	}
	call.Reply.Verbatim("txt", text.String())
	return nil
}
