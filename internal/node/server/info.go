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
		entry("time", 1, anyState|command.Fast|command.Dataless, "Return the node's clock.", func(_ *Server, _ *client, call *command.Call) error {
			now := time.Now()
			call.Reply.Array(2)
			call.Reply.Bulk(command.Digits(now.Unix()))
			call.Reply.Bulk(command.Digits(int64(now.Nanosecond() / 1000)))
			return nil
		}),
	}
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
	r.text("config_file", s.settings.File)
	if s.shutdown != nil {
		r.number("shutdown_in_milliseconds", max(s.shutdown.deadline.Sub(s.now).Milliseconds(), 0))
	}
}

func (s *Server) clientsInfo(r *report) {
	r.count("connected_clients", len(s.clients)-len(s.stream.replicas))
	r.count("maxclients", s.settings.MaxClients)
	r.count("blocked_clients", s.blocking.clients+len(s.pause.stalled))
	r.count("total_watched_keys", len(s.watchers))
	r.count("total_blocking_keys", len(s.blocking.queues))
}

func (s *Server) persistenceInfo(r *report) {
	r.flag("loading", s.loading)
	r.flag("async_loading", s.upstream != nil && s.upstream.state == linkCopying)
	for _, field := range s.disk.Info() {
		r.text(field[0], field[1])
	}
}

func (s *Server) statsInfo(r *report) {
	st := &s.stats
	r.number("total_connections_received", st.connections)
	r.number("total_commands_processed", st.calls())
	r.number("instantaneous_ops_per_sec", st.callsPerSecond)
	r.number("total_net_input_bytes", st.bytesIn+st.replicationBytesIn)
	r.number("total_net_output_bytes", st.bytesOut+st.replicationBytesOut)
	r.number("total_net_repl_input_bytes", st.replicationBytesIn)
	r.number("total_net_repl_output_bytes", st.replicationBytesOut)
	r.number("rejected_connections", st.rejectedConnections)
	r.number("sync_full", st.copies)
	r.number("sync_partial_ok", st.resumptions)
	r.number("sync_partial_err", st.refusedResumptions)
	r.number("expired_subkeys", s.call.Stats.ExpiredFields)
	r.number("expired_keys", s.call.Stats.Expired)
	r.number("evicted_keys", s.call.Stats.Evicted)
	r.number("keyspace_hits", s.call.Stats.Hits)
	r.number("keyspace_misses", s.call.Stats.Misses)
	r.count("pubsub_channels", len(s.topics.subscribers[byChannel]))
	r.count("pubsub_patterns", len(s.topics.subscribers[byPattern]))
	r.count("migrate_cached_sockets", s.transfers.pool.Idle())
	r.count("pubsubshard_channels", len(s.topics.subscribers[byShard]))
	r.number("total_error_replies", st.errorReplies)
	r.number("client_query_buffer_limit_disconnections", st.queryLimitDrops)
	r.number("client_output_buffer_limit_disconnections", st.outputLimitDrops)
	s.accessInfo(r)
}

func (s *Server) cpuInfo(r *report) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		r.text("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
		r.text("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
	}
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
		// The node does not estimate avg_ttl. Redis too says 0 when it has no estimate.
		if db := s.keyspace.DB(i); db.Len() > 0 {
			r.text("db"+strconv.Itoa(i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0,subexpiry=%d", db.Len(), db.Expiring(), db.Timed()))
		}
	}
}
