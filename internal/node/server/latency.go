package server

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/latency"
)

// latencyEvent is a kind of work whose long runs the latency monitor records.
type latencyEvent string

const (
	commandEvent     latencyEvent = "command"
	fastCommandEvent latencyEvent = "fast-command"
	expiryEvent      latencyEvent = "expire-cycle"
	evictionEvent    latencyEvent = "eviction-cycle"
	trackingEvent    latencyEvent = "tracking-cycle"
	logWriteEvent    latencyEvent = "aof-write"
	logSyncEvent     latencyEvent = "aof-fsync-always"
)

func (e latencyEvent) advice() string {
	switch e {
	case commandEvent:
		return "All clients wait for a slow command, transaction or script. SLOWLOG GET names them."
	case fastCommandEvent:
		return "These commands do little work, so look for a starved CPU, for swapping, or for very large values."
	case expiryEvent:
		return "Many keys expire at the same moment. Spread their times out."
	case evictionEvent:
		return "The node is at maxmemory, and evicts or compacts much at once. Give it more room, or write smaller values."
	case trackingEvent:
		return "tracking-table-max-keys was lowered, and clients were told to drop the excess."
	case logWriteEvent:
		return "Replies wait for the AOF, and the disk is slow to take it. See what else uses that disk."
	default:
		return "Replies wait for each sync of the AOF. Use a faster disk, or appendfsync everysec if its risk is acceptable."
	}
}

func (s *Server) latencyCommands() []command.Command {
	const group, flags = "server", command.Admin | command.NoScript | anyState | command.Dataless
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "latency", Arity: -2, Group: group, Summary: "Inspect the node's delays.",
		Subcommands: []command.Command{
			entry("latency|latest", 2, flags, "Return each event's latest and worst spike.", (*Server).latestSpikes),
			entry("latency|history", 3, flags, "Return an event's spikes.", (*Server).spikeHistory),
			entry("latency|graph", 3, flags, "Draw an event's spikes.", (*Server).spikeGraph),
			entry("latency|doctor", 2, flags, "Sum up the spikes, with their likely causes.", (*Server).explainSpikes),
			entry("latency|reset", -2, flags, "Forget the spikes of some events, or of all.", (*Server).resetSpikes),
			entry("latency|histogram", -2, flags, "Return how long commands have taken.", (*Server).histograms),
		},
	})}
}

func (s *Server) noteSpike(event latencyEvent, took time.Duration) {
	if limit := s.settings.Observation.SpikeMillis; limit == 0 || took.Milliseconds() < limit {
		return
	}
	o := &s.observers
	if o.spikes == nil {
		o.spikes = map[latencyEvent]*latency.History{}
	}
	if o.spikes[event] == nil {
		o.spikes[event] = new(latency.History)
	}
	o.spikes[event].Add(s.now, took)
}

func (h diskHost) Flushed(took time.Duration, synced bool) {
	if synced {
		h.noteSpike(logSyncEvent, took)
	} else {
		h.noteSpike(logWriteEvent, took)
	}
}

func (s *Server) latestSpikes(_ *client, call *command.Call) error {
	spikes, w := s.observers.spikes, call.Reply
	w.Array(len(spikes))
	for _, event := range slices.Sorted(maps.Keys(spikes)) {
		history := spikes[event]
		latest := history.Spikes[len(history.Spikes)-1]
		w.Array(4)
		w.BulkString(string(event))
		w.Int(latest.Second)
		w.Int(latest.Millis)
		w.Int(history.Worst)
	}
	return nil
}

func (s *Server) spikeHistory(_ *client, call *command.Call) error {
	var spikes []latency.Spike
	if history := s.observers.spikes[latencyEvent(call.Args[2])]; history != nil {
		spikes = history.Spikes
	}
	call.Reply.Array(len(spikes))
	for _, spike := range spikes {
		call.Reply.Array(2)
		call.Reply.Int(spike.Second)
		call.Reply.Int(spike.Millis)
	}
	return nil
}

func (s *Server) spikeGraph(_ *client, call *command.Call) error {
	history := s.observers.spikes[latencyEvent(call.Args[2])]
	if history == nil {
		return command.Error("ERR No samples available for event '" + printable(call.Args[2], maxEcho) + "'")
	}
	call.Reply.Verbatim("txt", history.Graph(string(call.Args[2]), s.now))
	return nil
}

func (s *Server) explainSpikes(_ *client, call *command.Call) error {
	var text strings.Builder
	spikes, limit := s.observers.spikes, s.settings.Observation.SpikeMillis
	if limit == 0 {
		text.WriteString("The latency monitor is off. CONFIG SET latency-monitor-threshold MILLISECONDS turns it on.\n")
	} else if len(spikes) == 0 {
		fmt.Fprintf(&text, "No delay of %d ms or more is on record.\n", limit)
	}
	for _, event := range slices.Sorted(maps.Keys(spikes)) {
		history := spikes[event]
		fmt.Fprintf(&text, "%s: spikes in %d of the last %d seconds, of %d ms on average. The worst took %d ms.\n  %s\n", event,
			len(history.Spikes), s.now.Unix()-history.Spikes[0].Second+1, history.Mean(), history.Worst, event.advice())
	}
	call.Reply.Verbatim("txt", text.String())
	return nil
}

func (s *Server) resetSpikes(_ *client, call *command.Call) error {
	spikes := s.observers.spikes
	before := len(spikes)
	if len(call.Args) == 2 {
		clear(spikes)
	}
	for _, event := range call.Args[2:] {
		delete(spikes, latencyEvent(event))
	}
	call.Reply.Int(int64(before - len(spikes)))
	return nil
}

func (s *Server) histograms(_ *client, call *command.Call) error {
	wanted := make([]bool, len(s.table.All()))
	for _, cmd := range s.named(call) {
		if cmd != nil {
			wanted[cmd.ID] = true
			for i := range cmd.Subcommands {
				wanted[cmd.Subcommands[i].ID] = true
			}
		}
	}
	w := call.Reply
	start, commands := w.Begin(), 0
	for _, cmd := range s.table.All() {
		durations := s.stats.commands[cmd.ID].durations
		if durations == nil || !wanted[cmd.ID] {
			continue
		}
		commands++
		w.BulkString(cmd.Name)
		w.Map(2)
		w.BulkString("calls")
		w.Int(durations.Count())
		w.BulkString("histogram_usec")
		first, ranges := w.Begin(), 0
		for bound, below := range durations.Powers() {
			w.Int((bound + bound/128).Microseconds()) // Redis's bounds, so that a dashboard can add the two up.
			w.Int(below)
			ranges++
		}
		w.EndMap(first, ranges)
	}
	w.EndMap(start, commands)
	return nil
}

func (s *Server) latencyInfo(r *report) {
	cfg := &s.settings.Observation
	for _, cmd := range s.table.All() {
		durations := s.stats.commands[cmd.ID].durations
		if durations == nil || !cfg.Histograms {
			continue
		}
		fields := make([]string, len(cfg.Percentiles))
		for i, percent := range cfg.Percentiles {
			micros := float64(durations.Percentile(percent)) / float64(time.Microsecond)
			fields[i] = fmt.Sprintf("p%s=%.3f", strconv.FormatFloat(percent, 'f', -1, 64), micros)
		}
		r.text("latency_percentiles_usec_"+cmd.Name, strings.Join(fields, ","))
	}
}
