package server

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/session"
	"github.com/picket-ha/picket/internal/version"
)

// report builds INFO's text.
type report struct{ strings.Builder }

func (r *report) text(name, value string) {
	r.WriteString(name + ":" + strings.NewReplacer("\r", " ", "\n", " ").Replace(value) + "\r\n")
}

func (r *report) number(name string, value int64) {
	r.WriteString(name + ":" + strconv.FormatInt(value, 10) + "\r\n")
}

func (r *report) count(name string, value int) { r.number(name, int64(value)) }

func (r *report) flag(name string, value bool) {
	if value {
		r.number(name, 1)
	} else {
		r.number(name, 0)
	}
}

func (r *report) seconds(name string, d time.Duration) { r.number(name, int64(d/time.Second)) }

func (r *report) kilobytes(name string, bytes float64) { r.text(name, fmt.Sprintf("%.2f", bytes/1024)) }

type infoSection struct {
	title     string
	byDefault bool
	write     func(*Server, *report)
}

var infoSections = []infoSection{
	{"Server", true, (*Server).serverInfo},
	{"Clients", true, (*Server).clientsInfo},
	{"Memory", true, (*Server).memoryInfo},
	{"Persistence", true, (*Server).persistenceInfo},
	{"Stats", true, (*Server).statsInfo},
	{"Replication", true, (*Server).replicationInfo},
	{"CPU", true, (*Server).cpuInfo},
	{"Modules", true, func(*Server, *report) {}},
	{"Commandstats", false, (*Server).commandInfo},
	{"Errorstats", true, (*Server).errorInfo},
	{"Latencystats", false, (*Server).latencyInfo},
	{"Cluster", true, func(s *Server, r *report) { r.flag("cluster_enabled", s.cluster != nil) }},
	{"Keyspace", true, (*Server).keyspaceInfo},
}

func (s *Server) infoCommands() []command.Command {
	entry := s.entries("server")
	return []command.Command{
		entry("info", -1, anyState|command.Dataless, "Report the node's state and counters.", (*Server).info),
		entry("time", 1, anyState|command.Fast|command.Dataless, "Return the node's clock.", func(s *Server, c *client, call *command.Call) error {
			now := time.Now()
			if c.inScript {
				now = s.scripts.run.startedAt
			}
			call.Reply.Array(2)
			call.Reply.Bulk(command.Digits(now.Unix()))
			call.Reply.Bulk(command.Digits(int64(now.Nanosecond() / 1000)))
			return nil
		}),
		entry("lolwut", -1, command.ReadOnly|command.Fast, "Name the program and its version.", (*Server).nameProgram),
		withHelp(command.Command{Name: "module", Arity: -2, Group: "server", Summary: "Inspect modules.", Subcommands: []command.Command{
			entry("module|list", 2, command.Admin|command.NoScript|command.Dataless, "List the modules, of which a node has none.",
				func(_ *Server, _ *client, call *command.Call) error {
					call.Reply.Array(0)
					return nil
				}),
		}}),
	}
}

// nameProgram ends as Redis's reply does, since clients that may not use INFO read the version there.
func (*Server) nameProgram(_ *client, call *command.Call) error {
	if len(call.Args) > 2 && command.Is(call.Args[1], "version") {
		if _, err := command.Int(call.Args[2]); err != nil {
			return err
		}
	}
	call.Reply.Verbatim("txt", "Picket "+version.String()+", speaking as Redis ver. "+session.RedisVersion+"\n")
	return nil
}

func (s *Server) info(_ *client, call *command.Call) error {
	asked := func(word string) bool {
		return slices.ContainsFunc(call.Args[1:], func(arg []byte) bool { return command.Is(arg, word) })
	}
	all, defaults := asked("all") || asked("everything"), len(call.Args) == 1 || asked("default")
	var r report
	for _, section := range infoSections {
		if all || defaults && section.byDefault || asked(strings.ToLower(section.title)) {
			if r.Len() > 0 {
				r.WriteString("\r\n")
			}
			r.WriteString("# " + section.title + "\r\n")
			section.write(s, &r)
		}
	}
	call.Reply.Verbatim("txt", r.String())
	return nil
}

func (s *Server) serverInfo(r *report) {
	r.text("redis_version", session.RedisVersion)
	r.text("picket_version", version.String())
	r.text("redis_mode", s.mode())
	r.text("os", runtime.GOOS+" "+runtime.GOARCH)
	r.count("arch_bits", strconv.IntSize)
	r.count("process_id", os.Getpid())
	r.text("run_id", s.runID)
	r.count("tcp_port", int(cmp.Or(s.settings.Port, s.settings.TLS.Port)))
	r.number("server_time_usec", s.now.UnixMicro())
	r.seconds("uptime_in_seconds", s.elapsed)
	r.number("uptime_in_days", int64(s.elapsed/(24*time.Hour)))
	r.number("hz", int64(time.Second/cronPeriod))
	if path, err := os.Executable(); err == nil {
		r.text("executable", path)
	}
	r.text("config_file", s.settings.File)
	if s.shutdown != nil {
		r.number("shutdown_in_milliseconds", max(s.shutdown.deadline.Sub(s.now).Milliseconds(), 0))
	}
}

func (s *Server) persistenceInfo(r *report) {
	r.flag("loading", s.loading)
	r.flag("async_loading", s.upstream != nil && s.upstream.state == linkCopying)
	r.count("rdb_last_load_keys_loaded", s.stats.loadedKeys)
	for _, field := range s.disk.Info() {
		r.text(field[0], field[1])
	}
}

func (s *Server) statsInfo(r *report) {
	st := &s.stats
	r.number("total_connections_received", st.connections)
	r.number("total_commands_processed", st.calls())
	r.number("instantaneous_ops_per_sec", int64(st.callRate.perSecond))
	r.number("total_net_input_bytes", st.bytesIn+st.replicationBytesIn)
	r.number("total_net_output_bytes", st.bytesOut+st.replicationBytesOut)
	r.number("total_net_repl_input_bytes", st.replicationBytesIn)
	r.number("total_net_repl_output_bytes", st.replicationBytesOut)
	r.kilobytes("instantaneous_input_kbps", st.inRate.perSecond+st.replicationInRate.perSecond)
	r.kilobytes("instantaneous_output_kbps", st.outRate.perSecond+st.replicationOutRate.perSecond)
	r.kilobytes("instantaneous_input_repl_kbps", st.replicationInRate.perSecond)
	r.kilobytes("instantaneous_output_repl_kbps", st.replicationOutRate.perSecond)
	r.number("rejected_connections", st.rejectedConnections)
	r.number("sync_full", st.copies)
	r.number("sync_partial_ok", st.resumptions)
	r.number("sync_partial_err", st.refusedResumptions)
	r.number("expired_subkeys", s.call.Stats.ExpiredFields)
	r.number("expired_keys", s.call.Stats.Expired)
	r.number("expired_time_cap_reached_count", st.expiry.cutShort)
	r.number("expire_cycle_cpu_milliseconds", st.expiry.spent.Milliseconds())
	r.number("evicted_keys", s.call.Stats.Evicted)
	r.number("total_eviction_exceeded_time", st.overLimit.total.Milliseconds())
	r.number("current_eviction_exceeded_time", st.overLimit.current.Milliseconds())
	r.number("keyspace_hits", s.call.Stats.Hits)
	r.number("keyspace_misses", s.call.Stats.Misses)
	r.count("pubsub_channels", len(s.topics.subscribers[byChannel]))
	r.count("pubsub_patterns", len(s.topics.subscribers[byPattern]))
	r.count("migrate_cached_sockets", s.transfers.pool.Idle())
	r.count("pubsubshard_channels", len(s.topics.subscribers[byShard]))
	// The node drops no client to free memory, and takes its snapshots without a fork.
	r.number("evicted_clients", 0)
	r.number("latest_fork_usec", 0)
	r.number("total_forks", 0)
	r.count("tracking_total_keys", s.caches.readers.Keys())
	r.count("tracking_total_items", s.caches.readers.Items())
	r.count("tracking_total_prefixes", s.caches.prefixes.Len())
	r.number("total_error_replies", st.errorReplies)
	r.number("total_reads_processed", st.reads)
	r.number("total_writes_processed", st.writes)
	r.number("client_query_buffer_limit_disconnections", st.queryLimitDrops)
	r.number("client_output_buffer_limit_disconnections", st.outputLimitDrops)
	s.accessInfo(r)
}

func (s *Server) cpuInfo(r *report) {
	used := func(who int, suffix string) {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			r.text("used_cpu_sys"+suffix, fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
			r.text("used_cpu_user"+suffix, fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
		}
	}
	used(syscall.RUSAGE_SELF, "")
	used(syscall.RUSAGE_CHILDREN, "_children")
}

func (s *Server) commandInfo(r *report) {
	for _, cmd := range s.table.All() {
		if counts := s.stats.commands[cmd.ID]; counts != (commandStats{}) {
			micros := counts.spent.Microseconds()
			r.text("cmdstat_"+cmd.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				counts.calls, micros, float64(micros)/float64(max(counts.calls, 1)), counts.rejected, counts.failed))
		}
	}
}

func (s *Server) errorInfo(r *report) {
	for _, code := range slices.Sorted(maps.Keys(s.stats.errors)) {
		r.text("errorstat_"+code, "count="+strconv.FormatInt(s.stats.errors[code], 10))
	}
}

func (s *Server) keyspaceInfo(r *report) {
	for i := range s.keyspace.Databases() {
		if db := s.keyspace.DB(i); db.Len() > 0 {
			r.text("db"+strconv.Itoa(i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d,subexpiry=%d", db.Len(), db.Expiring(), db.MeanTTL(s.now.UnixMilli()), db.Timed()))
		}
	}
}
